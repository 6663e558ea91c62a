"""ROIs on their field of view: those of one topic, and those of all."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_rgba, to_rgba_array

from ntm_nwb.report.canvas import Sheet, extent, name_axes, padded
from ntm_nwb.report.palette import FAINT
from ntm_nwb.report.topics.figures import units
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import shorten, when

OTHERS = "#d9dde2"
# Grey in the middle, since white footprints would vanish.
SIGNED = LinearSegmentedColormap.from_list("", ["#053061", "#4393c3", OTHERS, "#e0604d", "#67001f"])
MOST_CELLS = 260  # along a side of the image
MOST_SERIES = 6
MOST_NAMES = 36
Box = tuple[float, float, float, float]


def draw(sheet: Sheet, left: float, top: float, topics: Topics, topic: int, group: str) -> None:
    rois = topics.origins["roi"]
    own, member = rois.group == group, rois.members(topic)
    z = np.nan_to_num(rois.z[topic, :, 0])
    placed = own & _placed(topics)
    shown = placed if placed.any() else own
    units.note(sheet, left, top, when(len(rois.groups) > 1, group), member, shown)
    if not placed.any():
        ranked = np.flatnonzero(own)[np.argsort(z[own], kind="stable")]
        axes = sheet.panel(left, top, 2.3, 2.55)
        axes.set(ylim=padded((-0.5, len(ranked) - 0.5), 0.01), yticks=[])
        units.stems(axes, z[ranked], np.arange(len(ranked)), member[ranked], topics.colour(topic))
        name_axes(axes, "Membership (z)", "ROIs, by membership", 0.08)
        return
    reach = max(float(np.abs(z).max()), 3)
    colours = SIGNED(0.5 + z * member / reach / 2)
    box = (left, top, 2.6, 2.15)
    width, height = _field(sheet, box, topics, placed, colours, np.abs(z) * member)
    sheet.key(
        left + width / 2 - 0.5, top + height + 0.52, SIGNED, (-reach, reach), "Membership (z)"
    )


def drawable(topics: Topics) -> list[str]:
    """The series of the overview: those with positions that hold most members."""
    if not (rois := topics.origins.get("roi")):
        return []
    placed = _placed(topics)
    member = rois.member[topics.reliable].any((0, 2)) & placed
    found = rois.fullest(member, MOST_SERIES) if member.any() else []
    return [series for series in found if placed[rois.group == series].any()]


def overview(topics: Topics) -> Sheet:
    """Each ROI in the colour of the topic that it belongs to most clearly."""
    rois, series = topics.origins["roi"], drawable(topics)
    chosen = [topic for topic in topics.reliable if rois.size(topic)]
    strength = np.abs(np.nan_to_num(rois.z[chosen, :, 0], nan=1) * rois.member[chosen, :, 0])
    colours = to_rgba_array([topics.colour(topic) for topic in chosen])[strength.argmax(0)]
    colours[~strength.any(0)] = to_rgba(OTHERS)
    across = min(len(series), 3)
    side = min(8.4 / across - 0.65, 4.6)
    sheet = Sheet.of(-(-len(series) // across) * (side + 0.85))
    right = 0.0
    for place, name in enumerate(series):
        left, top = 0.7 + place % across * (side + 0.65), 0.35 + place // across * (side + 0.85)
        sheet.heading(left, top - 0.2, shorten(name, int(side / 0.085)))
        shown = (rois.group == name) & _placed(topics)
        width, _ = _field(sheet, (left, top, side, side), topics, shown, colours, strength.max(0))
        right = max(right, left + width)
    named = [(f"Topic {shorten(topics.names[t], 4)}", topics.colour(t)) for t in chosen]
    rows = int((sheet.get_figheight() - 0.5) / 0.19)
    named = [*named[: min(MOST_NAMES, 2 * rows - 1)], ("No topic", OTHERS)]
    for place, (text, colour) in enumerate(named):
        left, top = right + 0.3 + place // rows * 0.82, 0.43 + place % rows * 0.19
        sheet.write(left, top, "■", color=colour)
        sheet.write(left + 0.15, top, text, size=8)
    return sheet


def _placed(topics: Topics) -> np.ndarray:
    """Whether each ROI has a footprint or a centre."""
    centred = np.isfinite(topics["roi_x"] + topics["roi_y"])
    centred[topics.pixels[0]] = True
    return centred


def _field(
    sheet: Sheet, box: Box, topics: Topics, shown: np.ndarray, colours: np.ndarray, rank: np.ndarray
) -> tuple[float, float]:
    """Draw the ``shown`` ROIs, those of higher ``rank`` on top. Gives the width and height."""
    roi, x, y = topics.pixels[:, shown[topics.pixels[0]]]
    dots = np.setdiff1d(np.flatnonzero(shown), roi)
    dots = dots[np.argsort(rank[dots], kind="stable")]
    centres = topics["roi_x"][dots], topics["roi_y"][dots]
    ends = np.array([extent(np.r_[x, centres[0]]), extent(np.r_[y, centres[1]])])
    # A field of view is drawn to scale, so a narrow one is widened instead of stretched.
    spans = np.diff(ends).ravel()
    spans = spans.clip(0.5 * spans.max()) + 0.08 * spans.max()
    width, height = spans * min(box[2:] / spans)
    axes = sheet.panel(box[0], box[1], width, height)
    if len(roi):
        step = topics.pixel_step
        cell = step * (max(np.ptp(x), np.ptp(y)) // step // MOST_CELLS + 1)
        order = np.argsort(rank[roi], kind="stable")
        column, row = (x[order] - x.min()) // cell, (y[order] - y.min()) // cell
        image = np.full((row.max() + 1, column.max() + 1, 4), 255, np.uint8)
        image[row, column] = (255 * colours).round()[roi[order]]
        left, top = x.min() - step / 2, y.min() - step / 2
        bounds = (left, left + cell * image.shape[1], top + cell * image.shape[0], top)
        axes.imshow(image, extent=bounds)
    if len(dots):
        size = np.clip(900 * width * height / shown.sum(), 3, 30)
        axes.scatter(*centres, size, colours[dots], lw=0, rasterized=len(dots) > 100)
    low, high = ends.mean(1) - spans / 2, ends.mean(1) + spans / 2
    axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]))
    axes.spines[:].set(visible=True, color=FAINT)
    pixels = when(len(roi), " (pixels)")
    name_axes(axes, f"x{pixels}", f"y{pixels}", 0.38)
    return width, height
