"""Minimise ``sum(x) - sum(log(A @ x))`` over ``x >= 0``, for a sparse, non-negative ``A``.

``A`` is held by column as (starts, rows, values). Unsigned indices need no check for wrapping.
"""

import numpy as np
from numba import njit

Matrix = tuple[np.ndarray, np.ndarray, np.ndarray]
MOST_STEPS = 300
WARM_UP = 3  # multiplicative updates before the first Newton step
PROMISING = 0.9  # the pull from which a column takes part in a Newton step
DAMPING = 1e-10  # of the Hessian's diagonal; lets columns be twins


@njit(cache=True, nogil=True, error_model="numpy")
def assemble(
    infection: np.ndarray, source: np.ndarray, hazard: np.ndarray, exposure: np.ndarray
) -> tuple[Matrix, int]:
    """``A`` and its rows, from ``hazard`` (spike, part) and ``exposure`` (source, part).

    Dividing by the exposure makes ``x`` a number of infections, whatever the clock. Infections
    that nothing can explain get no row.
    """
    parts, flat = hazard.shape[1], exposure.ravel()
    starts, row = np.zeros(len(flat) + 1, np.int64), np.zeros(infection.max() + 1, np.int64)
    for spike in range(len(source)):
        for part in range(parts):
            if hazard[spike, part] > 0 and exposure[source[spike], part] > 0:
                starts[source[spike] * parts + part + 1] += 1
                row[infection[spike]] = 1
    starts, row = np.cumsum(starts), np.cumsum(row)
    rows, values, free = np.empty(starts[-1], np.uint32), np.empty(starts[-1]), starts.copy()
    for spike in range(len(source)):
        for part in range(parts):
            column = source[spike] * parts + part
            if hazard[spike, part] > 0 and flat[column] > 0:
                rows[free[column]] = row[infection[spike]] - 1
                values[free[column]] = hazard[spike, part] / flat[column]
                free[column] += 1
    return (starts.astype(np.uint32), rows, values), row[-1]


@njit(cache=True, nogil=True, error_model="numpy")
def solve(matrix: Matrix, rows: int, tolerance: float) -> tuple[np.ndarray, float]:
    """``x`` and its duality gap, which bounds how far the objective lies above its minimum.

    Few columns are in use at the optimum, so Newton steps involve only the promising ones.
    """
    size = len(matrix[0]) - 1
    x, goal, gap, length = np.ones(size), np.zeros(size), np.inf, 1.0
    hazard = _product(matrix, x, rows)
    for step in range(MOST_STEPS):
        stuck = length < 0.1
        for _ in range(int(stuck) if step else WARM_UP):
            x *= _pull(matrix, 1 / hazard)
            hazard = _product(matrix, x, rows)
        inverse = 1 / hazard
        pull = _pull(matrix, inverse)
        # Scaled down to a largest pull of 1, the inverse hazard is feasible in the dual.
        gap = x.sum() - rows + rows * np.log(pull.max())
        if gap <= tolerance or step == MOST_STEPS - 1:
            break
        used = np.flatnonzero((goal > 0) | (pull > (0 if stuck else PROMISING)))
        hessian = _hessian(matrix, inverse * inverse, used)
        goal[used] = _quadratic(hessian, 2 * pull[used] - 1, goal[used])
        change, growth = _product(matrix, goal, rows) * inverse - 1, goal.sum() - x.sum()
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
def _hessian(matrix: Matrix, weight: np.ndarray, used: np.ndarray) -> np.ndarray:
    starts, rows, values = matrix
    out, dense = np.empty((len(used), len(used))), np.zeros(len(weight))
    for one, column in enumerate(used):
        for entry in range(starts[column], starts[column + 1]):
            dense[rows[entry]] += values[entry] * weight[rows[entry]]
        for other in range(one + 1):
            out[one, other] = out[other, one] = _dot(matrix, used[other], dense)
        out[one, one] *= 1 + DAMPING
        dense[:] = 0
    return out


@njit(cache=True, nogil=True, fastmath=True)
def _dot(matrix: Matrix, column: int, vector: np.ndarray) -> float:
    starts, rows, values = matrix
    total = 0.0
    for entry in range(starts[column], starts[column + 1]):
        total += values[entry] * vector[rows[entry]]
    return total


@njit(cache=True, nogil=True)
def _pull(matrix: Matrix, inverse: np.ndarray) -> np.ndarray:
    """Each column's sum of ``A / hazard``: at most 1 at the optimum, and 1 where it is in use."""
    return np.array([_dot(matrix, column, inverse) for column in range(len(matrix[0]) - 1)])


@njit(cache=True, nogil=True, fastmath=True)
def _product(matrix: Matrix, x: np.ndarray, count: int) -> np.ndarray:
    starts, rows, values = matrix
    out = np.zeros(count)
    for column in np.flatnonzero(x):
        for entry in range(starts[column], starts[column + 1]):
            out[rows[entry]] += values[entry] * x[column]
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
