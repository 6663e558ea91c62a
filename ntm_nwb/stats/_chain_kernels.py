"""The forward-backward recursion of a chain whose transitions are sparse plus rank one."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def forward_backward(
    likelihood: np.ndarray,
    joined: np.ndarray,
    prior: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    move: np.ndarray,
    leave: np.ndarray,
    land: np.ndarray,
) -> np.ndarray:
    """Posteriors (window, cell). ``joined`` says whether a window follows on the one before."""
    windows, cells = likelihood.shape
    posterior = np.empty((windows, cells))
    for window in range(windows):
        now = posterior[window]
        if window and joined[window]:
            before = posterior[window - 1]
            now[:] = land * (before * leave).sum()
            for k in range(len(move)):
                now[target[k]] += before[source[k]] * move[k]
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
        for k in range(len(move)):
            later[source[k]] += move[k] * ahead[target[k]]
        now = posterior[window]
        now *= later
        now /= now.sum()
    return posterior
