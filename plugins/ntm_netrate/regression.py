"""Logistic regression with an offset, and the z of its coefficients."""

import numpy as np
from scipy.special import expit

RIDGE = 0.1


def logistic(
    design: np.ndarray, spiked: np.ndarray, offset: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Coefficients, log odds and Hessian of a ridge regression, by damped Newton steps."""

    def loss(found: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ found.astype(np.float32) + offset
        misfit = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds))) - spiked * odds
        return misfit.sum(dtype=float) + RIDGE * found @ found / 2, odds

    found, (value, odds) = start, loss(start)
    for _ in range(30):
        chance = expit(odds)
        weighted = design * np.sqrt(chance * (1 - chance))[:, None]
        hessian = weighted.T @ weighted + RIDGE * np.eye(len(found))
        gradient = (spiked - chance) @ design - RIDGE * found
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 0.05:
            break
        while (tried := loss(found + step))[0] > value and np.abs(step).max() > 1e-6:
            step /= 2
        found, (value, odds) = found + step, tried
    return found, odds, hessian


def wald(found: np.ndarray, hessian: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The z of each row of ``columns``, and the share of it that is left with the others free.

    -1 is no column. A row without any has an infinite z, and keeps all of it.
    """
    used = columns >= 0
    effect, both = np.where(used, found[columns], 0), used[:, :, None] & used[:, None]
    block = columns[:, :, None], columns[:, None]
    covariance = np.where(both, np.linalg.inv(hessian)[block], np.eye(used.shape[1]))
    free = np.vecdot(effect, np.linalg.solve(covariance, effect[..., None])[..., 0])
    held = np.einsum("si,sij,sj->s", effect, hessian[block], effect)
    z = np.sqrt((free - used.sum(1) + 1).clip(0)) * np.where((effect > 0).any(1), 1, -1)
    distinct, fitted = np.sqrt(free / held.clip(1e-12)), used.any(1)
    return np.array([np.where(fitted, z, np.inf), np.where(fitted, distinct, 1)])
