"""Minimise ``sum(x) - sum(log(x @ A))`` over ``x >= 0``, for a non-negative ``A``.

``A`` (rate, infection) is dense and in single precision, so that its loops are vectorised. The
gradient is summed in double precision, and a rough Hessian costs no accuracy.
"""

import numpy as np
from numba import njit

MOST_STEPS = 300
WARM_UP = 3  # multiplicative updates before the first Newton step
PROMISING = 0.9  # the pull from which a rate takes part in a Newton step
DAMPING = 1e-6  # of the Hessian's diagonal; lets sources be twins
NEGLIGIBLE = 1e-12  # of an infection's largest entry; smaller ones would underflow, which is slow
BLOCK = 256  # infections whose part of the Hessian is made in the cache


@njit(cache=True, nogil=True, error_model="numpy")
def assemble(
    infection: np.ndarray, source: np.ndarray, hazard: np.ndarray, exposure: np.ndarray
) -> np.ndarray:
    """``A``, from ``hazard`` (spike, part) and ``exposure`` (source, part).

    Dividing by the exposure makes ``x`` a number of infections, whatever the clock. Scaling an
    infection's entries does not move the optimum. Those that nothing can explain are left out.
    """
    parts, scale = hazard.shape[1], np.where(exposure > 0, 1 / exposure, 0.0)
    largest = np.zeros(infection.max() + 1)
    for spike, one in enumerate(infection):
        for part in range(parts):
            largest[one] = max(largest[one], hazard[spike, part] * scale[source[spike], part])
    place, shrink = np.cumsum(largest > 0), 1 / largest
    matrix = np.zeros((exposure.size, place[-1]), np.float32)
    for spike, one in enumerate(infection):
        for part in range(parts):
            value = hazard[spike, part] * scale[source[spike], part] * shrink[one]
            if value > NEGLIGIBLE:
                matrix[source[spike] * parts + part, place[one] - 1] += value
    return matrix


@njit(cache=True, nogil=True, error_model="numpy")
def solve(matrix: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
    """``x`` and its duality gap, which bounds how far the objective lies above its minimum.

    Many rates are 0 at the optimum, so Newton steps involve only the promising ones.
    """
    size, infections = matrix.shape
    x, goal, gap, length = np.ones(size), np.zeros(size), np.inf, 1.0
    hazard = _product(matrix, x)
    for step in range(MOST_STEPS):
        stuck = length < 0.1
        for _ in range(int(stuck) if step else WARM_UP):
            x *= _pull(matrix, 1 / hazard)
            hazard = _product(matrix, x)
        inverse = 1 / hazard
        pull = _pull(matrix, inverse)
        # Scaled down to a largest pull of 1, the inverse hazard is feasible in the dual.
        gap = x.sum() - infections + infections * np.log(pull.max())
        if gap <= tolerance or step == MOST_STEPS - 1:
            break
        used = np.flatnonzero((goal > 0) | (pull > (0 if stuck else PROMISING)))
        hessian = _hessian(matrix, inverse.astype(np.float32), used)
        # The exact Hessian times x is the pull. Rates that sit out are on their way to 0.
        idle = x.copy()
        idle[used] = 0
        linear = pull[used] - 1 + hessian @ x[used]
        if idle.any():
            linear += _pull(matrix, _product(matrix, idle) * inverse * inverse)[used]
        goal[used] = _quadratic(hessian, linear, goal[used])
        change, growth = _product(matrix, goal) * inverse - 1, goal.sum() - x.sum()
        length = min(1.0, 0.95 / max(-change.min(), 1e-12))  # keeps every hazard well above 0
        while length > 1e-8 and length * growth > _log_sum(change, length) + 1e-10:
            length /= 2
        x = (1 - length) * x + length * goal
        hazard *= 1 + length * change
    return x, max(gap, 0.0)


@njit(cache=True, nogil=True, error_model="numpy")
def _quadratic(hessian: np.ndarray, linear: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The ``y >= 0`` that minimises ``y @ hessian @ y / 2 - linear @ y``, by active sets."""
    free = y > 0
    for _ in range(3 * len(y) + 3):
        used = np.flatnonzero(free)
        best = np.linalg.solve(hessian[used][:, used], linear[used]) if len(used) else np.empty(0)
        share, blocked = 1.0, -1
        for place, column in enumerate(used):
            if best[place] <= 0 and y[column] <= share * (y[column] - best[place]):
                share, blocked = y[column] / max(y[column] - best[place], 1e-300), int(column)
        y[used] = np.maximum(y[used] + share * (best - y[used]), 0.0)
        if blocked >= 0:
            y[blocked], free[blocked] = 0.0, False
            continue
        slope = np.where(free, 0.0, linear - hessian @ y)
        if slope.max() < 1e-11:
            break
        free[slope.argmax()] = True
    return y


@njit(cache=True, nogil=True, fastmath=True)
def _hessian(matrix: np.ndarray, inverse: np.ndarray, used: np.ndarray) -> np.ndarray:
    total, block = np.zeros((len(used), len(used))), np.empty((len(used), BLOCK), np.float32)
    for first in range(0, len(inverse), BLOCK):
        weights = inverse[first : first + BLOCK]
        for place, rate in enumerate(used):
            values = matrix[rate, first : first + BLOCK]
            for one in range(len(weights)):
                block[place, one] = values[one] * weights[one]
            for other in range(place + 1):  # for so few rates, three times faster than BLAS
                dot = np.float32(0)
                for one in range(len(weights)):
                    dot += block[place, one] * block[other, one]
                total[place, other] += dot
    return total + total.T - (1 - DAMPING) * np.diag(np.diag(total))


@njit(cache=True, nogil=True, fastmath=True)
def _pull(matrix: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """``A @ inverse``. At the optimum it is at most 1, and 1 for a rate that is in use."""
    out = np.empty(len(matrix))
    for rate in range(len(matrix)):
        total = 0.0
        for one in range(len(inverse)):
            total += matrix[rate, one] * inverse[one]
        out[rate] = total
    return out


@njit(cache=True, nogil=True, fastmath=True)
def _product(matrix: np.ndarray, x: np.ndarray) -> np.ndarray:
    out = np.zeros(matrix.shape[1])
    for rate in np.flatnonzero(x):
        factor = x[rate]
        for one in range(len(out)):
            out[one] += matrix[rate, one] * factor
    return out


@njit(cache=True, nogil=True)
def _log_sum(change: np.ndarray, length: float) -> float:
    """``sum(log(1 + length * change))``, with one logarithm for a run of factors."""
    total, product = 0.0, 1.0
    for value in change:
        product *= 1 + length * value
        if not 1e-100 < product < 1e100:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)
