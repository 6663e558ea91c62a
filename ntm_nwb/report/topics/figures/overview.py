"""All topics at once: their members, the eigenvalues that counted them, and the controls."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from ntm_nwb.report.canvas import Sheet, Style, extent, inches, name_axes, padded
from ntm_nwb.report.palette import FAINT, INK, MUTED, RULE
from ntm_nwb.report.thinning import extremes
from ntm_nwb.report.topics.figures import maps, units
from ntm_nwb.report.topics.origins import Origins
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import counted, shorten

MOST_COLUMNS = 900
MOST_NAMES = 32
GAP = 0.2  # inches between units, ROIs and channels


def rows_height(count: int) -> float:
    return float(np.clip(0.19 * count, 0.5, 5.5))


def name_rows(axes: Axes, topics: Topics, order: Sequence[int] | np.ndarray) -> None:
    """Each row's topic, by its colour and its number, to the left of an image."""
    width, height = inches(axes)
    at, rows = axes.get_yaxis_transform(), np.arange(len(order))
    size = min(6, 60 * height / len(order)) ** 2
    colours = [topics.colour(topic) for topic in order]
    x = np.full(len(order), -0.09 / width)
    axes.scatter(x, rows, size, colours, marker="s", lw=0, transform=at, clip_on=False)
    for row in rows[:: -(-len(rows) // MOST_NAMES)]:
        name = shorten(topics.names[order[row]], 4)
        axes.text(-0.18 / width, row, name, ha="right", va="center", size=8, transform=at)
    axes.set(yticks=[], ylim=(len(order) - 0.5, -0.5), ylabel="Topic", frame_on=False)
    axes.yaxis.set_label_coords(-0.46 / width, 0.5)


def membership(topics: Topics) -> Sheet:
    """Units, ROIs and channels side by side, with a row for each topic."""
    kinds, chosen = list(topics.origins.values()), topics.reliable
    height, left = rows_height(len(chosen)), 0.7
    sheet = Sheet.of(height + 1.15)
    widths = np.sqrt([kind.z[0].size for kind in kinds])
    widths = widths.clip(0.6 * widths.max())
    widths *= (9.5 - GAP * (len(kinds) - 1)) / widths.sum()
    peaks = np.array([np.abs(np.nan_to_num(kind.z[chosen])).max((1, 2)) for kind in kinds])
    for kind, width, peak in zip(kinds, widths, peaks, strict=True):
        axes = sheet.panel(left, 0.45, width, height, frame_on=False)
        axes.set_yticks([])
        order = _columns(axes, topics, kind)
        # Scaled to its own peak, a kind without members would show its noise in full colour.
        scale = np.where(kind.member[chosen].any((1, 2)), peak, peaks.max(0)).clip(1e-9)
        z = np.nan_to_num(kind.z[chosen][:, order]).swapaxes(1, 2).reshape(len(chosen), -1)
        image = extremes(z / scale[:, None], int(MOST_COLUMNS * width / 9.5 + 0.5))
        axes.imshow(image, maps.SIGNED, clim=(-1, 1))
        left += width + GAP
    name_rows(sheet.axes[0], topics, chosen)
    ends = topics.change(-1, plural=False), topics.change(1, plural=False)
    sheet.key(8.4, 0.12, maps.SIGNED, ends, "Membership")
    return sheet


def _columns(axes: Axes, topics: Topics, kind: Origins) -> np.ndarray:
    """Name the columns below the axes, and give the order of the origins in them."""
    if kind.axis == "unit":
        units.region_strip(axes, topics)
        return topics.unit_order
    title = counted(len(kind.names), kind.noun)
    group = np.argmax(kind.group[:, None] == kind.groups, axis=1)
    if kind.axis == "channel":
        colours = dict(zip(kind.bands, cycle([RULE, "#eef0f2"]), strict=False))
        units.strip(axes, kind.bands, colours, np.array([""]), f"{title} in each band")
        return np.lexsort((kind.depth, group))
    # ROIs have no order of their own, so those of one topic are put together.
    strength = np.abs(np.nan_to_num(kind.z * kind.member))[topics.reliable, :, 0]
    best = np.where(strength.any(0), strength.argmax(0), len(strength))
    order = np.lexsort((best, kind.region, group))
    units.strip(axes, kind.region[order], topics.region_colours, kind.group[order], title)
    return order


def eigenvalues(topics: Topics) -> Sheet:
    real, null = topics["eigenvalue"], topics["eigenvalue_null"]
    sheet, rank = Sheet.of(2.2), np.arange(1, len(real) + 1)
    axes = sheet.panel(0.7, 0.1, 9.5, 1.65)
    axes.plot(rank, real, "o-", color=INK, lw=0.8, markersize=3.5, label="Recording")
    axes.plot(rank, null, color=FAINT, ls=(0, (4, 2)), label="Shifted in time", zorder=1)
    low, high = padded(extent(np.r_[real, null], 0))
    axes.set(xlim=(0.5, len(real) + 0.5), ylim=(0, high + 0.2 * (high - low)))
    axes.locator_params("x", integer=True)
    axes.legend(loc="upper right", ncols=2, borderaxespad=0)
    name_axes(axes, "Rank", "Eigenvalue")
    return sheet


def controls(topics: Topics) -> Sheet:
    sheet, chosen = Sheet.of(2.0), topics.reliable
    places, colours = np.arange(len(chosen)), [topics.colour(topic) for topic in chosen]
    named, size = places[:: -(-len(places) // 16)], 28 if len(places) < 40 else 8
    panels = (
        (0.7, "frequency_r2", "Word frequency", "Variance explained"),
        (5.9, "order_similarity", "Word order", "Stability"),
    )
    for left, name, title, quantity in panels:
        axes = sheet.panel(left, 0.32, 4.3, 1.25)
        axes.scatter(places, topics[name][chosen], size, colours, lw=0, clip_on=False, zorder=3)
        axes.set(xlim=(-0.7, len(places) - 0.3), ylim=(0, 1.05), yticks=[0, 0.5, 1])
        axes.set_xticks(named, [shorten(name, 4) for name in topics.names[chosen[named]]])
        name_axes(axes, "Topic", quantity)
        sheet.heading(left, 0.12, title)
    usual: Style = {"facecolors": "none", "edgecolors": MUTED, "lw": 0.7, "clip_on": False}
    axes.scatter(places, topics["stability"][chosen], 2.8 * size, **usual)
    sheet.write(10.2, 0.12, "● words reordered\u2003○ usual runs", ha="right", size=8, color=MUTED)
    return sheet
