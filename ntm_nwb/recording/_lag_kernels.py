"""Compiled loops over the spikes of all units, in time order."""

from typing import Any

import numpy as np
from numba import njit, void
from numba.core import cgutils
from numba.extending import intrinsic

BATCH = 64  # spikes whose bins are worked out at once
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


def _prefetch_call(typing: Any, array: Any, place: Any) -> tuple:
    """Ask the processor for the memory at ``array[place]``. A place past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # to read, to keep, and as data
        kind = cgutils.ir.FunctionType(cgutils.ir.VoidType(), [address.type, *[flags[0].type] * 3])
        call = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(call, [address, *flags])

    return void(array, place), emit


_prefetch: Any = intrinsic(_prefetch_call)


@njit(cache=True, nogil=True)
def count_lags(
    times: np.ndarray,
    units: np.ndarray,
    origins: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    bin: float,
    out: np.ndarray,
) -> None:
    """Add to ``out`` (unit, lag) the spikes in the bins that follow each origin.

    The first spike at or after an origin lies between its ``lows`` and ``highs``.
    """
    # Unsigned indices need no check for wrapping.
    flat, bins, scale = out.reshape(-1), np.uint32(out.shape[1]), 1 / bin
    places, ahead = np.empty(BATCH, np.uint32), 0
    for event, origin in enumerate(origins):
        # Events lie far apart in the vector, and waiting for memory would double the time.
        coming = lows[min(event + 2, len(lows) - 1)]
        for step in range(0, min(ahead, 4 * BATCH), 8):
            _prefetch(times, coming + step)
        for step in range(0, min(ahead, 4 * BATCH), 32):
            _prefetch(units, coming + step)
        low = lows[event]
        if highs[event] - low > CROWDED:
            low += np.searchsorted(times[low : highs[event]], origin)
        while low < len(times) and times[low] < origin:
            low += 1
        inside = BATCH
        while inside == BATCH:
            own_times, own_units, inside = times[low : low + BATCH], units[low : low + BATCH], 0
            for spike in range(len(own_times)):  # without a branch, so that it runs in vectors
                lag = np.uint32(np.int32(min((own_times[spike] - origin) * scale, 1e9)))
                places[spike] = np.uint32(own_units[spike]) * bins + lag
                inside += 1 if lag < bins else 0
            for spike in range(inside):
                flat[places[spike]] += 1
            low += BATCH
        ahead = low - lows[event]
