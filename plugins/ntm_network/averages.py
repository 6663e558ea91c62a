"""Trajectories averaged by condition, kept as sums over folds of trials."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

FOLDS = 10
FEWEST_STEPS = 3
UNITS = 128  # in a block of activity


@dataclass(frozen=True)
class Averages:
    sums: np.ndarray  # (fold, condition, step, unit)
    trials: np.ndarray  # (fold, condition, step) in each sum; 0 past a condition's end
    conditions: np.ndarray  # their names
    notes: tuple[str, ...] = ()

    @property
    def seen(self) -> np.ndarray:
        """(condition, step): True up to each condition's end."""
        return self.trials.sum(0) > 0

    @cached_property
    def total(self) -> np.ndarray:
        return self.sums.sum(0, dtype=np.float64)

    def rates(self, smooth: float) -> np.ndarray:
        """(condition, step, unit), smoothed with an SD in steps; 0 past a condition's end."""
        return smoothed(self.total / self.trials.sum(0).clip(1)[..., None], self.seen, smooth)


def smoothed(values: np.ndarray, seen: np.ndarray, width: float) -> np.ndarray:
    """A straight line through each step's neighbours, under Gaussian weights.

    Inside a trial that is plain Gaussian smoothing, and at its ends it flattens no slope.
    """
    if width < 0.25:
        return values
    result, lengths = np.zeros_like(values), seen.sum(1)
    for length in np.unique(lengths):
        lag = np.arange(length) - np.arange(length)[:, None]
        near = np.exp(-0.5 * (lag / width) ** 2)
        first, second = ((near * lag**power).sum(1, keepdims=True) for power in (1, 2))
        weights = near * (second - lag * first)
        weights /= weights.sum(1, keepdims=True)
        own = lengths == length
        result[own, :length] = weights.astype(values.dtype) @ values[own, :length]
    return result


def leading(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The truncated singular value decomposition."""
    if min(matrix.shape) > 4 * count:
        from sklearn.utils.extmath import randomized_svd

        return randomized_svd(matrix, count, n_iter=7, random_state=0)
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left[:, :count], values[:count], right[:count]
