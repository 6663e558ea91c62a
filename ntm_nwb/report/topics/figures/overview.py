"""All topics at once: their members, their evidence, and the eigenvalues that counted them."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from ntm_nwb.report.canvas import Sheet, extent, inches, name_axes, padded
from ntm_nwb.report.palette import FAINT, INK, MUTED, RULE
from ntm_nwb.report.thinning import extremes
from ntm_nwb.report.topics.figures import maps, units
from ntm_nwb.report.topics.origins import Origins
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import counted, number, shorten, when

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
        z = np.nan_to_num(kind.z[chosen]) * np.where(kind.member[chosen], 1, maps.FADED)
        z = z[:, order].swapaxes(1, 2).reshape(len(chosen), -1)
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


def evidence(topics: Topics) -> Sheet:
    nats, null, needed = topics["evidence"], topics["evidence_null"], topics["evidence_needed"]
    sheet, places = Sheet.of(2.4), np.arange(len(nats))
    copies, axes = sheet.panel(0.7, 0.1, 1.3, 1.85), sheet.panel(2.2, 0.1, 8.0, 1.85)
    low, high = extent(np.r_[nats, null, needed], -10, 10)
    colours = [topics.colour(topic) for topic in range(len(nats))]
    ticks = [-100, -10, 0, 10, *([30, 100, 300] if high < 500 else 10 ** np.arange(2, 9))]
    for one in (copies, axes):
        one.set_yscale("symlog", linthresh=10)
        one.set_yticks(ticks, [when(one is copies, number(tick)) for tick in ticks])
        one.axhline(float(needed), color=INK, lw=0.8, ls=(0, (4, 2)))
        one.set_ylim(1.4 * low, 1.6 * high)
    copies.plot(np.linspace(0.1, 0.9, len(null)), null, "o", color=MUTED, mfc="none", ms=4, mew=0.7)
    copies.set(xlim=(0, 1), xticks=[])
    axes.scatter(places, nats, 28 if len(nats) < 60 else 8, colours, lw=0)
    named = places[:: len(places) // MOST_NAMES + 1]
    axes.set_xticks(named, [shorten(name, 4) for name in topics.names[named]])
    name_axes(copies, "Shifted copies", "Evidence (nats)", 0.5)
    name_axes(axes, "Topic")
    return sheet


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
