"""Near coincidences between two blocks of units."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def coincidences(
    times: np.ndarray,
    units: np.ndarray,
    other_times: np.ndarray,
    other_units: np.ndarray,
    near: float,
    wide: float,
    out: np.ndarray,
) -> None:
    """Add to ``out`` (unit, other unit, 2) the pairs of spikes within ``near``, and those beyond
    that but within ``wide``. Both sets of times are sorted."""
    first = 0
    for spike in range(len(times)):
        time = times[spike]
        while first < len(other_times) and other_times[first] < time - wide:
            first += 1
        for other in range(first, len(other_times)):
            lag = other_times[other] - time
            if lag > wide:
                break
            out[units[spike], other_units[other], int(abs(lag) > near)] += 1
