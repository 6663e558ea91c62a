"""Variational empirical Bayes for the loadings of one group."""

import numpy as np
from numba import njit

SPREAD = 0.5  # SD of the members' loadings over their mean; 0.5 to 0.7 do equally well
NEGLIGIBLE = -5.0  # log odds of being a member, below which a loading is left at 0
FAILED = -1e9


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def fit_group(
    score: np.ndarray, precision: np.ndarray, windows: float, start: np.ndarray, sweeps: int
) -> tuple[np.ndarray, float]:
    """Posterior mean loadings, and the evidence lower bound against no group.

    Each covariance is normal around w[i] w[j]. A loading is 0, or with the chance ``share``
    normal around ``typical`` (spike and slab). Coordinate ascent updates each loading's
    mean-field posterior; between sweeps, the prior and the common size are fitted.
    """
    size = len(start)
    mean, square = np.zeros(size), np.zeros(size)
    # The log likelihood of w[i], given the others, is w[i] slope[i] - w[i]² curvature[i] / 2.
    slope, curvature = np.zeros(size, np.float32), np.zeros(size, np.float32)

    def move(i: int, first: float, second: float) -> None:
        step, more = np.float32(first - mean[i]), np.float32(second - square[i])
        if step:
            for j in range(size):
                slope[j] += score[i, j] * step
                curvature[j] += precision[i, j] * more
            mean[i], square[i] = first, second

    total = squares = 1e-30
    for i in range(size):
        move(i, start[i], start[i] ** 2)
        total, squares = total + mean[i], squares + square[i]
    members, divergence, bound = total**2 / squares, 0.0, FAILED
    for sweep in range(sweeps + 1):
        linear = quadratic = 0.0
        for i in range(size):
            linear += mean[i] * slope[i] / 2
            quadratic += square[i] * curvature[i] / 2
        if linear <= 0 or quadratic <= 0 or members < 1e-3:
            return np.zeros(size), FAILED
        growth = np.sqrt(linear / quadratic)
        for i in range(size):
            mean[i], square[i] = mean[i] * growth, square[i] * growth**2
            slope[i], curvature[i] = slope[i] * growth, curvature[i] * growth**2
        # Among few windows a variance is far from normal: this is its own likelihood ratio.
        excess = linear / np.sqrt(quadratic * windows / 2)
        before, bound = bound, windows / 2 * (excess - np.log1p(excess)) - divergence
        if sweep == sweeps or (sweep > 1 and abs(bound - before) < 0.02 + 1e-4 * abs(bound)):
            break
        typical, share = growth * total / members, min(max(members, 2.0) / size, 0.9)
        prior = 1 / (SPREAD * typical) ** 2
        prior_odds = np.log(share / (1 - share)) - prior * typical**2 / 2
        total, members, divergence = 0.0, 0.0, -size * np.log1p(-share)
        for i in range(size):
            variance = 1 / (max(curvature[i], 0.0) + prior)
            slab = (slope[i] + typical * prior) * variance
            odds = prior_odds + slab**2 / variance / 2
            first = second = 0.0
            if slab > 0 and odds > NEGLIGIBLE:
                odds += np.log(variance * prior) / 2
                evidence = max(odds, 0.0) + np.log1p(np.exp(-abs(odds)))
                chance = np.exp(odds - evidence) * (odds > NEGLIGIBLE)
                first, second = chance * slab, chance * (slab**2 + variance)
                divergence += first * slope[i] - second * curvature[i] / 2 - evidence
                total, members = total + first, members + chance
            move(i, first, second)
    return mean, bound
