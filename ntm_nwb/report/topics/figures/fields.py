"""Receptive fields: one topic's map, and the outlines of all, as in the paper's Figure 2."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from ntm_nwb.report.canvas import Sheet, Style, extent, inches, name_axes, padded, strokes
from ntm_nwb.report.palette import INK, MUTED, RULE
from ntm_nwb.report.topics.figures import maps
from ntm_nwb.report.topics.labels import Label
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import shorten

MOST_OUTLINES = 36
DASHES = (0, (1.8, 1))


def draw(sheet: Sheet, left: float, top: float, label: Label, topic: int) -> None:
    """The map, and below it the response to each shade."""
    assert label.fields
    values, response = label.fields.maps[topic], label.fields.response[topic]
    shaded = len(response) == 2 and not np.isnan(response).any()
    axes = maps.frame(sheet, (left, top, 2.6, 1.45 if shaded else 1.9), *label.axes)
    maps.paint(axes, values, maps.PROBABILITY, extent(values))
    dashed = label.field_sign(topic) < 0
    outline(axes, label.fields.mask[topic], "white", dashed)
    below = top + axes.bbox.height / sheet.dpi + 0.52
    sheet.key(left + 0.8, below, maps.PROBABILITY, extent(values), "P(top word | position)")
    if shaded:
        bars = sheet.panel(left + 0.3, top + 2.27, 2.3, 0.28)
        shades = [shorten(shade, 10) for shade in label.fields.shades]
        fills = [{"black": INK, "white": "white"}.get(shade.lower(), RULE) for shade in shades]
        bars.barh([1, 0], response, 0.7, color=fills, edgecolor=INK, linewidth=0.6)
        bars.set(xlim=padded(extent(response, 0)), ylim=(-0.6, 1.6))
        bars.set_yticks([1, 0], shades)
        name_axes(bars, f"Response in the field ({shorten(label.units, 8) or 'a.u.'})")


def outline(axes: Axes, mask: np.ndarray, colour: str, dashed: bool, shift: float = 0) -> None:
    """Trace the cells of a mask (x, y). A ``shift`` keeps outlines that coincide visible."""
    framed, side = np.pad(mask, 1), np.array([0, 1])
    upright = np.argwhere(np.diff(framed[:, 1:-1], axis=0)) - 0.5 + shift
    level = np.argwhere(np.diff(framed[1:-1], axis=1)) - 0.5 + shift
    x = np.vstack([upright[:, :1] + 0 * side, level[:, :1] + side])
    y = np.vstack([upright[:, 1:] + side, level[:, 1:] + 0 * side])
    style: Style = {"ls": DASHES} if dashed else {"solid_capstyle": "projecting"}
    strokes(axes, x, y, color=colour, lw=1.6, clip_on=False, **style)


def outlines(axes: Axes, topics: Topics, label: Label, chosen: Sequence[int]) -> None:
    """Each topic's outline in its colour, with its number beside it."""
    assert label.fields
    covered, named = np.zeros(label.windows.shape, int), np.empty((0, 2))
    step = np.array(covered.shape) / inches(axes) * [0.2, 0.14]
    for topic in chosen[:MOST_OUTLINES]:
        mask, colour = label.fields.mask[topic], topics.colour(topic)
        if not mask.any():
            continue
        shift = -0.12 * min(covered[mask].max(), 3)
        outline(axes, mask, colour, label.field_sign(topic) < 0, shift)
        covered += mask
        cells = np.argwhere(mask)
        highest = cells[cells[:, 1] == cells[:, 1].max()]
        at = highest[len(highest) // 2] + [0, 0.5 + 0.6 * step[1]]
        while (np.abs(named - at) < step).all(1).any():
            at[0] += step[0] / 2
        named = np.vstack([named, at])
        text = shorten(topics.names[topic], 5)
        axes.text(at[0], at[1], text, color=colour, weight="bold", ha="center", va="center")


def overlay(topics: Topics, label: Label) -> Sheet:
    assert label.fields
    ratio = float(np.clip(len(label.axes[1].values) / len(label.axes[0].values), 0.4, 0.8))
    sheet, baseline = Sheet.of(4.3 * ratio + 1.3), label.fields.baseline
    limits, below = extent(baseline), 4.3 * ratio + 0.95
    first, second = (
        maps.frame(sheet, (left, 0.4, 4.3, 4.3 * ratio), *label.axes) for left in (0.7, 5.9)
    )
    sheet.heading(0.7, 0.13, "All words")
    maps.paint(first, baseline, maps.PROBABILITY, limits)
    middle = 0.7 + first.bbox.width / sheet.dpi / 2
    sheet.key(middle - 0.5, below, maps.PROBABILITY, limits, "P(word | position)")
    sheet.heading(5.9, 0.13, "Fields of the topics, over the same map")
    # Only light greys, so that the outlines stand out; white is for places without data.
    pale = limits[0] + (limits[1] - limits[0]) * np.array([-1, 5])
    maps.paint(second, baseline, colormaps["Greys"], tuple(pale))
    outlines(second, topics, label, topics.with_field(label))
    for place, (sign, dashes) in enumerate(((1, "-"), (-1, DASHES))):
        left = middle + 4.1 + 1.2 * place
        x, y = np.array([[left, left + 0.3]]), np.array([[sheet.get_figheight() - below]])
        at = sheet.dpi_scale_trans
        strokes(second, x, y, color=MUTED, ls=dashes, transform=at, clip_on=False)
        sheet.write(left + 0.36, below, topics.change(sign, plural=False), size=8, color=MUTED)
    return sheet
