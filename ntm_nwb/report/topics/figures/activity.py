"""A topic in time: its activation over the whole recording, and spikes where it is liveliest."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import StepPatch

from ntm_nwb.report import timeline
from ntm_nwb.report.canvas import WIDTH, Sheet, Style, extent, name_axes, padded, strokes
from ntm_nwb.report.palette import FAINT, INK, MUTED
from ntm_nwb.report.thinning import envelope
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import shorten

COLUMNS = 450
RIGHT = WIDTH - 0.2


def excerpt(topics: Topics, topic: int) -> slice | None:
    """The windows of the topic's raster, unless the result has lost some of what it refers to."""
    first, count = topics["raster_first"][topic], topics["raster_windows"][topic]
    needed = ("raster_first", "raster_unit", "spike_topic", "spike_row", "spike_place", "member")
    whole = topics.has(*needed, "activation") and 0 <= first < first + count <= topics.windows
    rows = topics["raster_unit"][topic]
    intact = whole and rows.max() < topics.units and topics["spike_row"].max() < len(rows)
    return slice(first, first + count) if intact else None


def over_time(
    sheet: Sheet, left: float, top: float, height: float, topics: Topics, topic: int
) -> None:
    start, stop, title = topics.times
    segments = timeline.side_by_side(start, stop, topics["segment"])
    start, stop = start + segments.shift, stop + segments.shift
    edges, (low, mean, high) = envelope(start, stop, topics["activation"][:, topic], COLUMNS)
    axes, colour = sheet.panel(left, top, RIGHT - left, height), topics.colour(topic)
    axes.set(xlim=(edges[0], edges[-1]), ylim=padded(extent(np.r_[low, high], 0)))
    middle = (edges[1:] + edges[:-1])[:, None] / 2
    # One bar for each column, exactly as wide as it, in points.
    style = {"color": colour, "lw": (RIGHT - left) * 72 / COLUMNS, "snap": False}
    strokes(axes, middle, np.c_[low.clip(max=0), high.clip(0)], alpha=0.4, **style)
    strokes(axes, middle, mean[:, None] * [0, 1], **style)
    if (windows := excerpt(topics, topic)) is not None:
        at = start[(windows.start + windows.stop) // 2]
        marker: Style = {"color": INK, "markersize": 4, "clip_on": False}
        axes.plot(at, 1 + 0.03 / height, "v", transform=axes.get_xaxis_transform(), **marker)
    if len(segments.names) > 1:
        timeline.mark(axes, segments)
        title += f" within each of {len(segments.names):,} segments"
    name_axes(axes, title, _unit(topics), 0.44)


def raster(
    sheet: Sheet, left: float, top: float, height: float, topics: Topics, topic: int, windows: slice
) -> None:
    start, stop, title = topics.times
    start, stop, colour = start[windows], stop[windows], topics.colour(topic)
    gaps = np.flatnonzero(np.abs(start[1:] - stop[:-1]) > 0.01 * (stop - start)[1:]) + 1
    places = np.arange(len(start) + 1)
    edges = places if len(gaps) else np.r_[start, stop[-1]]

    above = sheet.panel(left, top, RIGHT - left, 0.5)
    values = topics["activation"][windows, topic]
    above.add_artist(StepPatch(np.nan_to_num(values), edges, facecolor=colour, linewidth=0))
    above.set(xlim=(edges[0], edges[-1]), ylim=padded(extent(values, 0)))
    above.xaxis.set_visible(False)
    above.spines["bottom"].set_visible(False)
    name_axes(above, y=_unit(topics), gap=0.3)

    axes = sheet.panel(left, top + 0.56, RIGHT - left, height - 0.56)
    signs = topics["member"][topic, topics["raster_unit"][topic]]
    order = np.argsort(-signs, kind="stable")  # a high z alone makes no member
    axes.set(xlim=(edges[0], edges[-1]), ylim=(len(signs) - 0.5, -0.5))
    own = topics["spike_topic"] == topics.number(topic)
    x, row = np.interp(topics["spike_place"][own], places, edges), topics["spike_row"][own]
    for chosen, shade in ((signs[row] == 0, FAINT), (signs[row] != 0, colour)):
        ticks = order.argsort()[row[chosen], None] + np.array([-0.42, 0.42])
        strokes(axes, x[chosen, None], ticks, color=shade, lw=0.6, rasterized=True)
    _name_rows(axes, signs[order], height - 0.56)
    if len(gaps):
        lines = {"color": MUTED, "lw": 0.4, "alpha": 0.6, "transform": axes.get_xaxis_transform()}
        strokes(axes, gaps[:, None], np.array([[0, 1]]), **lines)
        ticks = places[: -1 : len(places) // 5 + 1]
        axes.set_xticks(ticks, [f"{time:.1f}" for time in start[ticks]])
        title += "; lines mark jumps in time"
    name_axes(axes, title, "Units, by membership", 0.3)


def _unit(topics: Topics) -> str:
    return shorten(topics.variables.units("activation"), 8)


def _name_rows(axes: Axes, signs: np.ndarray, height: float) -> None:
    axes.set_yticks([])
    for sign, name in ((1, "more"), (0, "others"), (-1, "less")):
        rows = np.flatnonzero(signs == sign)
        if len(rows) * height / len(signs) > 0.3:
            style: Style = {"rotation": 90, "rotation_mode": "anchor", "size": 7.5, "color": MUTED}
            at = axes.get_yaxis_transform()
            axes.text(-0.015, rows.mean(), name, ha="center", transform=at, **style)
    borders = np.flatnonzero(np.diff(signs))[:, None] + 0.5
    lines = {"color": MUTED, "lw": 0.4, "transform": axes.get_yaxis_transform(), "clip_on": False}
    strokes(axes, np.array([[-0.025, 1]]), borders, **lines)
