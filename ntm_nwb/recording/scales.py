"""The values that a label can take: categories, bins of a continuous value, or angles."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntm_nwb.recording.tables import typed

MOST_LEVELS = 64  # distinct numbers that are still categories
BINS = 20
_ANGLE_NAME = re.compile(r"orientation|direction|angle|heading|azimuth|(^|_)(ori|hd)($|_)", re.I)


@dataclass(frozen=True, eq=False)
class Scale:
    """One axis of a label."""

    name: str
    values: np.ndarray  # categories, or the centres of bins, in the source's units
    continuous: bool = False
    unit: str = ""
    period: float = 0.0  # of an angle

    @property
    def attrs(self) -> dict[str, str | float]:
        kind = "continuous" if self.continuous else "category"
        period = {"period": self.period} if self.period else {}
        return {"kind": kind, "units": self.unit, **period}


def code(
    name: str, column: np.ndarray, unit: str, period: float | None
) -> tuple[Scale, np.ndarray]:
    """A column's scale, and each value's place on it (-1 where missing).

    With ``period`` None, the name, unit and range decide whether it is an angle.
    """
    values = typed(column)
    known = ~pd.isna(values) if values.dtype == object else np.isfinite(values)
    codes = np.full(len(values), -1)
    present = values[known]
    if values.dtype == object or not known.any():
        levels, codes[known] = np.unique(present.astype(str), return_inverse=True)
        return Scale(name, levels), codes
    if period is None:
        period = _guess_period(name, present, unit)
    low = -period / 2 if present.min() < 0 else 0.0
    if period:
        present = ((present - low) % period + low).round(9)
    levels, places = np.unique(present, return_inverse=True)
    if len(levels) <= min(MOST_LEVELS, max(BINS, len(present) // 3)):
        codes[known] = places
        whole = column.dtype.kind in "biu" and not period
        return Scale(
            name, levels.astype(column.dtype) if whole else levels, False, unit, period
        ), codes
    high = low + period
    if not period:  # a few tracking errors must not stretch the bins
        low, high = np.quantile(present, [0.002, 0.998])
        low, high = (low, high) if high > low else (levels[0], levels[-1])
    edges = np.linspace(low, high, BINS + 1)
    codes[known] = np.digitize(present, edges[1:-1])
    return Scale(name, (edges[1:] + edges[:-1]) / 2, True, unit, period), codes


def _guess_period(name: str, values: np.ndarray, unit: str) -> float:
    unit = unit.strip().lower()
    radians = unit in ("rad", "radian", "radians")
    degrees = unit in ("deg", "degree", "degrees", "°")
    if not (radians or degrees or _ANGLE_NAME.search(name)) or len(np.unique(values)) < 3:
        return 0.0
    largest, spread = np.abs(values).max(), np.ptp(values)
    if not (radians or degrees):
        if largest < 45 and (values % 1 == 0).all():  # codes such as 1 to 8
            return 0.0
        radians = largest < 6.3
    turn = 2 * np.pi if radians else 360.0
    if "ori" in name.lower() and turn / 4 < spread < turn / 2:
        return turn / 2  # a static grating looks the same after half a turn
    return turn if turn / 2 <= spread <= 1.01 * turn else 0.0
