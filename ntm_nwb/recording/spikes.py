"""The spikes of a block of units: repaired once, then counted and shifted."""

from collections import Counter
from collections.abc import Sequence
from copy import copy

import numpy as np

from ntm_nwb.recording import intervals
from ntm_nwb.recording.shelf import Shelf

UNITS_PER_BLOCK = 128


class Trains:
    """Sorted spike times of consecutive units, in seconds. ``trains[i]`` is one unit's."""

    def __init__(self, trains: Sequence[np.ndarray]) -> None:
        self.times = np.concatenate([np.empty(0), *trains])
        self.offsets = np.cumsum([0, *map(len, trains)], dtype=np.int64)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, unit: int) -> np.ndarray:
        return self.times[self.offsets[unit] : self.offsets[unit + 1]]

    def __sizeof__(self) -> int:
        """A cluster places and spills by this."""
        return self.times.nbytes

    def shelved(self, shelf: Shelf) -> "Trains":
        """Put away, and of no use until ``fetched``."""
        other = copy(self)
        other.times = shelf.put(self.times)
        return other

    def fetched(self) -> "Trains":
        other = copy(self)
        other.times = self.times[:]
        return other

    def count(self, edges: np.ndarray) -> np.ndarray:
        """Spikes in each half-open window: (window, unit), in float32."""
        from ntm_nwb.recording import _kernels

        start, stop = np.ascontiguousarray((edges - intervals.tolerance(edges)).T)
        counts = np.zeros((len(self), len(edges)), np.float32)
        _kernels.count(self.times, self.offsets, start, stop, counts)
        return counts.T

    def rotate(self, spans: Sequence[np.ndarray], lags: np.ndarray) -> "Trains":
        """Move each unit's spikes by its lag, in a circle through its own ``spans`` of time."""
        from ntm_nwb.recording import _kernels

        trains = []
        for unit, lag in enumerate(lags):
            moved = np.empty(len(self[unit]))
            kept = _kernels.rotate(self[unit], spans[unit], lag, moved)
            trains.append(np.sort(moved[:kept], kind="stable"))
        return Trains(trains)


def within(times: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Those of the sorted ``times`` that lie in sorted, separate ``spans``, ends included."""
    if len(spans) == 1 and len(times) and spans[0, 0] <= times[0] and times[-1] <= spans[0, 1]:
        return times
    slack = intervals.tolerance(spans[np.isfinite(spans)])
    low = np.searchsorted(times, spans[:, 0] - slack)
    high = np.searchsorted(times, spans[:, 1] + slack)
    low[1:] = np.maximum(low[1:], high[:-1])
    if (high - low).sum() == len(times):
        return times
    span, place = intervals.runs(high - low)
    return times[low[span] + place]


def repair(times: np.ndarray, repairs: Counter[str]) -> tuple[np.ndarray, bool, float]:
    """One unit's times, finite and sorted; whether its clock restarts; and its longest pause."""
    from ntm_nwb.recording import _kernels

    clean, repeats, pause = _kernels.scan(times)
    if clean:
        repairs["Repeated spike times, kept"] += repeats
        return times, False, pause
    finite = np.isfinite(times)
    if not finite.all():
        repairs["NaN spike times dropped"] += int((~finite).sum())
        times = times[finite]
    steps = np.diff(times)
    restarts = False
    if (steps < 0).any():
        repairs["Spike times out of order, sorted"] += int((steps < 0).sum())
        # After a restart much of the train runs behind times that it has already passed. The
        # running maximum ignores lone spikes that were merely stored too early.
        passed = np.maximum.accumulate(np.minimum(times[:-1], times[1:]))
        behind = passed - times[1:] > 0.05 * np.ptp(times)
        in_no_order = (steps < 0).mean() > 0.4
        restarts = bool(behind.sum() > max(10, 0.1 * len(times)) and not in_no_order)
        times = np.sort(times)
        steps = np.diff(times)
    repairs["Repeated spike times, kept"] += int((steps == 0).sum())
    return times, restarts, steps.max(initial=0)
