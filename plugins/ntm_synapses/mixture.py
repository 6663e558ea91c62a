"""The baselines that a recording's correlograms have, and how far a synapse stands out of them.

On the scale 2 x sqrt(count), counting noise has a variance of 1. A baseline is a Gaussian process
there, drawn from a mixture: one shape at a ladder of levels, each with or without an oddity.
"""

from dataclasses import dataclass

import numpy as np

from ntm_synapses.shapes import Templates, bumps, oddities, unknowns

RUNG = 5.0
LEVELS = 0.02 * RUNG ** np.arange(8)  # variance of the baseline in each bin
SHIFTS = 8  # rungs that mean counts span; the same input is a rung higher for a rung more counts
DOUBT = 3.0  # evidence below which hardly any pair becomes an edge
CLEAR = 6.0  # evidence above which other estimates may rest on a synapse
STRONG = 12.0  # evidence above which a synapse may depart from every template
ODDS = np.log(0.008)  # of a synapse before its size is known, against none
ODDITIES, MISFITS = 6, (4, 5)  # as in ``oddities``


@dataclass(frozen=True)
class Beliefs:
    """What is learned from a recording."""

    mean: np.ndarray  # of a baseline at level 1
    covariance: np.ndarray
    levels: np.ndarray  # (shift, level); this and the next two are probabilities
    oddities: np.ndarray
    templates: np.ndarray  # (sign, template), excitation first
    bumps: float  # odds of a bump from shared drive


@dataclass(frozen=True)
class Weighing:
    """What the correlograms say. Arrays (direction, pair) have the forward direction first."""

    evidence: np.ndarray  # log of the likelihood ratio, averaged over templates and baselines
    z: np.ndarray  # (direction, pair, template), under the likeliest baseline
    template: np.ndarray
    baseline: np.ndarray
    opposite: np.ndarray  # the other direction's template that was allowed for, or -1
    likelihood: np.ndarray  # (pair, baseline), as a log, with or without synapses
    with_bump: np.ndarray  # the same, with a far bump in their place


class Mixture:
    def __init__(
        self, lag: np.ndarray, exposure: np.ndarray, templates: Templates, beliefs: Beliefs
    ) -> None:
        self.templates, self.beliefs = templates, beliefs
        self.prior = np.log(beliefs.levels[:, :, None] * beliefs.oddities).reshape(SHIFTS, -1)
        self.template_prior = np.log(2 * beliefs.templates).astype("f4")  # z has one sign of two
        self.noise, self.odd = np.eye(len(lag)) + unknowns(lag, exposure), oddities(lag)
        self.means = np.sqrt(LEVELS.repeat(ODDITIES))[:, None] * beliefs.mean
        whole = self.noise + LEVELS[:, None, None, None] * beliefs.covariance + self.odd
        whole = whole.reshape(-1, len(lag), len(lag))
        self.precision = np.linalg.inv(whole)
        self.volume = -0.5 * np.linalg.slogdet(whole)[1]
        self.shapes = np.vstack([templates.shapes, templates.shapes[:, ::-1]]) * np.sqrt(exposure)
        self.filters, self.norm = self._matched(self.shapes)
        shapes, self.far = bumps(lag)
        self.bump_filters = self._matched(shapes * np.sqrt(exposure))[0]
        self.overlap = (self.filters @ self.shapes.T / self.norm[:, None]).astype("f4")
        self.quadratic = self.precision.astype("f4")

    def _matched(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Filters (baseline, shape, lag) that give z, and the z of each shape itself."""
        filters = shapes @ self.precision
        norm = np.sqrt((filters * shapes).sum(2))
        return (filters / norm[..., None]).astype("f4"), norm

    def weigh(self, y: np.ndarray, shift: np.ndarray) -> Weighing:
        """Evidence for each direction, with a synapse in the other one allowed for."""
        (kinds, count), pairs = self.norm.shape, np.arange(len(y))
        centred = y - self.means[:, None].astype("f4")
        null = self.volume - 0.5 * np.einsum("kpl,kpl->pk", centred @ self.quadratic, centred)
        z = np.ascontiguousarray((centred @ self.filters.mT).swapaxes(0, 1))
        rises = (centred @ self.bump_filters.mT).clip(0) ** 2 / 2
        top = rises.max(2, keepdims=True)
        rises = np.exp((rises - top).clip(-60)) @ np.c_[np.ones_like(self.far), self.far].astype(
            "f4"
        )
        bump, far_bump = (np.log(rises / [len(self.far), self.far.sum()]) + top).T
        by_way = z.reshape(len(y), kinds, 2, -1)
        alone, best, _ = average(by_way, self.template_prior)
        # The clearer direction is fitted first, and the other one on what it leaves.
        first = alone.argmax(2)
        leader = pick(best, first)
        place = first * (count // 2) + leader
        overlap = self.overlap.reshape(kinds, count, 2, -1)[np.arange(kinds), place, 1 - first]
        rest = by_way[pairs[:, None], np.arange(kinds), 1 - first]
        rest = (rest - overlap * pick(z, place)[..., None]) / np.sqrt(1.0001 - overlap**2)
        added, follower, _ = average(rest, self.template_prior)
        both = pick(alone, first) + added + ODDS
        # A misfit exists only together with its synapse, and only a strong one has it.
        none = np.zeros_like(null)
        for way, misfit in enumerate(MISFITS):
            own = np.s_[:, misfit::ODDITIES]
            null[own] -= 1e6 * (alone[:, ::ODDITIES, way] < STRONG)
            none[own] = bump[own] = far_bump[own] = alone[..., 1 - way][own] = -1e6
        other = np.logaddexp(none, bump + np.log(self.beliefs.bumps + 1e-300))
        weight, found = null + self.prior[shift], []
        for way in (0, 1):
            present = weight + np.logaddexp(alone[..., way], both)
            absent = weight + np.logaddexp(other, alone[..., 1 - way] + ODDS)
            evidence = np.logaddexp.reduce(present, 1) - np.logaddexp.reduce(absent, 1)
            at = pairs, present.argmax(1)
            leads, paired = first[at] == way, both[at] > alone[..., way][at]
            follows = paired & ~leads
            own_z = np.where(follows[:, None], rest[at], by_way[:, :, way][at])
            template = np.where(follows, follower[at], best[..., way][at])
            opposite = np.where(paired, np.where(leads, follower[at], leader[at]), -1)
            found.append((evidence, own_z, template, at[1], opposite))
        some = np.logaddexp(np.logaddexp(alone[..., 0], alone[..., 1]), both) + ODDS
        evidence, z, template, kind, opposite = map(np.array, zip(*found, strict=True))
        return Weighing(
            evidence, z, template, kind, opposite, null + np.logaddexp(none, some), null + far_bump
        )


def stabilise(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counts (pair, lag) with noise of unit variance around zero, and each pair's shift."""
    y = counts.astype(np.float32)
    mean = y.mean(1)
    y = np.sqrt(y + np.float32(0.375))
    y -= y.mean(1, keepdims=True)
    # The root of a low count varies less. Below the floor it is too lumpy to be scaled up.
    y *= 2 / np.sqrt(np.maximum(1 - np.exp(-1.26 * mean), 0.45))[:, None]
    shift = np.log(mean + 1e-3) / np.log(RUNG) + 1.5
    return y, shift.clip(0, SHIFTS - 1).astype(int)


def average(z: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, ...]:
    """The log of the mean likelihood ratio over templates, which are the last axis of ``z``.

    Also the best template, and each one's ratio relative to it.
    """
    terms = (z < 0) * (prior[1] - prior[0])
    terms += prior[0]
    terms += z * z / 2
    best = terms.argmax(-1)
    top = pick(terms, best)
    terms -= top[..., None]
    ratios = np.exp(np.maximum(terms, -60, out=terms), out=terms)  # tiny floats are slow
    return top + np.log(np.einsum("...t->...", ratios)), best, ratios


def excitation(z: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """The chance that a synapse excites, if there is one."""
    return np.einsum("...t->...", ratios * (z > 0)) / np.einsum("...t->...", ratios)


def pick(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, places[..., None], -1)[..., 0]
