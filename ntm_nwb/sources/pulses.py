"""Offset and drift between two clocks, from the times at which both saw the same pulses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.headings import seconds
from ntm_nwb.sources.sheets import Sheet

WORST_RESIDUAL = 0.025  # seconds; pulses seen by a camera at 30 Hz stay below it
MOST_DRIFT = 0.005  # crystals differ by about 0.0001


@dataclass(frozen=True)
class Line:
    """Maps one clock's seconds onto another's."""

    offset: float = 0.0
    slope: float = 1.0
    residual: float = 0.0  # the largest, in seconds
    pulses: int = 0
    unpaired: int = 0
    column: str = ""
    onto: str = ""
    file: str = ""

    def __call__(self, times: np.ndarray) -> np.ndarray:
        return self.offset + self.slope * times

    @property
    def record(self) -> dict[str, Any]:
        return dict(vars(self))

    def note(self, what: str) -> str:
        check = f"largest residual {self.residual * 1e3:.3f} ms"
        return (
            f'Clock "{self.column}" of {self.file}, for {what}, is mapped onto "{self.onto}": '
            f"offset {self.offset:+,.4f} s and "
            f"drift {(self.slope - 1) * 1e6:+,.1f} ppm from {self.pulses:,} pulses; "
            + (check if self.pulses > 2 else "two pulses leave no residual to check")
            + (f"; rows without a pair: {self.unpaired:,}." if self.unpaired else ".")
        )


SAME_CLOCK = Line()


def fit_pulses(sheet: Sheet, column: str, reference: str) -> Line:
    """The line from ``column`` to ``reference``. Each row is one pulse."""
    own, common = seconds(sheet, column), seconds(sheet, reference)
    both = f'"{column}" and "{reference}"'
    rows = np.flatnonzero(np.isfinite(own + common))
    single = np.flatnonzero(np.isfinite(own) != np.isfinite(common))
    rows = rows[np.argsort(common[rows], kind="stable")]
    own, common = own[rows], common[rows]
    if min(len(set(own)), len(set(common))) < 2:
        raise NtmError(
            f"{both} of {sheet.name} have fewer than two pulses in common.\n"
            "Offset and drift need two or more, each in a row of its own."
        )
    offset, slope, residuals = _fit(own, common)
    steps = np.diff(common)
    odd = np.abs(np.diff(own) - steps) > 2 * WORST_RESIDUAL + MOST_DRIFT * steps
    other_rate = abs(slope - 1) > MOST_DRIFT
    if other_rate and (residuals.max() <= WORST_RESIDUAL or not 0.2 < slope < 5):
        raise NtmError(
            f"{both} of {sheet.name} run at different rates: the first advances "
            f"{np.ptp(own) / np.ptp(common):,.4g} times as fast.\nGive both in seconds, or name "
            f'the unit, as in "{column} (ms)".'
        )
    if residuals.max() > WORST_RESIDUAL and odd.any():
        at = int(odd.argmax())
        raise NtmError(
            f"a pulse is missed or extra, or a clock jumps, at {sheet.place(rows[at + 1])}: "
            f'since the pulse before, "{column}" advances {np.diff(own)[at]:,.3f} s and '
            f'"{reference}" {steps[at]:,.3f} s.\nPut each pulse in one row, with an empty cell '
            "for a clock that missed it."
        )
    if residuals.max() > WORST_RESIDUAL:
        raise NtmError(
            f"offset and drift fit {both} poorly: the residual reaches "
            f"{residuals.max() * 1e3:,.0f} ms at {sheet.place(rows[residuals.argmax()])}, and the "
            f"limit is {WORST_RESIDUAL * 1e3:g} ms.\nCheck that both saw the same pulses, and "
            "that neither clock was adjusted on the way."
        )
    # Evenly spaced pulses fit as well when the shorter column lacks its first and not its last.
    if len(single) and single.max() > rows.max() and _fits_shifted(own, common):
        raise NtmError(
            f"{both} have unequal numbers of pulses, and these are too regular to show which "
            f"belong together; see {sheet.place(single[-1])}.\nPut each pulse in one row, and "
            "delete the rows at the end that have no pair."
        )
    worst = float(residuals.max())
    return Line(offset, slope, worst, len(rows), len(single), column, reference, sheet.name)


def _fit(own: np.ndarray, common: np.ndarray) -> tuple[float, float, np.ndarray]:
    x, y = own - own.mean(), common - common.mean()  # centred, as times may be Unix epochs
    slope = float(x @ y / (x @ x))
    return float(common.mean() - slope * own.mean()), slope, np.abs(y - slope * x)


def _fits_shifted(own: np.ndarray, common: np.ndarray) -> bool:
    return len(set(own[1:])) < 3 or _fit(own[1:], common[:-1])[2].max() <= WORST_RESIDUAL
