"""How source weights follow from a design: ridge regression, and the noise that it leaves."""

from typing import NamedTuple

import numpy as np

RIDGES = 10.0 ** np.arange(-6, 2.1, 0.5)  # relative to the design's largest variance


class Encoding(NamedTuple):
    slope: np.ndarray  # (feature, component)
    intercept: np.ndarray  # (component,)
    error: np.ndarray  # (row, component), of each row's prediction from the others


def regress(design: np.ndarray, weights: np.ndarray, trends: np.ndarray | None = None) -> Encoding:
    """Takes the ridge of least leave-one-out error.

    The orthonormal columns of ``trends`` are fitted freely, in place of the intercept.
    """
    free = np.full((len(design), 1), len(design) ** -0.5) if trends is None else trends
    centred, target = (part - free @ (free.T @ part) for part in (design, weights))
    size, turn = np.linalg.eigh(centred.T @ centred)
    size, scores = size.clip(0), centred @ turn
    overlap, squares, own = scores.T @ target, scores**2, (free**2).sum(1)

    def errors(ridge: float) -> np.ndarray:
        inverse = 1 / (size + ridge)
        left = target - scores @ (inverse[:, None] * overlap)
        return left / (1 - own - squares @ inverse).clip(1e-6)[:, None]

    ridge = min(RIDGES * (size.max() or 1), key=lambda ridge: (errors(ridge) ** 2).sum())
    slope = turn @ (overlap / (size + ridge)[:, None])
    return Encoding(slope, weights.mean(0) - design.mean(0) @ slope, errors(ridge))


def whitening(noise: np.ndarray) -> np.ndarray:
    """A matrix that gives these rows unit covariance, by Ledoit and Wolf's estimate of it."""
    from sklearn.covariance import ledoit_wolf

    size, turn = np.linalg.eigh(ledoit_wolf(noise, assume_centered=True)[0])
    return turn / np.sqrt(size.clip(1e-6 * size.max() + 1e-12))
