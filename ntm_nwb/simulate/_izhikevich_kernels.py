"""Euler steps of a network of Izhikevich cells. Time is in milliseconds, potentials in mV."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def advance(
    state: np.ndarray,
    cells: np.ndarray,
    weight: np.ndarray,
    current: np.ndarray,
    step: float,
    peak: float,
) -> np.ndarray:
    """Move ``state`` (v and u, cell) through ``current`` (step, cell); returns who fired when.

    ``cells`` holds a, b, c and d. A spike moves its targets' potentials before the next step.
    """
    v, u = state[0], state[1]
    a, b, c, d = cells[0], cells[1], cells[2], cells[3]
    fired = np.zeros(current.shape, np.bool_)
    for now in range(len(current)):
        spikes = 0
        for cell in range(len(v)):
            rise = 0.04 * v[cell] ** 2 + 5 * v[cell] + 140 - u[cell] + current[now, cell]
            u[cell] += step * a[cell] * (b[cell] * v[cell] - u[cell])
            v[cell] += step * rise
            spikes += v[cell] >= peak
        if not spikes:
            continue
        for cell in range(len(v)):
            if v[cell] >= peak:
                fired[now, cell] = True
                v[cell] = c[cell]
                u[cell] += d[cell]
        for cell in range(len(v)):
            if fired[now, cell]:
                for target in range(len(v)):
                    v[target] += weight[cell, target]
    return fired
