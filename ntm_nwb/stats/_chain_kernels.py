"""The forward-backward recursion of a chain whose transitions are banded plus rank one."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def forward_backward(
    likelihood: np.ndarray,
    joined: np.ndarray,
    prior: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    move: np.ndarray,
    leave: np.ndarray,
    land: np.ndarray,
) -> np.ndarray:
    """Posteriors (window, cell). ``joined`` says whether a window follows on the one before.

    Each row of ``move`` is 0 outside the columns from ``first`` up to ``last``.
    """
    windows, cells = likelihood.shape
    posterior = np.empty((windows, cells))
    for window in range(windows):
        now = posterior[window]
        if window and joined[window]:
            before = posterior[window - 1]
            now[:] = land * (before * leave).sum()
            for cell in range(cells):
                band, into = move[cell, first[cell] : last[cell]], now[first[cell] : last[cell]]
                mass = before[cell]
                for k in range(len(band)):
                    into[k] += mass * band[k]
        else:
            now[:] = prior
        now *= likelihood[window]
        now /= now.sum()
    later = np.ones(cells)
    for window in range(windows - 2, -1, -1):
        if not joined[window + 1]:
            later[:] = 1
            continue
        ahead = later * likelihood[window + 1]
        ahead /= ahead.sum()
        later[:] = leave * (ahead * land).sum()
        for cell in range(cells):
            band, onto = move[cell, first[cell] : last[cell]], ahead[first[cell] : last[cell]]
            total = 0.0
            for k in range(len(band)):
                total += band[k] * onto[k]
            later[cell] += total
        now = posterior[window]
        now *= later
        now /= now.sum()
    return posterior
