"""Learn from a sample of pairs what baselines and synapses look like in this recording."""

import numpy as np

from ntm_synapses.mixture import (
    CLEAR,
    LEVELS,
    MISFITS,
    ODDITIES,
    SHIFTS,
    Beliefs,
    Mixture,
    Weighing,
    pick,
    stabilise,
)
from ntm_synapses.shapes import Templates, shared_input
from ntm_synapses.spikes import Spikes

UNITS, PAIRS = 200, 1000  # in the sample
FEWEST_COUNTS = 20  # a correlogram with fewer teaches nothing
ROUNDS = 6
LIKELY = 5.0  # evidence above which a synapse is taken out before baselines are fitted
TEMPLATE_TRUST = 5.0  # synapses that the templates' first prior is worth
DELAY_BLUR = 0.001  # seconds
SIZE = 0.3  # the odds that not knowing its size costs a bump
STRAY_BUMPS = 0.02  # share of pairs with a far bump that chance and chains of synapses explain
NEAR_BUMPS = 10  # bumps of any lag for each far one
ODDITY_PRIOR = np.array([0.91, 0.02, 0.015, 0.015, 0.02, 0.02])
# The level, in rungs above or below the pair's mean count, is what pairs have in common.
RUNGS = np.arange(-SHIFTS, len(LEVELS)) + np.arange(SHIFTS)[:, None]
LEVEL_OF = np.eye(len(LEVELS))[RUNGS.clip(0, len(LEVELS) - 1)]  # (shift, rung, level)


def learn(spikes: Spikes, max_delay: float, min_spikes: int, seed: int) -> Mixture:
    """Expectation-maximisation. It starts by blaming everything on shared input."""
    y, shift = stabilise(_sample(spikes, min_spikes, np.random.default_rng(seed)))
    exposure, templates = spikes.exposure(), Templates.on(spikes.lag, max_delay)
    kinds, shares = shared_input(spikes.lag)
    kinds *= np.sqrt(np.outer(exposure, exposure))
    shares /= shares.sum()
    rungs, oddity = np.full(RUNGS.shape[1], 1 / RUNGS.shape[1]), ODDITY_PRIOR
    template_prior = np.array([templates.prior, templates.prior]) / 2
    mean, bumps = np.zeros(len(exposure)), 0.0
    for done in range(ROUNDS + 1):
        covariance = np.tensordot(shares, kinds, 1)
        beliefs = Beliefs(mean, covariance, rungs @ LEVEL_OF, oddity, template_prior, bumps)
        mixture = Mixture(spikes.lag, exposure, templates, beliefs)
        if done == ROUNDS or not len(y):
            break
        found = mixture.weigh(y, shift)
        rungs, oddity, posterior = _priors(found.likelihood, shift, rungs, oddity)
        rest = y - _synapses(mixture, found, y) if done else y
        mean, shares = _baseline(mixture, kinds, shares, rest, posterior.sum(2))
        template_prior, bumps = _template_prior(templates, found), _bumps(mixture, found, shift)
    return mixture


def _sample(spikes: Spikes, min_spikes: int, rng: np.random.Generator) -> np.ndarray:
    usable = np.flatnonzero([len(train) >= min_spikes for train in spikes.trains])
    units = np.sort(rng.permutation(usable)[:UNITS])
    vector = spikes.vector(units)
    rows = [spikes.correlograms(unit, vector)[place + 1 :] for place, unit in enumerate(units)]
    counts = np.vstack([np.empty((0, len(spikes.lag)), np.int32), *rows])
    return counts[rng.permutation(np.flatnonzero(counts.sum(1) >= FEWEST_COUNTS))[:PAIRS]]


def _priors(
    likelihood: np.ndarray, shift: np.ndarray, rungs: np.ndarray, oddity: np.ndarray
) -> tuple[np.ndarray, ...]:
    """How common each rung and oddity is, and the posterior (pair, level, oddity)."""
    ratios = np.exp(likelihood - likelihood.max(1, keepdims=True))
    ratios = ratios.reshape(len(shift), len(LEVELS), -1)
    by_rung = LEVEL_OF[shift] @ ratios
    for _ in range(15):
        each = by_rung @ oddity * rungs
        total = each.sum(1, keepdims=True)
        odd = (rungs @ by_rung * oddity / total).sum(0)
        # Nothing becomes impossible: a pair outside the sample may be unlike all in it.
        spare = 2 + 0.02 * len(shift)
        rungs = ((each / total).sum(0) + spare / len(rungs)) / (len(shift) + spare)
        oddity = (odd + 10 * spare * ODDITY_PRIOR) / (len(shift) + 10 * spare)
    posterior = ratios * (rungs @ LEVEL_OF)[shift, :, None] * oddity
    return rungs, oddity, posterior / posterior.sum((1, 2), keepdims=True)


def _synapses(mixture: Mixture, found: Weighing, y: np.ndarray) -> np.ndarray:
    """What the likely synapses add to each correlogram."""
    place = found.template + np.array([[0], [len(mixture.templates.prior)]])
    clear = found.evidence > LIKELY
    height = clear * pick(found.z, found.template) / mixture.norm[found.baseline, place]
    added = (height[..., None] * mixture.shapes[place]).sum(0)
    for way, pair in np.argwhere(clear & (found.baseline % ODDITIES == np.c_[list(MISFITS)])):
        kind = found.baseline[way, pair]
        left = mixture.precision[kind] @ (y[pair] - added[pair] - mixture.means[kind])
        added[pair] += mixture.odd[MISFITS[way]] @ left
    return added


def _baseline(
    mixture: Mixture, kinds: np.ndarray, shares: np.ndarray, y: np.ndarray, posterior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean baseline, and the shares of the kinds of shared input in what varies around it."""
    pairs, heights, covariance = posterior.sum(0), np.sqrt(LEVELS), mixture.beliefs.covariance
    precision = mixture.precision[::ODDITIES]
    pull = np.einsum("k,kij,kj->i", heights, precision, posterior.T @ y)
    firmness = np.tensordot(LEVELS * pairs, precision, 1) @ covariance + np.eye(len(pull))
    mean = covariance @ np.linalg.solve(firmness, pull)
    mean = (mean + mean[::-1]) / 2  # the order of a pair's units means nothing
    centred = y - heights[:, None, None] * mean
    scatter = (centred.mT * posterior.T[:, None]) @ centred
    for _ in range(5):
        whole = mixture.noise + LEVELS[:, None, None] * np.tensordot(shares, kinds, 1)
        precision = np.linalg.inv(whole)
        seen = np.tensordot(LEVELS, precision @ scatter @ precision, 1)
        expected = np.tensordot(LEVELS * pairs, precision, 1)
        # The constant holds a kind where it is while the data say little about it.
        seen, expected = (shares * np.tensordot(kinds, one, 2) + 0.5 for one in (seen, expected))
        shares = shares * seen / expected
    total = shares.sum() + mean.var()
    return mean / np.sqrt(total), shares / total


def _bumps(mixture: Mixture, found: Weighing, shift: np.ndarray) -> float:
    """The odds of a bump, judged from those at lags where no synapse acts."""
    without, with_bump = (
        np.logaddexp.reduce(likelihood + mixture.prior[shift], 1)
        for likelihood in (found.likelihood, found.with_bump)
    )
    ratio, share = SIZE * np.exp((with_bump - without).clip(-50, 50)), 0.5
    for _ in range(50):
        share = (share * ratio / (share * ratio + 1 - share)).sum() / (len(ratio) + 10)
    return SIZE * NEAR_BUMPS * max(share - STRAY_BUMPS, 0)


def _template_prior(templates: Templates, found: Weighing) -> np.ndarray:
    """How common each sign, time course and delay is among the clear synapses."""
    z = found.z[found.evidence > CLEAR].astype(float)
    ratios = np.exp((z**2 - (z**2).max(1, keepdims=True)) / 2)
    ratios = np.array([ratios * (z > 0), ratios * (z < 0)])  # (sign, synapse, template)
    alike = templates.course[:, None] == templates.course
    near = np.exp(-0.5 * ((templates.delay[:, None] - templates.delay) / DELAY_BLUR) ** 2)
    first = np.array([templates.prior, templates.prior]) / 2
    prior, trust = first, TEMPLATE_TRUST + 0.05 * len(z)
    for _ in range(10):
        votes = ratios * prior[:, None]
        votes = (votes / votes.sum((0, 2), keepdims=True)).sum(1)
        # The two signs borrow from each other, as one of them may be rare.
        pooled = votes + trust * (votes.sum(0) + trust * templates.prior) / (len(z) + trust)
        prior = templates.prior * (pooled @ near) / (templates.prior @ near)
        prior *= (pooled @ alike) / (prior @ alike)
        share = (votes.sum(1) + trust / 2) / (len(z) + trust)
        prior *= (share / prior.sum(1))[:, None]
    return prior
