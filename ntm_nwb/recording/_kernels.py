"""Compiled loops over the spikes of a block of units."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def count(
    times: np.ndarray, offsets: np.ndarray, start: np.ndarray, stop: np.ndarray, out: np.ndarray
) -> None:
    """Add each unit's spikes in [start, stop) to ``out`` (unit, window). ``start`` is sorted."""
    for unit in range(len(offsets) - 1):
        first = 0
        for spike in range(offsets[unit], offsets[unit + 1]):
            time = times[spike]
            while first < len(start) and stop[first] <= time:
                first += 1
            window = first
            while window < len(start) and start[window] <= time:
                if time < stop[window]:
                    out[unit, window] += 1
                window += 1


@njit(cache=True, nogil=True)
def scan(times: np.ndarray) -> tuple[bool, int, float]:
    """Whether times are finite and sorted; how many repeat; and the longest pause."""
    clean = len(times) == 0 or (np.isfinite(times[0]) and np.isfinite(times[-1]))
    repeats, pause = 0, 0.0
    for spike in range(1, len(times)):
        step = times[spike] - times[spike - 1]
        clean &= step >= 0
        repeats += step == 0
        pause = max(pause, step)
    return clean, repeats, pause


@njit(cache=True, nogil=True)
def outermost(times: np.ndarray, begin: float, width: float, out: np.ndarray) -> None:
    """Widen ``out`` (cell, 2) to the first and last of the times in each cell of ``width``."""
    for time in times:
        cell = min(int((time - begin) / width), len(out) - 1)
        out[cell, 0] = min(out[cell, 0], time)
        out[cell, 1] = max(out[cell, 1], time)


@njit(cache=True, nogil=True)
def rotate(times: np.ndarray, spans: np.ndarray, lag: float, out: np.ndarray) -> int:
    """Lay ``spans`` end to end in a circle and move the spikes in them ``lag`` seconds along it.

    Writes the moved times to ``out`` as two sorted runs, and returns how many there are.
    """
    total = 0.0
    for span in range(len(spans)):
        total += spans[span, 1] - spans[span, 0]
    kept = source = target = 0
    before_source = before_target = 0.0
    for time in times:
        while source < len(spans) and time >= spans[source, 1]:
            before_source += spans[source, 1] - spans[source, 0]
            source += 1
        if source == len(spans) or time < spans[source, 0]:
            continue
        place = before_source + time - spans[source, 0] + lag
        if place >= total:
            place -= total
        if place < before_target:
            target, before_target = 0, 0.0
        while target < len(spans) - 1:
            length = spans[target, 1] - spans[target, 0]
            if place < before_target + length:
                break
            before_target += length
            target += 1
        out[kept] = spans[target, 0] + (place - before_target)
        kept += 1
    return kept
