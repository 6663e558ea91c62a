"""Loops over the spikes that precede given moments.

``times`` and ``units`` are all spikes in time order, and ``low`` and ``high`` the range of them
that each moment looks back on. ``shapes`` (bin, shape) is tabulated from ``first`` by ``width``.
"""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath=True)
def features(
    moments: np.ndarray, low: np.ndarray, high: np.ndarray, times: np.ndarray, units: np.ndarray,
    first: float, width: float, shapes: np.ndarray, column: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Add each spike's shapes to ``out`` (moment, column), at ``column[unit, shape]`` unless -1."""
    for row in range(len(moments)):
        for spike in range(low[row], high[row]):
            lag = min(int((moments[row] - times[spike] - first) / width), len(shapes) - 1)
            for shape in range(column.shape[1]):
                place = column[units[spike], shape]
                if place >= 0:
                    out[row, place] += shapes[lag, shape]


@njit(cache=True, nogil=True, fastmath=True)
def scores(
    moments: np.ndarray, low: np.ndarray, high: np.ndarray, times: np.ndarray, units: np.ndarray,
    first: float, width: float, shapes: np.ndarray,
    spiked: np.ndarray, odds: np.ndarray, effects: np.ndarray, wanted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """The score (unit, shape) and its covariance for each ``wanted`` source, were it no parent.

    ``odds`` are the fitted log odds that a moment is a spike, to which a source contributes its
    ``effects`` (unit, tested shape). Also gives the first and third moments of the tested shapes.
    """
    sources, tested = effects.shape
    size = shapes.shape[1]
    score, information = np.zeros((sources, size)), np.zeros((sources, size, size))
    powers, summed = np.zeros((sources, 2, tested)), np.zeros((sources, size))
    seen, present = np.full(sources, -1), np.empty(sources, np.int64)
    for row in range(len(moments)):
        count = 0
        for spike in range(low[row], high[row]):
            unit = units[spike]
            if not wanted[unit]:
                continue
            if seen[unit] != row:
                seen[unit], present[count] = row, unit
                count += 1
            lag = min(int((moments[row] - times[spike] - first) / width), len(shapes) - 1)
            for shape in range(size):
                summed[unit, shape] += shapes[lag, shape]
        fitted = 1 / (1 + np.exp(min(-odds[row], 50.0)))
        for place in range(count):
            source, own = present[place], 0.0
            for shape in range(tested):
                own += effects[source, shape] * summed[source, shape]
            chance = 1 / (1 + np.exp(min(own - odds[row], 50.0))) if own else fitted
            variance = chance * (1 - chance)
            for shape in range(size):
                value = summed[source, shape]
                score[source, shape] += (spiked[row] - chance) * value
                for other in range(size):
                    information[source, shape, other] += variance * value * summed[source, other]
            for shape in range(tested):
                powers[source, 0, shape] += variance * summed[source, shape]
                powers[source, 1, shape] += variance * summed[source, shape] ** 3
            for shape in range(size):
                summed[source, shape] = 0
    return score, information, powers


@njit(cache=True, nogil=True)
def traces(train: np.ndarray, memory: float) -> np.ndarray:
    """At each spike, the spikes so far, each faded by its age over ``memory``."""
    trace = np.ones(len(train))
    for spike in range(1, len(train)):
        trace[spike] += trace[spike - 1] * np.exp((train[spike - 1] - train[spike]) / memory)
    return trace
