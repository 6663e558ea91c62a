"""Sets of half-open time intervals, as (n, 2) arrays of seconds."""

import numpy as np
from scipy import sparse

NO_TIME = np.empty((0, 2))


def tolerance(times: np.ndarray) -> float:
    """Seconds within which two times count as equal.

    Spikes on a coarse grid lie exactly on window edges, where rounding would otherwise send
    them to either side.
    """
    return max(1e-9, 4 * float(np.spacing(np.abs(times).max(initial=0.0))))


def union(intervals: np.ndarray) -> np.ndarray:
    """The same time as sorted, separate intervals. Empty and NaN rows are dropped."""
    intervals = intervals[intervals[:, 1] > intervals[:, 0]]
    if not len(intervals):
        return NO_TIME
    start, stop = intervals[np.argsort(intervals[:, 0], kind="stable")].T
    reach = np.maximum.accumulate(stop)
    apart = start[1:] > reach[:-1] + tolerance(start[np.isfinite(start)])
    return np.column_stack([start[np.r_[True, apart]], reach[np.r_[apart, True]]])


def intersect(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Time that lies in both of two sets of sorted, separate intervals."""
    return _meet(first, second)[2]


def subtract(intervals: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Time that lies in the first set of sorted, separate intervals and not in the second."""
    return intersect(intervals, np.r_[-np.inf, holes.ravel(), np.inf].reshape(-1, 2))


def overlap(windows: np.ndarray, intervals: np.ndarray) -> sparse.csr_array:
    """Seconds that each window shares with each interval. Either may overlap among themselves."""
    order = np.argsort(intervals[:, 0], kind="stable")
    rows, columns, common = _meet(windows, intervals[order])
    seconds = common[:, 1] - common[:, 0]
    return sparse.csr_array((seconds, (rows, order[columns])), (len(windows), len(intervals)))


def covered(windows: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Seconds of each window that lie in a set of sorted, separate intervals."""
    rows, _, common = _meet(windows, intervals)
    return np.bincount(rows, common[:, 1] - common[:, 0], minlength=len(windows))


def sampled(windows: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Whether the intervals cover nearly all of each window, as the words of a signal require."""
    return covered(windows, intervals) > 0.9 * (windows[:, 1] - windows[:, 0])


def runs(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For consecutive runs of these lengths: each element's run, and its place in that run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]


def _meet(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows of each that meet, and their common interval. ``second`` is sorted by start."""
    low = np.searchsorted(np.maximum.accumulate(second[:, 1]), first[:, 0], side="right")
    high = np.searchsorted(second[:, 0], first[:, 1])
    rows, place = runs(np.maximum(high - low, 0))
    columns = low[rows] + place
    start = np.maximum(first[rows, 0], second[columns, 0])
    stop = np.minimum(first[rows, 1], second[columns, 1])
    real = stop - start > tolerance(start[np.isfinite(start)])
    return rows[real], columns[real], np.column_stack([start[real], stop[real]])
