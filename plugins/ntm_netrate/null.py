"""Tell an edge from shared input, by what the recording's unconnected pairs look like.

Shared input makes a target's hazard a smooth function of the delay from any source's spike, and
does not stop at the horizon. How large such curves are, and of what shape, is learned from all
pairs, so that a recording without shared input loses no power to the precaution.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import log_ndtr, ndtr, xlogy

from ntm_netrate.hazard import Scored, Scores
from ntm_netrate.lags import TESTED_SHARES, Lags

SCALES = np.array([2.0, 16.0, 128.0, 1024.0])  # of one pair's variance over the usual one
RELUCTANCE = 3.0  # log odds against each next scale
FLOOR = 0.03  # SD of the slow curve that any pair may have, as a share of the hazard
ASSUMED = 0.2  # the same, where there are too few pairs to learn from
CLEAR = 3.0  # z from which a pair is left out of the null
QUIET = 0.6  # the share of pairs that stays in it whatever their z
ROUNDS = 4
LEAST_PAIRS, MOST_PAIRS = 20, 4_000
VIEW = 0.05  # the least information about a smooth shape, over the most
MARGIN = 1.3  # sparse counts spread the eigenvalues further than normal ones would
STRAY = 0.1  # of the learned variance, added for curves of shapes that were not learned
FAST = 0.2  # of the floor's variance, added for rhythms
LEAST_DISTINCT = 0.85  # where parents overlap more than this, their joint z takes over


class Null(NamedTuple):
    """``curves`` (smooth shape, part) is a root of their covariance; the rest corrects z."""

    curves: np.ndarray
    late: int  # how many of the shapes are late
    centre: np.ndarray | float = 0.0
    spread: np.ndarray | float = 1.0


def log_p(scored: Scored, null: Null) -> np.ndarray:
    """For each source of one target; NaN where untested."""
    found = np.where(scored.tested, 0.0, np.nan)
    if scored.scores is not None:
        z = (_guarded(scored.scores, null.curves, null.late) - null.centre) / null.spread
        # Weighted Bonferroni in the tail, and a curve that still ranks the pairs elsewhere.
        each = log_ndtr(-z) - np.log(TESTED_SHARES + (1 - TESTED_SHARES) * ndtr(-z))
        found[scored.sources] = each.min(1)
    return found.clip(max=0)


def null_sample(scored: Scored, targets: int) -> Scores | None:
    """One target's share of the pairs that the null is learned from."""
    return scored.scores and scored.scores.take(slice(min(scored.drawn, MOST_PAIRS // targets)))


def learn_null(samples: list[Scores | None], lags: Lags) -> Null:
    """Alternate between describing the pairs without a clear edge and finding them."""
    slowly, quickly = (lags.covariance(2) + lags.covariance(0.75)) / 2, lags.covariance(0.25)
    if sum(len(one.score) for one in samples if one) < LEAST_PAIRS:
        return Null(ASSUMED * _root(lags.smooth.T @ (slowly + quickly) @ lags.smooth), lags.late)
    slow = FLOOR**2 * lags.smooth.T @ (slowly + FAST * quickly) @ lags.smooth
    tested, curves = lags.tested.shape[1], _root(slow)
    pairs = Scores(*map(np.concatenate, zip(*filter(None, samples), strict=True)))
    information = pairs.information[:, tested:, tested:] + 1e-3 * np.eye(len(slow))
    white = np.einsum("pij,pj->pi", _power(information, -0.5), pairs.score[:, tested:])
    white, seen, z = white.clip(-8, 8), _in_view(pairs), _guarded(pairs, curves, lags.late)
    for _ in range(ROUNDS if seen.sum() >= LEAST_PAIRS else 0):
        quiet = np.flatnonzero(seen)[_quiet(z[seen])]
        variance, shapes = np.linalg.eigh(white[quiet].T @ white[quiet] / len(quiet))
        # Sampling noise alone spreads the eigenvalues up to this bound (Marchenko and Pastur).
        bound = MARGIN * (1 + np.sqrt(len(variance) / len(quiet))) ** 2
        excess = np.sqrt(np.where(variance > bound, variance - 1, 0))
        shared = _power(information[quiet].mean(0), -0.5) @ (shapes * excess)
        learned = shared @ shared.T
        curves = _root(slow * (1 + STRAY * learned.trace() / slow.trace()) + learned)
        z = _guarded(pairs, curves, lags.late)
    z = z[_quiet(z)]
    low, middle = np.quantile(z, [0.1587, 0.5], axis=0)
    doubt = 1.3 / np.sqrt(len(z))  # the standard error of either estimate
    return Null(curves, lags.late, (middle - doubt).clip(0), (middle - low - doubt).clip(1))


def _quiet(z: np.ndarray) -> np.ndarray:
    best = np.abs(z).max(1)
    return best <= max(CLEAR, np.quantile(best, QUIET))


def _guarded(pairs: Scores, curves: np.ndarray, late: int) -> np.ndarray:
    """The z of each tested shape, beyond what a smooth curve could explain."""
    tested, parts = pairs.powers.shape[2], curves.shape[1]
    basis = block_diag(np.eye(tested), curves)
    score, information = pairs.score @ basis, basis.T @ pairs.information @ basis
    scale = _scale(pairs, curves[-late:])[:, None, None]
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
    return np.minimum(z * pairs.distinct[:, None].clip(LEAST_DISTINCT), pairs.joint[:, None])


def _scale(pairs: Scores, curves: np.ndarray) -> np.ndarray:
    """A pair's own curve may be far larger than most. Judge that by the late part of ``curves``.

    Earlier delays are left free, so that an edge of any shape cannot pass for a curve.
    """
    free = pairs.score.shape[1] - len(curves)
    cross = pairs.information[:, :free, free:] @ curves
    taken = np.linalg.solve(pairs.information[:, :free, :free] + 1e-2 * np.eye(free), cross)
    score = pairs.score[:, free:] @ curves - np.einsum("pfc,pf->pc", taken, pairs.score[:, :free])
    information = curves.T @ pairs.information[:, free:, free:] @ curves - cross.mT @ taken
    values, vectors = np.linalg.eigh(information)
    squares, scales = np.einsum("pij,pi->pj", vectors, score) ** 2, SCALES[:, None, None]
    grown = scales * values.clip(0)
    fit = (scales * squares / (1 + grown) - np.log1p(grown)).sum(2) / 2
    return SCALES[(fit.T - RELUCTANCE * np.arange(len(SCALES))).argmax(1)]


def _in_view(pairs: Scores) -> np.ndarray:
    """Whether long delays are seen. In a network's bursts the target has fired long before."""
    tested = pairs.powers.shape[2]
    values = np.linalg.eigvalsh(pairs.information[:, tested:, tested:])
    return values[:, values.shape[1] // 4] > VIEW * values[:, -1]


def _power(matrices: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    return vectors * values.clip(1e-12)[..., None, :] ** exponent @ vectors.swapaxes(-1, -2)


def _root(covariance: np.ndarray) -> np.ndarray:
    """Without the parts that are too small to matter, which spares most of the work."""
    values, vectors = np.linalg.eigh(covariance)
    kept = values > 1e-4 * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept])
