"""Segments, whose clocks each start again, side by side on one axis."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ntm_nwb.report.canvas import inches, strokes
from ntm_nwb.report.palette import INK
from ntm_nwb.report.wording import exact

GAPS = 0.1  # of the windows' time, at most, for all gaps between segments together


class Segments(NamedTuple):
    names: np.ndarray
    ends: np.ndarray  # (segment, 2), on its own clock
    offset: np.ndarray  # (segment,): from its own clock to the axis
    shift: np.ndarray  # (window,): the offset of its segment


def side_by_side(start: np.ndarray, stop: np.ndarray, segment: np.ndarray) -> Segments:
    names, place = np.unique(segment, return_inverse=True)
    first, last = np.full(len(names), np.inf), np.full(len(names), -np.inf)
    np.minimum.at(first, place, start)
    np.maximum.at(last, place, stop)
    room = last - first + (last - first).sum() * min(0.015, GAPS / len(names))
    offset = first[0] + room.cumsum() - room - first
    return Segments(names, np.c_[first, last], offset, offset[place])


def mark(axes: Axes, segments: Segments) -> None:
    """A line between segments, and for each that has room its name and its own ticks."""
    ends, at = segments.ends + segments.offset[:, None], axes.get_xaxis_transform()
    width, height = inches(axes)
    borders = (ends[1:, :1] + ends[:-1, 1:]) / 2
    strokes(axes, borders, np.array([[0, 1]]), color=INK, lw=0.6, transform=at)
    scale = width / np.ptp(ends)
    ticks: dict[float, str] = {}
    for name, (first, last), offset in zip(*segments[:3], strict=True):
        room = (last - first) * scale
        if room > 0.2:
            text, x = f"segment {name}" if room > 0.8 else str(name), (first + last) / 2 + offset
            axes.text(x, 1 + 0.09 / height, text, ha="center", size=7.5, transform=at)
        if room > 0.45:
            locator = MaxNLocator(max(int(room / 0.7), 1), steps=[1, 2, 5, 10])
            # A tick at the very end would run into the next segment's first.
            values = np.asarray(locator.tick_values(first, last))
            fitting = values[(values >= first - 0.01 / scale) & (values <= last - 0.3 / scale)]
            ticks |= {value + offset: exact(value) for value in fitting}
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlim(ends[0, 0], ends[-1, 1])
