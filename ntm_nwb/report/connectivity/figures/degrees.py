"""How many edges each unit sends and receives, and how strong and how late they are."""

import numpy as np
from matplotlib.axes import Axes

from ntm_nwb.report.canvas import Sheet, extent, name_axes
from ntm_nwb.report.connectivity.view import COLOURS, Wiring
from ntm_nwb.report.palette import FAINT
from ntm_nwb.report.wording import capital, shorten, when

MOST_BARS = 30


def draw(wiring: Wiring) -> Sheet:
    sheet = Sheet.of(2.25)
    panels = (sheet.panel(0.7 + 2.5 * place, 0.15, 1.85, 1.6) for place in range(4))
    for ends, title in ((wiring.source, "Edges sent"), (wiring.target, "Edges received")):
        axes, degree = next(panels), wiring.degree(ends)[wiring.used]
        step = degree.max(initial=0) // MOST_BARS + 1
        counts = np.bincount(degree // step)
        axes.stairs(counts, step * np.arange(len(counts) + 1) - 0.5, fill=True, color=FAINT)
        axes.locator_params(integer=True)
        name_axes(axes, title, f"{capital(wiring.noun)}s")
    units = shorten(wiring.variables.units("weight"), 24)
    weight = "Weight" + when(units not in ("", "1"), f" ({units})")
    for square, scale, title in ((wiring.weight, 1, weight), (wiring.delay, 1000, "Delay (ms)")):
        values = scale * wiring.of_edges(square).astype(float)
        if np.isfinite(values).any():
            axes = next(panels)
            _by_sign(axes, values, wiring.sign)
            name_axes(axes, title, "Edges")
    return sheet


def _by_sign(axes: Axes, values: np.ndarray, signs: np.ndarray) -> None:
    """Stacked bars. The outermost also hold the few values that lie far beyond them."""
    usual = np.nanquantile(values, [0.005, 0.995], method="nearest")
    low, high = extent(usual, 0)
    step = (high - low) / np.clip(2 * np.sqrt(len(values)), 8, MOST_BARS)
    borders = step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)  # one is at zero
    values, below = values.clip(borders[0], borders[-1]), np.zeros(len(borders) - 1)
    for sign, colour in COLOURS.items():
        above = below + np.histogram(values[signs == sign], borders)[0]
        axes.stairs(above, borders, baseline=below, fill=True, color=colour, lw=0)
        below = above
    axes.set_ylim(0, 1.05 * below.max())
    axes.locator_params("y", integer=True)
