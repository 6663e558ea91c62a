"""Compiled loops over the spikes of a block of units."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def count(
    times: np.ndarray, offsets: np.ndarray, start: np.ndarray, stop: np.ndarray, out: np.ndarray
) -> None:
    """Add each unit's spikes in [start, stop) to ``out`` (unit, window). ``start`` is sorted."""
    windows = len(start)
    if not windows:
        return
    # Walking from window to window mispredicts a branch for each spike. So look up the first
    # window that can hold it, in cells of time finer than the windows.
    begin, end, cells = start[0], stop.max(), 2 * windows
    scale = cells / (end - begin)
    earliest, first = np.empty(cells + 1, np.uint32), 0
    for cell in range(cells + 1):
        while first < windows - 1 and (stop[first] - begin) * scale < cell:
            first += 1
        earliest[cell] = first
    following = np.append(start[1:], np.inf)
    one = np.uint64(1)  # unsigned indices need no check for wrapping
    for unit in range(len(offsets) - 1):
        row, own = out[unit], times[offsets[unit] : offsets[unit + 1]]
        for time in own[np.searchsorted(own, begin) : np.searchsorted(own, end)]:
            window = np.uint64(earliest[np.uint64((time - begin) * scale)])
            window += np.uint64(stop[window] <= time)
            row[window] += (start[window] <= time) & (time < stop[window])
            while following[window] <= time:
                window += one
                row[window] += time < stop[window]


@njit(cache=True, nogil=True)
def scan(times: np.ndarray) -> tuple[bool, int, float]:
    """Whether times are finite and sorted; how many repeat; and if so, the longest pause."""
    odd = len(times) and not (np.isfinite(times[0]) and np.isfinite(times[-1]))
    repeats, pause = 0, 0.0
    later = times[1:]
    for spike in range(len(later)):
        step = later[spike] - times[spike]
        if not 0 < step <= pause:
            if step > 0:
                pause = step
            elif step == 0:
                repeats += 1
            else:
                odd = True
    return not odd, repeats, pause


@njit(cache=True)  # too short to be worth handing the GIL over
def usual_interval(times: np.ndarray) -> float:
    """The median interval between distinct sorted times; NaN if there are too few to tell."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    return np.median(steps) if len(steps) >= 20 else np.nan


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


@njit(cache=True, nogil=True, error_model="numpy")
def discounted(count: float, burstiness: float) -> float:
    """The expected number of independent events behind a count.

    Under a negative binomial of the shape r = 1 / ``burstiness``, it is r (ψ(n + r) − ψ(r)): n
    for a Poisson unit, and near 1 for any burst of a very bursty one. ψ(x) ≈ log(x − ½) for x > 1.
    """
    if count <= 1 or burstiness < 1e-6:
        return count
    return 1 + np.log1p(burstiness * (count - 1) / (1 + burstiness / 2)) / burstiness


@njit(cache=True, nogil=True, error_model="numpy")
def expected_discounted(mean: float, burstiness: float) -> float:
    """The mean of ``discounted`` under that negative binomial."""
    return mean if burstiness < 1e-6 else np.log1p(burstiness * mean) / burstiness


@njit(cache=True, nogil=True, error_model="numpy")
def compare(
    counts: np.ndarray,
    rate: np.ndarray,
    cell: np.ndarray,
    seconds: np.ndarray,
    pattern: np.ndarray,
    gain: np.ndarray,
    coupling: np.ndarray,
    burstiness: np.ndarray,
    scale: np.ndarray,
    floor: np.float32,
    most: np.float32,
    in_sd: bool,
    observed: np.ndarray,
    expected: np.ndarray,
) -> None:
    """Fill ``observed`` and ``expected`` (window, column) in one pass, all in single precision."""
    one, least = np.float32(1), np.float32(0.1)
    exposure = np.empty(len(scale), np.float32)
    for window in range(len(counts)):
        if seconds.shape[1] == 1:
            exposure[:] = seconds[window, 0]
        else:
            for column in range(len(scale)):
                exposure[column] = seconds[window, pattern[column]]
        own, count, change = rate[cell[window]], counts[window], gain[window] - one
        seen, usual = observed[window], expected[window]
        for column in range(len(scale)):
            usual[column] = own[column] * exposure[column]
        for column in range(len(scale)):
            usual[column] *= max(one + change * coupling[column], least)
            seen[column] = count[column]
        for column in range(len(scale)):
            if burstiness[column]:
                usual[column] = expected_discounted(usual[column], burstiness[column])
                seen[column] = discounted(seen[column], burstiness[column])
        for column in range(len(scale)):
            usual[column] *= scale[column]
            sd = np.sqrt(usual[column] + floor * scale[column])
            value = min(seen[column] * scale[column], usual[column] + most * sd)
            seen[column] = (value - usual[column]) / sd if in_sd else value
