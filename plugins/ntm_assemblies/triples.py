"""Weak groups that are seldom on show more in the products of three cells than of two."""

import numpy as np
from scipy.special import expit, logit

ROUNDS, DAMPING = 25, 0.5
# The weight of triples beside pairs; recovery of weak groups is flat from 0.25 to 0.4.
CUBIC = 0.3
USUAL_SHARE, USUAL_Z = 0.06, 3.0  # towards which the prior of a group's members is drawn


def sharpen(residuals: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Better ``loadings`` (group, signal), from ``residuals`` (window, signal) in SD.

    Each round regresses every signal on g = a + CUBIC (a² - Σ w² x²), where a = Σ w x over the
    group's *other* signals, and shrinks the z under a spike-and-slab prior. This is approximate
    message passing: Onsager's term takes out what a signal hears back of itself.
    """
    windows, squares = len(residuals), np.square(residuals)
    second, third = squares.sum(0), np.einsum("ws,ws->s", squares, residuals)
    weights, echo = _unit(loadings), 0.0
    share, typical = np.full((2, len(weights), 1), [[[USUAL_SHARE]], [[USUAL_Z]]])
    for _ in range(ROUNDS):
        linear = weights @ residuals.T
        course = linear + CUBIC * (np.square(linear) - np.square(weights) @ squares.T)
        course -= course.mean(1, keepdims=True)
        own = weights * (second + 2 * CUBIC * (linear @ squares - weights * third))
        noise = np.linalg.norm(course, axis=1, keepdims=True) + 1e-9
        z = (course @ residuals - own) / noise - echo
        z -= 0.7 * np.median(z, 1, keepdims=True)  # what is left of the gain
        overlaps = weights @ weights.T * ~np.eye(len(weights), dtype=bool)
        z -= overlaps * (z * weights).sum(1) @ weights

        prior = 4 / np.square(typical)  # the slab's SD is half its mean
        variance = 1 / (1 + prior)
        slab = (z + typical * prior) * variance
        odds = logit(share) + (np.log(variance * prior) + np.square(slab) / variance - 4) / 2
        chance = expit(odds) * (slab > 0)
        mean = chance * slab
        length = np.linalg.norm(mean, axis=1, keepdims=True) + 1e-9
        doubt = (chance * (np.square(slab) + variance) - np.square(mean)).sum(1, keepdims=True)
        echo = doubt / length * windows / np.square(noise) * weights
        weights = _unit((1 - DAMPING) * mean / length + DAMPING * weights)
        share = (0.8 * chance.mean(1, keepdims=True) + 0.2 * USUAL_SHARE).clip(max=0.3)
        typical = (mean.sum(1, keepdims=True) + 3 * USUAL_Z) / (chance.sum(1, keepdims=True) + 3)
    return np.where(weights > 0.01 * weights.max(1, keepdims=True), weights, 0).astype(float)


def _unit(rows: np.ndarray) -> np.ndarray:
    return (rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30)).astype(np.float32)
