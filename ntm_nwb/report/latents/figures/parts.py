"""What several figures about latents share."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap

from ntm_nwb.report.canvas import Sheet, extent, padded
from ntm_nwb.report.palette import MUTED, TOPICS
from ntm_nwb.report.wording import shorten

MOST_POINTS = 4000
SHADES = 48
BLUE, ORANGE = TOPICS[:2]
SIGNED = colormaps["RdBu_r"]


def sample(chosen: np.ndarray, most: int = MOST_POINTS) -> np.ndarray:
    """Places of some of the ``chosen``, in random order, so that no class is drawn on top."""
    places = np.flatnonzero(chosen)
    return np.random.default_rng(0).choice(places, min(most, len(places)), replace=False)


def bulk(values: np.ndarray) -> tuple[float, float]:
    """Limits that a rare outlier does not stretch."""
    known = values[np.isfinite(values)]
    return padded(extent(np.quantile(known, [0.001, 0.999]) if len(known) else known), 0.07)


def dots(axes: Axes, x: np.ndarray, y: np.ndarray, colours: str | np.ndarray) -> None:
    # Many dots become an image, which is several times smaller if their edges are hard.
    size, many = np.clip(4000 / max(len(x), 1), 2.5, 18), len(x) > 200
    axes.scatter(x, y, size, colours, linewidths=0, rasterized=many, antialiased=not many)


def panels(sheet: Sheet, count: int, top: float, height: float, right: float) -> list[Axes]:
    """A row of axes from the left margin, with room for their ticks and titles."""
    pitch = min(right / count, 5.1)
    width = pitch - (0.7 if count > 2 else 0.95)
    return [sheet.panel(0.72 + place * pitch, top, width, height) for place in range(count)]


def legend(sheet: Sheet, left: float, top: float, title: str, names: Sequence[str]) -> None:
    """The ``names`` in the palette's order, as far as its colours last."""
    sheet.write(left, top, shorten(title, 20), color=MUTED)
    for line, (name, colour) in enumerate(zip(names, TOPICS, strict=False), 1):
        sheet.write(left, top + 0.165 * line, "●", color=colour)
        sheet.write(left + 0.16, top + 0.165 * line, shorten(name, 18), size=8)
    if (more := len(names) - len(TOPICS)) > 0:
        sheet.write(left, top + 0.165 * (len(TOPICS) + 1), f"{more:,} more", size=8, color=MUTED)


def class_colours(count: int) -> list[str]:
    return [TOPICS[place % len(TOPICS)] for place in range(count)]


def ring() -> Colormap:
    """For angles: the ends meet, and no part vanishes against white."""
    return ListedColormap(colormaps["twilight"](np.linspace(0, 1, SHADES))[:, :3] * 0.88)


def reach(values: np.ndarray) -> float:
    """The end of a colour scale about zero."""
    sizes = np.abs(np.nan_to_num(values))
    return float(np.quantile(sizes, 0.995) or sizes.max() or 1)


def whole_ticks(axes: Axes) -> None:
    axes.locator_params("x", integer=True, min_n_ticks=1)
