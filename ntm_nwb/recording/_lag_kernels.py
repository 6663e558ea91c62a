"""Compiled loops over the spikes of all units, in time order."""

import numpy as np
from numba import njit

CROWDED = 200  # spikes in a cell of time, above which sorting by insertion is the slower way


@njit(cache=True, nogil=True)
def tally(times: np.ndarray, begin: float, scale: float, cells: np.ndarray) -> None:
    """Add to each cell of time its number of spikes."""
    for time in times:
        cells[int((time - begin) * scale)] += 1


@njit(cache=True, nogil=True)
def deal(
    times: np.ndarray,
    offsets: np.ndarray,
    first_unit: int,
    begin: float,
    scale: float,
    free: np.ndarray,
    out_times: np.ndarray,
    out_units: np.ndarray,
) -> None:
    """Put each spike of a block of units at the next ``free`` place of its cell of time."""
    for unit in range(len(offsets) - 1):
        for time in times[offsets[unit] : offsets[unit + 1]]:
            cell = int((time - begin) * scale)
            out_times[free[cell]], out_units[free[cell]] = time, first_unit + unit
            free[cell] += 1


@njit(cache=True, nogil=True)
def sort_cells(times: np.ndarray, units: np.ndarray, starts: np.ndarray) -> None:
    """Sort the spikes within each cell. Those at the same time keep their order."""
    for cell in range(len(starts) - 1):
        low, high = starts[cell], starts[cell + 1]
        if high - low > CROWDED:
            order = np.argsort(times[low:high], kind="mergesort")
            own_times, own_units = times[low:high].copy(), units[low:high].copy()
            for place in range(high - low):
                times[low + place] = own_times[order[place]]
                units[low + place] = own_units[order[place]]
            continue
        for spike in range(low + 1, high):
            time, unit, place = times[spike], units[spike], spike
            while place > low and times[place - 1] > time:
                times[place], units[place] = times[place - 1], units[place - 1]
                place -= 1
            times[place], units[place] = time, unit


@njit(cache=True, nogil=True)
def locate(
    times: np.ndarray, starts: np.ndarray, begin: float, scale: float, wanted: np.ndarray
) -> np.ndarray:
    """The place of the first spike at or after each wanted time."""
    places = np.empty(len(wanted), np.uint64)
    for one, time in enumerate(wanted):
        cell = int(min(max((time - begin) * scale, 0.0), len(starts) - 2.0))
        low, left = starts[cell], starts[cell + 1] - starts[cell]
        while left > 8:
            half = left // 2
            low += half * (times[low + half - 1] < time)
            left -= half
        before = 0
        for spike in range(low, low + left):
            before += times[spike] < time
        places[one] = low + before
    return places


@njit(cache=True, nogil=True)
def count_lags(
    times: np.ndarray,
    units: np.ndarray,
    origins: np.ndarray,
    lows: np.ndarray,
    bin: float,
    out: np.ndarray,
) -> None:
    """Add to ``out`` (unit, lag) the spikes in the bins that follow each origin.

    ``lows`` holds the place of the first spike at or after each.
    """
    # Unsigned indices need no check for wrapping.
    flat, bins, scale = out.reshape(-1), np.uint64(out.shape[1]), 1 / bin
    end, one = np.uint64(len(times)), np.uint64(1)
    for event in range(len(origins)):
        origin, spike = origins[event], lows[event]
        while spike < end:
            lag = np.uint64(np.int64((times[spike] - origin) * scale))
            if lag >= bins:
                break
            flat[np.uint64(units[spike]) * bins + lag] += 1
            spike += one
