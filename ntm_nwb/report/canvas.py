"""Figures laid out in inches. Layout engines and colour bars would take most of a report's time."""

import io
import warnings
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, TransformedBbox

from ntm_nwb.report.palette import FAINT, INK, MUTED
from ntm_nwb.report.wording import number

Style = dict[str, Any]
WIDTH = 10.4  # inches, shown at about 100 pixels each
_STYLE = {
    "text.parse_math": False,  # users' names may hold dollar signs
    "text.color": INK,
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.4,
    "lines.solid_capstyle": "butt",
    "image.aspect": "auto",
    "image.interpolation": "none",
    "image.composite_image": False,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "ntm",
    **{f"{axis}tick.color": FAINT for axis in "xy"},
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": 8 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.pad": 2.5 for axis in "xy"},
}
# Narrower than the font that the text was laid out in, so nothing can come to overlap.
_FONT = "<style>text{font-family:-apple-system,Segoe UI,Arial,sans-serif!important}</style></svg>"


def styled() -> AbstractContextManager[None]:
    """Our style in place of the user's, which is back when the block ends."""
    return matplotlib.style.context(["default", _STYLE])


class Sheet(Figure):
    """A figure on which positions are inches from the top left corner."""

    @classmethod
    def of(cls, height: float, width: float = WIDTH) -> "Sheet":
        return cls(figsize=(width, height))

    def panel(self, left: float, top: float, width: float, height: float, **more: Any) -> Axes:
        across, down = self.get_size_inches()
        box = (left / across, 1 - (top + height) / down, width / across, height / down)
        axes = self.add_axes(box, **more)
        for axis, room in ((axes.xaxis, width / 0.9), (axes.yaxis, height / 0.6)):
            axis.set_major_locator(MaxNLocator(int(np.clip(room + 2, 3, 8)), steps=[1, 2, 5, 10]))
        return axes

    def write(self, left: float, top: float, text: str, **more: Any) -> None:
        across, down = self.get_size_inches()
        self.text(left / across, 1 - top / down, text, va="center", **more)

    def heading(self, left: float, top: float, text: str) -> None:
        self.write(left, top, text, weight="bold")

    def key(
        self, left: float, top: float, colours: Colormap, limits: tuple[Any, Any], title: str
    ) -> None:
        """A colour bar one inch long, with its ``limits`` at the ends and its title below."""
        across, down = self.get_size_inches()
        box = Bbox.from_bounds(left / across, 1 - (top + 0.04) / down, 1 / across, 0.08 / down)
        bar = BboxImage(TransformedBbox(box, self.transFigure), cmap=colours)
        bar.set(data=np.linspace(0, 1, 64)[None], interpolation="nearest")
        self.add_artist(bar)
        low, high = (end if isinstance(end, str) else number(float(f"{end:.2g}")) for end in limits)
        small = {"size": 8, "color": MUTED}
        self.write(left - 0.05, top, low, ha="right", **small)
        self.write(left + 1.05, top, high, **small)
        self.write(left + 0.5, top + 0.16, title, ha="center", **small)

    def _repr_png_(self) -> bytes:
        """Notebooks know how to show a figure only once pyplot has been imported."""
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def inches(axes: Axes) -> np.ndarray:
    """Width and height."""
    return np.divide(axes.bbox.size, axes.figure.dpi)


def name_axes(axes: Axes, x: str = "", y: str = "", gap: float = 0.42) -> None:
    """Axis labels at fixed distances; ``gap`` is the inches left for the y axis' ticks."""
    width, height = inches(axes)
    axes.set(xlabel=x, ylabel=y)
    axes.xaxis.set_label_coords(0.5, -0.23 / height)
    axes.yaxis.set_label_coords(-gap / width, 0.5)


def strokes(axes: Axes, x: np.ndarray, y: np.ndarray, **style: Any) -> None:
    """Many short lines as one path. ``x`` and ``y`` broadcast to (line, end)."""
    x, y = (np.c_[ends, np.full(len(ends), np.nan)].ravel() for ends in np.broadcast_arrays(x, y))
    axes.plot(x, y, scalex=False, scaley=False, **style)


def extent(values: np.ndarray, *included: float) -> tuple[float, float]:
    """Limits that hold the finite ``values`` and the ``included``, and are never equal."""
    known = np.r_[values[np.isfinite(values)], included]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    room = max(abs(low), 1.0) / 2 * (high - low <= 1e-12 * abs(high))
    return low - room, high + room


def padded(limits: tuple[float, float], share: float = 0.05) -> tuple[float, float]:
    room = share * (limits[1] - limits[0])
    return limits[0] - room, limits[1] + room


def as_svg(figure: Figure) -> str:
    file = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
    return file.getvalue().replace("</svg>", _FONT)
