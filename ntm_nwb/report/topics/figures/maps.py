"""Images over two label axes, drawn in steps so that categories and bins are treated alike."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.axis import YAxis
from matplotlib.ticker import MaxNLocator

from ntm_nwb.report.canvas import Sheet, name_axes
from ntm_nwb.report.topics.labels import Axis, Label
from ntm_nwb.report.wording import exact

NEVER = "#b5b5b5"  # for values that never occurred; a lighter grey would pass for pale blue
FADED = 0.25  # of a colour, for what did not pass its test
SIGNED = colormaps["RdBu_r"].with_extremes(bad=NEVER)
PROBABILITY = colormaps["viridis"].with_extremes(bad=NEVER)


def mark_values(ruler: Ruler, axis: Axis, inches: float) -> None:
    """As many ticks as fit along ``inches``, on a ruler that counts the steps of the axis."""
    count, upright = len(axis.values), isinstance(ruler, YAxis)
    if axis.continuous and count > 1:
        locator = MaxNLocator(int(np.clip(inches / 0.5, 3, 10)), steps=[1, 2, 5, 10])
        low, high = axis.values[0], axis.values[-1]
        values = [value for value in locator.tick_values(low, high) if low <= value <= high]
        ruler.set_ticks(axis.place(np.array(values)), [exact(value) for value in values])
        return
    if axis.numeric:
        most, letters = min(int(inches / (0.4 if upright else 0.55)) + 1, 12), 0
    else:
        most = max(int(inches / (0.16 if upright else 0.42)), 1)
        letters = 6 if upright else max(int(inches / min(most, count) / 0.068), 5)
    places = range(0, count, -(-count // most))
    ruler.set_ticks(places, [axis.text(place, letters) for place in places])


def frame(sheet: Sheet, box: tuple[float, float, float, float], x: Axis, y: Axis) -> Axes:
    """Empty axes at the top of ``box``, with square cells if that leaves a sensible shape."""
    left, top, width, height = box
    ratio = float(np.clip(len(y.values) / len(x.values), 0.4, 1.5))
    width, height = min(width, height / ratio), min(height, width * ratio)
    axes = sheet.panel(left, top, width, height)
    axes.set(xlim=(-0.5, len(x.values) - 0.5), ylim=(-0.5, len(y.values) - 0.5))
    mark_values(axes.xaxis, x, width)
    mark_values(axes.yaxis, y, height)
    longest = max((len(tick.get_text()) for tick in axes.get_yticklabels()), default=0)
    name_axes(axes, x.title, y.title, min(0.14 + 0.065 * longest, 0.5))
    return axes


def paint(axes: Axes, values: np.ndarray, colours: Any, limits: tuple[float, float]) -> None:
    axes.imshow(values.T, colours, clim=limits, origin="lower")


def flatten(label: Label, topic: int) -> tuple[np.ndarray, list[Axis]]:
    """A topic's mean activation over the label's two longest axes, pooled over any others."""
    ranked = np.argsort([-len(axis.values) for axis in label.axes], kind="stable")
    mean, others = label.mean[topic], tuple(ranked[2:].tolist())
    weight = np.nan_to_num(label.windows, nan=1) * ~np.isnan(mean)
    total = weight.sum(others)
    pooled = (np.nan_to_num(mean) * weight).sum(others) / np.where(total > 0, total, np.nan)
    return pooled, [label.axes[place] for place in sorted(ranked[:2])]


def reach(label: Label, topic: int, values: np.ndarray) -> float:
    """The end of a colour scale. It is several errors wide, so that mere noise stays pale."""
    errors = label.sem[topic][~np.isnan(label.sem[topic])]
    noise = 8 * float(np.median(errors)) if len(errors) and len(label.axes) < 3 else 0.0
    return max(float(np.abs(np.nan_to_num(values)).max()), noise) or 1.0
