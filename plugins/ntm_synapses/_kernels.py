"""Compiled loops over one pair: the exact Poisson fit, and how clumped its coincidences are."""

import numpy as np
from numba import njit

FLOOR = 0.02  # of twice the root of an expected count
STRETCH = 0.5  # seconds; coincidences further apart count as independent


@njit(cache=True, nogil=True)
def lags(source: np.ndarray, target: np.ndarray, step: float, weights: np.ndarray) -> tuple:
    """The pair's correlogram, and how much bursts raise the variance of its sum with ``weights``.

    That compares sums over stretches of time with what independent coincidences would give.
    """
    half = len(weights) // 2
    counts, reach = np.zeros(len(weights)), (half + 0.5) * step
    low, until = 0, -np.inf
    own = total = squares = products = spikes = spike_squares = 0.0
    for place in range(len(source) + 1):
        if place == len(source) or source[place] > until:
            total += own
            squares += own * own
            products += own * spikes
            spike_squares += spikes * spikes
            if place == len(source):
                break
            own, spikes, until = 0.0, 0.0, source[place] + STRETCH
        time = source[place]
        spikes += 1
        while low < len(target) and target[low] < time - reach:
            low += 1
        other = low
        while other < len(target) and target[other] < time + reach:
            lag = min(max(int((target[other] - time + reach) / step), 0), 2 * half)
            counts[lag] += 1
            own += weights[lag]
            other += 1
    mean = total / max(len(source), 1)  # a synapse adds to every stretch, which is no clumping
    clumped = squares - 2 * mean * products + mean * mean * spike_squares
    return counts, clumped / ((counts * weights * weights).sum() + 1e-12)


@njit(cache=True, nogil=True, fastmath=True)
def _apply(precision: np.ndarray, swept: np.ndarray, y: np.ndarray) -> np.ndarray:
    out = np.empty(len(y))
    for row in range(len(y)):
        total = 0.0
        for lag in range(len(y)):
            total += precision[row, lag] * y[lag]
        out[row] = total
    for column in range(len(swept)):
        total = 0.0
        for lag in range(len(y)):
            total += swept[column, lag] * y[lag]
        for lag in range(len(y)):
            out[lag] -= total * swept[column, lag]
    return out


@njit(cache=True, nogil=True, fastmath=True)
def _loss(counts: np.ndarray, mean: np.ndarray, root: np.ndarray, pull: np.ndarray) -> float:
    """Twice the negative log of likelihood and prior."""
    total = 0.0
    for lag in range(len(counts)):
        level = max(root[lag], FLOOR)
        total += root[lag] ** 2 / 2 + pull[lag] * (root[lag] - mean[lag])
        if counts[lag]:
            total -= 4 * counts[lag] * (np.log(level) + (root[lag] - level) / FLOOR)
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _fit(counts: np.ndarray, mean: np.ndarray, precision: np.ndarray, swept: np.ndarray) -> tuple:
    """Fisher scoring, whose weights are all 1 for a root link: the loss, root, pull, response."""
    response = 2 * np.sqrt(counts + 0.25)
    pull = _apply(precision, swept, response - mean)
    root = response - pull
    loss = _loss(counts, mean, root, pull)
    for _ in range(30):
        level = np.maximum(root, FLOOR)
        response = root / 2 + 2 * counts / level
        next_pull = _apply(precision, swept, response - mean)
        next_root = response - next_pull
        next_loss = _loss(counts, mean, next_root, next_pull)
        for _ in range(10):
            if next_loss <= loss + 1e-6:
                break
            next_root, next_pull = (root + next_root) / 2, (pull + next_pull) / 2
            next_loss = _loss(counts, mean, next_root, next_pull)
        gain = loss - next_loss
        loss, root, pull = next_loss, next_root, next_pull
        if gain < 0.01:
            break
    return loss, root, pull, response


@njit(cache=True, nogil=True)
def refit(
    counts: np.ndarray, mean: np.ndarray, precision: np.ndarray, columns: np.ndarray
) -> tuple:
    """Fit counts without the last of ``columns`` and with it; each has a coefficient of SD 1.

    Returns the likelihood ratio statistic; the fit and that column's part of it, as twice the
    root of a count; the pull of the counts on the fit; and their weights in the test.
    """
    swept = np.zeros(columns.shape)
    for column in range(len(columns)):
        own = _apply(precision, swept[:column], columns[column])
        norm = np.sqrt(1 + (own * columns[column]).sum())
        swept[column] = own / norm
    without, null, _, _ = _fit(counts, mean, precision, swept[:-1])
    loss, root, pull, response = _fit(counts, mean, precision, swept)
    effect = (swept[-1] * (response - mean)).sum() / norm * columns[-1]
    weights = swept[-1] / np.maximum(null, null.mean() / 4 + FLOOR)
    return max(without - loss, 0.0), root, effect, pull, weights
