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


def wald(
    found: np.ndarray, covariance: np.ndarray, slot: np.ndarray, count: np.ndarray
) -> np.ndarray:
    """Each parent's z, for all its coefficients at once; infinite for other sources."""
    z = np.full(len(count), np.inf)
    for parent in np.flatnonzero(count):
        own = slice(slot[parent], slot[parent] + count[parent])
        squared = found[own] @ np.linalg.solve(covariance[own, own], found[own])
        z[parent] = np.sqrt(squared) * np.sign(found[own].max())
    return z
