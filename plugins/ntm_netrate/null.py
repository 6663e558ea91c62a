"""Tell an edge from shared input, by what the recording's unconnected pairs look like.

Shared input makes a target's hazard a smooth function of the delay from any source's spike, and
does not stop at the horizon. How large such curves are, and of what shape, is learned from all
pairs, so that a recording without shared input loses no power to the precaution. Input that only
some pairs share shows in their own long delays, and on both sides of their correlograms.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, softmax, xlogy

from ntm_netrate.hazard import Scored, Scores
from ntm_netrate.lags import TESTED_SHARES, Lags

SCALES = np.array([2.0, 16.0, 128.0, 1024.0])  # of one pair's variance over the usual one
RIPPLES = np.array([0.15, 0.5])  # SD of a curve that few pairs have, as of one assembly's rhythm
RARITY = np.array([0, 3, 6, 9, 4.5, 6])  # minus the log odds of each scale, then of each ripple
PEAKED = 0.6  # SD of a pair's further curve, over the broad peak of its correlogram
PRIOR_PAIRS = 20  # that these odds are worth, against those in the recording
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
    """The kinds of curve that a pair may have, and what corrects z."""

    kinds: np.ndarray  # covariances (kind, smooth shape, smooth shape)
    shares: np.ndarray  # of the pairs that have each kind
    late: int  # how many of the shapes are late
    broad: np.ndarray  # the covariance that is added for each unit of a squared peak
    peak: float = 0.0  # the peak that the kinds already allow for
    centre: np.ndarray | float = 0.0
    spread: np.ndarray | float = 1.0


def log_p(scored: Scored, null: Null) -> np.ndarray:
    """For each source of one target; NaN where untested."""
    found = np.where(scored.tested, 0.0, np.nan)
    if scored.scores is not None:
        z = (_guarded(scored.scores, null) - null.centre) / null.spread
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
        return _around(ASSUMED**2 * lags.smooth.T @ (slowly + quickly) @ lags.smooth, lags)
    slow = FLOOR**2 * lags.smooth.T @ (slowly + FAST * quickly) @ lags.smooth
    tested, null = lags.tested.shape[1], _around(slow, lags)
    pairs = Scores(*map(np.concatenate, zip(*filter(None, samples), strict=True)))
    information = pairs.information[:, tested:, tested:] + 1e-3 * np.eye(len(slow))
    white = np.einsum("pij,pj->pi", _power(information, -0.5), pairs.score[:, tested:])
    # A chance peak would let an edge in among the quiet pairs, and its shape would be learned.
    white, seen, plain = white.clip(-8, 8), _in_view(pairs), pairs._replace(peak=0 * pairs.peak)
    for _ in range(ROUNDS if seen.sum() >= LEAST_PAIRS else 0):
        quiet = np.flatnonzero(seen)[_quiet(_guarded(plain, null)[seen])]
        variance, shapes = np.linalg.eigh(white[quiet].T @ white[quiet] / len(quiet))
        # Sampling noise alone spreads the eigenvalues up to this bound (Marchenko and Pastur).
        bound = MARGIN * (1 + np.sqrt(len(variance) / len(quiet))) ** 2
        excess = np.sqrt(np.where(variance > bound, variance - 1, 0))
        shared = _power(information[quiet].mean(0), -0.5) @ (shapes * excess)
        learned = shared @ shared.T
        null = _around(slow * (1 + STRAY * learned.trace() / slow.trace()) + learned, lags)
        null = _reweighed(null, _fits(pairs, null)[seen])
        null = null._replace(peak=float(np.median(pairs.peak[quiet])))
    z = _guarded(pairs, null)
    z = z[_quiet(z)]
    low, middle = np.quantile(z, [0.1587, 0.5], axis=0)
    doubt = 1.3 / np.sqrt(len(z))  # the standard error of either estimate
    return null._replace(centre=(middle - doubt).clip(0), spread=(middle - low - doubt).clip(1))


def _around(usual: np.ndarray, lags: Lags) -> Null:
    """Most pairs have curves of the ``usual`` covariance; a few have larger or quicker ones."""
    quick = lags.smooth.T @ (lags.covariance(0.2) + lags.covariance(1)) @ lags.smooth
    kinds = [scale * usual for scale in SCALES]
    kinds += [kinds[0] + ripple**2 * quick for ripple in RIPPLES]
    return Null(np.array(kinds), softmax(-RARITY), lags.late, PEAKED**2 * quick)


def _reweighed(null: Null, fits: np.ndarray) -> Null:
    """With the shares of the kinds that the pairs bear out, by expectation maximisation."""
    shares = null.shares
    for _ in range(20):
        counts = softmax(fits + np.log(shares), 1).sum(0) + PRIOR_PAIRS * null.shares
        shares = counts / counts.sum()
    return null._replace(shares=shares)


def _quiet(z: np.ndarray) -> np.ndarray:
    best = np.abs(z).max(1)
    return best <= max(CLEAR, np.quantile(best, QUIET))


def _guarded(pairs: Scores, null: Null) -> np.ndarray:
    """The z of each tested shape, beyond what a smooth curve could explain."""
    tested, score, information = pairs.powers.shape[2], pairs.score, pairs.information
    chances = softmax(_fits(pairs, null) + np.log(null.shares), 1)
    curve = np.tensordot(chances, null.kinds, 1)
    # Parents that share a pair's input absorb its late curve, and what is left looks like an edge.
    curve += np.multiply.outer((pairs.peak**2 - null.peak**2).clip(0), null.broad)
    cross = information[:, tested:, :tested]
    grown = np.eye(curve.shape[1]) + curve @ information[:, tested:, tested:]
    borrowed = np.linalg.solve(grown, curve @ cross)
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


def _fits(pairs: Scores, null: Null) -> np.ndarray:
    """The log likelihood (pair, kind) of the late part of each pair's curve.

    Earlier delays are left free, so that an edge of any shape cannot pass for a curve.
    """
    free = pairs.score.shape[1] - null.late
    cross, kinds = pairs.information[:, :free, free:], null.kinds[:, -null.late :, -null.late :]
    taken = np.linalg.solve(pairs.information[:, :free, :free] + 1e-2 * np.eye(free), cross)
    score = (pairs.score[:, None, free:] - pairs.score[:, None, :free] @ taken)[:, None]
    information = pairs.information[:, free:, free:] - cross.mT @ taken
    grown = np.eye(null.late) + kinds @ information[:, None]
    gain = (score @ np.linalg.solve(grown, kinds @ score.mT))[..., 0, 0]
    return (gain - np.linalg.slogdet(grown)[1]) / 2


def _in_view(pairs: Scores) -> np.ndarray:
    """Whether long delays are seen. In a network's bursts the target has fired long before."""
    tested = pairs.powers.shape[2]
    values = np.linalg.eigvalsh(pairs.information[:, tested:, tested:])
    return values[:, values.shape[1] // 4] > VIEW * values[:, -1]


def _power(matrices: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    return vectors * values.clip(1e-12)[..., None, :] ** exponent @ vectors.swapaxes(-1, -2)
