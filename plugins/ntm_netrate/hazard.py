"""What each source adds to a target's hazard, given its other parents and its own past.

Inputs that arrive together do far more than the sum of their effects, so an additive hazard
credits any unit that tends to fire with the true parents. Evidence therefore comes from a hazard
that multiplies, fitted by logistic regression of the target's spikes against control moments.
"""

from typing import NamedTuple

import numpy as np

from ntm_netrate.activity import LEAST_SPIKES, Activity, inside
from ntm_netrate.course import own_course
from ntm_netrate.regression import logistic, wald

MOST_SPIKES = 10_000  # of one target; more are thinned
CONTROLS = 6  # for each spike, of each of two kinds
LEAST_CONTROLS, MOST_CONTROLS = 4_000, 15_000
NEAR = 0.2  # horizons after a spike, where the hazard changes most and more controls are drawn
MOST_PARENTS = 64
ROUNDS = 3
ADMITTED = 1.0  # z from which a source is treated as a parent
CLEAR, BROAD = 5.0, 3  # from this z, its effect may be any mixture of the broad tested shapes
FAVOUR = 1.0  # z by which another shape must beat the first to be fitted in its place
MOST_DRAWN = 32  # sources that are scored whatever they promise, to learn the null from
SHOULDER, FLANK = np.arange(3, 10), np.arange(40, 80)  # lags, in eighths of the horizon
CROWD = 25  # sources from which their summed activity is a covariate; fewer would mask an edge


class Scores(NamedTuple):
    """Pairs' evidence about the shapes ``tested`` and then ``smooth`` of ``Lags``."""

    score: np.ndarray  # (pair, shape)
    information: np.ndarray  # (pair, shape, shape)
    powers: np.ndarray  # (pair, first or third, tested shape)
    joint: np.ndarray  # (pair,): Wald z among the parents, who may stand in for each other
    distinct: np.ndarray  # (pair,): the share of a z that is left when they do
    peak: np.ndarray  # (pair,): how far its correlogram is raised on both sides of zero

    def take(self, pairs: np.ndarray | slice) -> "Scores":
        return Scores(*(part[pairs] for part in self))


class Scored(NamedTuple):
    """One target's ``sources``: first ``drawn`` of them at random, then the promising ones."""

    tested: np.ndarray  # (unit,)
    sources: np.ndarray
    drawn: int
    scores: Scores | None


def score_sources(activity: Activity, target: int, seed: int) -> Scored:
    """Choose the target's parents in rounds, then score each source as if it were none."""
    from ntm_netrate import _kernels

    lags, units, rng = activity.lags, len(activity.trains), np.random.default_rng([seed, target])
    risk, spikes = activity.at_risk(target)
    tested = activity.seen_by(target) >= LEAST_SPIKES
    tested[target] = False
    if len(spikes) < LEAST_SPIKES or not tested.any():
        return Scored(np.zeros(units, bool), np.empty(0, int), 0, None)
    moments, spiked, offset = _sample(activity, risk, spikes, rng)
    tail = (activity.merged.times, activity.merged.units, lags.first, lags.width)
    near = (moments, *activity.before(moments, lags.reach), *tail)
    own = own_course(activity, target, moments)
    if tested.sum() >= CROWD:
        crowd = np.zeros((len(moments), 1), np.float32)
        _kernels.features(*near, lags.tested, tested[:, None] - 1, crowd)
        own = np.c_[own, np.log1p(crowd), crowd.clip(max=1)]
    fixed = own.shape[1]
    base, odds, _ = logistic(own, spiked, offset, np.zeros(fixed))
    effects, joint = np.zeros((units, lags.tested.shape[1])), np.full(units, np.inf)
    for _ in range(ROUNDS):
        score, information, _ = _kernels.scores(*near, lags.tested, spiked, odds, effects, tested)
        alone = score / np.sqrt(np.einsum("sii->si", information) + 1)
        used = _admit(alone, joint)
        column = np.where(used, fixed - 1 + used.cumsum().reshape(used.shape), -1)
        design = np.zeros((len(moments), fixed + used.sum()), np.float32)
        design[:, :fixed] = own
        _kernels.features(*near, lags.tested, column, design)
        found, odds, hessian = logistic(design, spiked, offset, np.r_[base, effects[used]])
        base, effects = found[:fixed], np.where(used, found[column], 0)
        joint, distinct = wald(found, hessian, column)
    drawn = rng.permutation(np.flatnonzero(tested))[:MOST_DRAWN]
    ranked = np.argsort(-alone.max(1), kind="stable")
    sources = np.r_[drawn, np.setdiff1d(ranked[tested[ranked]][:MOST_PARENTS], drawn)]
    far = (moments, *activity.before(moments, lags.edges[-1]), *tail)
    every, chosen = np.c_[lags.tested, lags.smooth], np.isin(np.arange(units), sources)
    scores = _kernels.scores(*far, every, spiked, odds, effects, chosen)
    pairs = Scores(*scores, joint, distinct, _broad_peak(activity, target))
    return Scored(tested, sources, len(drawn), pairs.take(sources))


def _broad_peak(activity: Activity, target: int) -> np.ndarray:
    """For each source, the log of the correlogram's lower shoulder over its flanks, if above 0.

    An edge raises only one side, and briefly. The estimate is lowered by its standard error.
    """
    train, width = activity.trains[target], activity.lags.horizon / 8
    counts = activity.merged.around(
        train[inside(train, activity.spans[target])], -80 * width, width, 160
    )
    sides = np.array([counts[:, 80:], counts[:, 79::-1]])
    shoulder = sides[..., SHOULDER].sum(2).min(0)
    expected = sides[..., FLANK].mean((0, 2)) * len(SHOULDER) + 1
    return np.log1p((shoulder - expected - np.sqrt(expected)).clip(0) / expected)


def _admit(alone: np.ndarray, joint: np.ndarray) -> np.ndarray:
    """The shapes (source, shape) of the next fit, from each one's z and the last fit's."""
    shapes = np.arange(alone.shape[1])
    parent = np.isfinite(joint)
    z = np.where(parent, joint, alone.max(1) - FAVOUR)
    z = np.where(parent, z, np.maximum(z, alone[:, 0]))
    used = shapes == (alone + FAVOUR * (shapes == 0)).argmax(1)[:, None]
    used[parent & (z > CLEAR), :BROAD] = True
    used[z <= ADMITTED] = used[np.argsort(-z)[MOST_PARENTS:]] = False
    return used


def _sample(
    activity: Activity, risk: np.ndarray, spikes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Spikes and controls in time order; which is which; and minus the log density of controls.

    Half of the controls cover the time at risk evenly, and half follow other units' spikes.
    """
    lags, times = activity.lags, activity.merged.times
    kept = min(1, MOST_SPIKES / len(spikes))
    spikes = spikes[rng.random(len(spikes)) < kept]
    count = min(max(LEAST_CONTROLS, CONTROLS * len(spikes)), MOST_CONTROLS)
    even, _, seconds = _spread(risk, count, rng)
    origins, span, leaders = _spread(times.searchsorted(risk), count, rng)
    reach = lags.width * np.ceil(NEAR * lags.horizon / lags.width)
    close = times[origins.astype(int).clip(0, len(times) - 1)] + lags.first
    close += reach * rng.random(count)
    moments = np.r_[spikes, even, close[(close < risk[span, 1]) & (leaders > 0)]]
    order = np.argsort(moments, kind="stable")
    moments = moments[order]
    low, high = activity.before(moments, lags.first + reach)
    opened = times.searchsorted(risk[risk[:, 0].searchsorted(moments, "right") - 1, 0])
    leading = (high - np.maximum(low, opened)).clip(0)
    density = count * (1 / seconds + leading / (max(leaders, 1) * reach))
    offset = np.log(len(spikes) / seconds / density)
    return moments, (order < len(spikes)).astype(np.float32), offset.astype(np.float32)


def _spread(
    spans: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, float]:
    """Points that cover the spans evenly; the span of each; and the spans' total length."""
    ends = np.cumsum(spans[:, 1] - spans[:, 0])
    passed = (np.arange(count) + rng.random(count)) * ends[-1] / count
    span = ends[:-1].searchsorted(passed, "right")
    return spans[span, 1] - (ends[span] - passed), span, ends[-1]
