"""Minimise ``sum(x) - sum(log(A @ x))`` over ``x >= 0``, for a sparse, non-negative ``A``."""

import numpy as np
from numba import njit

MOST_STEPS = 200
MOST_SWEEPS = 300


@njit(cache=True, nogil=True, error_model="numpy")
def solve(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, size: int, tolerance: float
) -> tuple[np.ndarray, float]:
    """``x`` and its duality gap, which bounds how far the objective lies above its minimum.

    Each step is a multiplicative update, which restores ``sum(x) == rows``, and then a Newton
    step on the columns that are in use or should be. No row of the CSR matrix may be empty.
    """
    rows = len(indptr) - 1
    x, gap = np.full(size, rows / size), np.inf
    for step in range(MOST_STEPS):
        for _ in range(1 if step else 12):
            x *= _pull(indptr, columns, values, _product(indptr, columns, values, x), size)
        hazard = _product(indptr, columns, values, x)
        pull = _pull(indptr, columns, values, hazard, size)
        # 1 / (hazard * max(pull)) is feasible in the dual, and falls short by this much.
        gap = x.sum() - rows + rows * np.log(pull.max())
        if gap <= tolerance or step == MOST_STEPS - 1:
            break
        move = _newton(indptr, columns, values, hazard, pull, x)
        change = _product(indptr, columns, values, move) / hazard
        length = min(1.0, 0.9 / max(-change.min(), 1e-12))  # no hazard falls more than tenfold
        while length > 1e-8 and length * move.sum() > np.log1p(length * change).sum() + 1e-11:
            length /= 2
        x = np.maximum(x + length * move, 0)
    return x, max(gap, 0.0)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _newton(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray,
    hazard: np.ndarray, pull: np.ndarray, x: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """The step that minimises the quadratic model within the bounds, by coordinate descent."""
    size = len(x)
    hessian, move, slope = np.zeros((size, size)), np.zeros(size), 1 - pull
    free, scaled = np.empty(size, np.int64), np.empty(size)
    for row in range(len(hazard)):
        count = 0
        for entry in range(indptr[row], indptr[row + 1]):
            column = columns[entry]
            if x[column] > 0 or pull[column] > 1:
                free[count], scaled[count] = column, values[entry] / hazard[row]
                count += 1
        for one in range(count):
            for other in range(count):
                hessian[free[one], free[other]] += scaled[one] * scaled[other]
    largest = 0.0
    for _ in range(MOST_SWEEPS):
        gain = 0.0
        for column in range(size):
            curvature = hessian[column, column]
            if curvature > 0:
                shift = max(-slope[column] / curvature, -x[column] - move[column])
                if shift:
                    move[column] += shift
                    gain += curvature * shift**2
                    for other in range(size):
                        slope[other] += shift * hessian[column, other]
        largest = max(largest, gain)
        if gain <= 1e-8 * largest:
            break
    return move


@njit(cache=True, nogil=True, fastmath=True)
def _product(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, x: np.ndarray
) -> np.ndarray:
    out = np.zeros(len(indptr) - 1)
    for row in range(len(out)):
        for entry in range(indptr[row], indptr[row + 1]):
            out[row] += values[entry] * x[columns[entry]]
    return out


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _pull(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, hazard: np.ndarray, size: int
) -> np.ndarray:
    """Each column's sum of ``A / hazard``: at most 1 at the optimum, and 1 where ``x`` is used."""
    out = np.zeros(size)
    for row in range(len(hazard)):
        share = 1 / hazard[row]
        for entry in range(indptr[row], indptr[row + 1]):
            out[columns[entry]] += values[entry] * share
    return out
