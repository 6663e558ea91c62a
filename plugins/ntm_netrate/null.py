"""Tell an edge from shared input, by what the recording's unconnected pairs look like.

Shared input makes a target's hazard a smooth function of the delay from any source's spike, and
does not stop at the horizon. How large such curves are, and of what shape, is learned from all
pairs, so that a recording without shared input loses no power to the precaution.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, xlogy

from ntm_netrate.hazard import Scored, Scores
from ntm_netrate.lags import Lags

SCALES = np.array([2.0, 16.0, 128.0, 1024.0])  # of one pair's variance over the usual one
RELUCTANCE = 2.0  # log odds against each next scale
FLOOR = 0.03  # SD of the slow curve that any pair may have, as a share of the hazard
CLEAR = 3.0  # z from which a pair is left out of the null
QUIET = 0.6  # the share of pairs that stays in it whatever their z
ROUNDS = 4
LEAST_PAIRS, MOST_PAIRS = 20, 4_000
VIEW = 0.05  # the least information about a smooth shape, over the most
LOOKS = 2.5  # the three tested shapes overlap, so the best of them is as good as this many tries


class Null(NamedTuple):
    """``curves`` (smooth shape, part) is a root of their covariance; the rest corrects z."""

    curves: np.ndarray
    centre: np.ndarray | float = 0.0
    spread: np.ndarray | float = 1.0


def log_p(scored: Scored, null: Null) -> np.ndarray:
    """For each source of one target; NaN where untested."""
    found = np.where(scored.tested, 0.0, np.nan)
    if scored.scores is not None:
        z = ((_guarded(scored.scores, null.curves) - null.centre) / null.spread).max(1)
        # Bonferroni in the tail, and a curve that still ranks the pairs elsewhere.
        found[scored.sources] = log_ndtr(-z) - np.log(1 / LOOKS + (1 - 1 / LOOKS) * ndtr(-z))
    return found.clip(max=0)


def null_sample(scored: Scored, targets: int) -> Scores | None:
    """One target's share of the pairs that the null is learned from."""
    return scored.scores and scored.scores.take(slice(min(scored.drawn, MOST_PAIRS // targets)))


def learn_null(samples: list[Scores | None], lags: Lags) -> Null:
    """Alternate between describing the pairs without a clear edge and finding them."""
    slow = FLOOR**2 * lags.smooth.T @ (lags.covariance(2) + lags.covariance(0.75)) @ lags.smooth / 2
    tested, curves = lags.tested.shape[1], _root(slow)
    if sum(len(one.score) for one in samples if one) < LEAST_PAIRS:
        return Null(curves)
    pairs = Scores(*map(np.concatenate, zip(*filter(None, samples), strict=True)))
    information = pairs.information[:, tested:, tested:] + 1e-3 * np.eye(len(slow))
    white = np.einsum("pij,pj->pi", _power(information, -0.5), pairs.score[:, tested:])
    white, seen, z = white.clip(-8, 8), _in_view(pairs), _guarded(pairs, curves)
    for _ in range(ROUNDS if seen.sum() >= LEAST_PAIRS else 0):
        quiet = np.flatnonzero(seen)[_quiet(z[seen])]
        variance, shapes = np.linalg.eigh(white[quiet].T @ white[quiet] / len(quiet))
        # Sampling noise alone spreads the eigenvalues up to this bound (Marchenko and Pastur).
        bound = (1 + np.sqrt(len(variance) / len(quiet))) ** 2
        excess = np.sqrt(np.where(variance > bound, variance - 1, 0))
        shared = _power(information[quiet].mean(0), -0.5) @ (shapes * excess)
        curves = _root(slow + shared @ shared.T)
        z = _guarded(pairs, curves)
    z = z[_quiet(z)]
    low, middle = np.quantile(z, [0.1587, 0.5], axis=0)
    doubt = 1.3 / np.sqrt(len(z))  # the standard error of either estimate
    return Null(curves, (middle - doubt).clip(0), (middle - low - doubt).clip(1))


def _quiet(z: np.ndarray) -> np.ndarray:
    best = z.max(1)
    return best <= max(CLEAR, np.quantile(best, QUIET))


def _guarded(pairs: Scores, curves: np.ndarray) -> np.ndarray:
    """The z of each tested shape, beyond what a smooth curve could explain."""
    tested, parts = pairs.powers.shape[2], curves.shape[1]
    basis = np.zeros((tested + len(curves), tested + parts))
    basis[:tested, :tested], basis[tested:, tested:] = np.eye(tested), curves
    score, information = pairs.score @ basis, basis.T @ pairs.information @ basis
    # A pair's own curve may be far larger than most. Judge that with the tested shapes free.
    fits = []
    for place, scale in enumerate(SCALES):
        precision = information + np.diag(np.r_[np.full(tested, 1e-2), np.full(parts, 1 / scale)])
        fit = (score * np.linalg.solve(precision, score[..., None])[..., 0]).sum(1)
        fit -= np.linalg.slogdet(precision)[1] + parts * np.log(scale)
        fits.append(fit / 2 - RELUCTANCE * place)
    scale = SCALES[np.argmax(fits, 0) * _in_view(pairs), None, None]
    cross = information[:, tested:, :tested]
    borrowed = np.linalg.solve(information[:, tested:, tested:] + np.eye(parts) / scale, cross)
    explained = np.einsum("pct,pc->pt", borrowed, score[:, tested:])
    plain = np.einsum("pii->pi", information)[:, :tested] + 1e-9
    first, third = pairs.powers.transpose(1, 0, 2) + 1e-9
    raised = 1 + (explained / first).clip(0)  # a higher hazard has a higher variance
    variance = raised * (plain - (borrowed * cross).sum(1)).clip(1e-9)
    z = (score[:, :tested] - explained) / np.sqrt(variance)
    # Few coincidences are skewed. Use the deviance of a Poisson count that is as skewed.
    mean = (raised * plain**3 / third**2).clip(1e-9)
    count = (mean + z * np.sqrt(mean)).clip(0)
    z = np.sign(z) * np.sqrt(2 * (xlogy(count, count / mean) - count + mean).clip(0))
    return np.minimum(z, pairs.joint[:, None])


def _in_view(pairs: Scores) -> np.ndarray:
    """Whether long delays are seen. In a network's bursts the target has fired long before."""
    tested = pairs.powers.shape[2]
    values = np.linalg.eigvalsh(pairs.information[:, tested:, tested:])
    return values[:, values.shape[1] // 5] > VIEW * values[:, -1]


def _power(matrices: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    return vectors * values.clip(1e-12)[..., None, :] ** exponent @ vectors.swapaxes(-1, -2)


def _root(covariance: np.ndarray) -> np.ndarray:
    """Without the parts that are too small to matter, which spares most of the work."""
    values, vectors = np.linalg.eigh(covariance)
    kept = values > 1e-4 * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept])
