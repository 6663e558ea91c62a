"""The baselines that a recording's correlograms have, and how far a synapse stands out of them.

On the scale 2 x sqrt(count), counting noise has a variance of 1. A baseline is a Gaussian process
there, drawn from a mixture: one covariance at a ladder of levels, each with or without an oddity.
"""

from dataclasses import dataclass

import numpy as np

from ntm_synapses.shapes import Templates, oddities, unknowns

RUNG = 5.0
LEVELS = 0.02 * RUNG ** np.arange(8)  # variance of the baseline in each bin
SHIFTS = 8  # rungs that mean counts span; the same input is a rung higher for a rung more counts
CLEAR = 6.0  # evidence above which other estimates may rest on a synapse
ODDS = np.log(0.02)  # of a synapse before its size is known, against none


@dataclass(frozen=True)
class Weighing:
    """What the correlograms say. Arrays (direction, pair) have the forward direction first."""

    evidence: np.ndarray  # log of the likelihood ratio, averaged over templates and baselines
    z: np.ndarray  # of the likeliest template under the likeliest baseline
    template: np.ndarray
    every_z: np.ndarray  # (direction, pair, template)
    baseline: np.ndarray
    opposite: np.ndarray  # the other direction's template that was allowed for, or -1
    likelihood: np.ndarray  # (pair, baseline), as a log, with or without synapses


class Mixture:
    """``level_prior`` is (shift, level), and ``template_prior`` (sign, template), excitation first."""

    def __init__(
        self,
        lag: np.ndarray,
        exposure: np.ndarray,
        templates: Templates,
        covariance: np.ndarray,
        level_prior: np.ndarray,
        oddity_prior: np.ndarray,
        template_prior: np.ndarray,
    ) -> None:
        from scipy.linalg import eigh

        self.templates, self.excitatory = templates, float(template_prior[0].sum())
        self.prior = np.log(level_prior[:, :, None] * oddity_prior).reshape(SHIFTS, -1)
        self.template_prior = np.log(2 * template_prior).astype(np.float32)  # z has one sign of two
        noise, root = np.eye(len(lag)) + unknowns(lag, exposure), np.sqrt(exposure)
        self.shapes = np.vstack([templates.shapes, templates.shapes[:, ::-1]]) * root
        whole = noise + LEVELS[:, None, None, None] * covariance + oddities(lag)
        whole = whole.reshape(-1, len(lag), len(lag))
        self.precision = np.linalg.inv(whole)
        self.volume = -0.5 * np.linalg.slogdet(whole)[1]
        filters = self.shapes @ self.precision
        self.norm = np.sqrt((filters * self.shapes).sum(2))
        filters /= self.norm[..., None]
        self.overlap = (filters @ self.shapes.T / self.norm[:, None]).astype(np.float32)
        self.filters = filters.astype(np.float32)
        self.quadratic = self.precision.astype(np.float32)
        # In this basis every level without an oddity is diagonal, which makes a first look cheap.
        spectrum, basis = eigh(covariance, noise)
        self.basis, self.shapes_in_basis = np.float32(basis), np.float32(self.shapes @ basis)
        self.damping = np.float32(1 / (1 + LEVELS[:, None] * spectrum.clip(0)))

    def glance(self, y: np.ndarray, shift: np.ndarray) -> tuple[np.ndarray, ...]:
        """Evidence, best template and its height (direction, pair), under one baseline each."""
        plain = slice(None, None, len(self.volume) // len(LEVELS))
        rotated = y @ self.basis
        fit = self.volume[plain] + self.prior[shift, plain] - rotated**2 @ self.damping.T / 2
        level = fit.argmax(1)
        norm = np.float32(self.norm[plain])[level]
        z = (rotated * self.damping[level]) @ self.shapes_in_basis.T / norm
        z = z.reshape(len(y), 2, -1)
        evidence, best = _average(z, self.template_prior)
        return evidence.T, best.T, (_at(z, best) / _at(norm.reshape(z.shape), best)).T

    def weigh(self, y: np.ndarray, shift: np.ndarray) -> Weighing:
        """The same over all baselines, and with a synapse in the other direction allowed for."""
        (kinds, count), pairs = self.norm.shape, np.arange(len(y))
        null = self.volume - 0.5 * ((y @ self.quadratic) * y).sum(2).T
        z = (y @ self.filters.reshape(kinds * count, -1).T).reshape(len(y), kinds, 2, -1)
        alone, best = _average(z, self.template_prior)
        # The clearer direction is fitted first, and the other one on what it leaves.
        first = alone.argmax(2)
        leader = _at(best, first)
        first_z = _at(z.reshape(len(y), kinds, -1), place := first * (count // 2) + leader)
        overlap = self.overlap.reshape(kinds, count, 2, -1)[np.arange(kinds), place, 1 - first]
        rest = z[pairs[:, None], np.arange(kinds), 1 - first] - overlap * first_z[..., None]
        rest /= np.sqrt(1 - overlap**2 + 1e-4)
        added, follower = _average(rest, self.template_prior)
        both = _at(alone, first) + added + ODDS
        weight, found = null + self.prior[shift], []
        for own in (0, 1):
            present = weight + np.logaddexp(alone[..., own], both)
            absent = weight + np.logaddexp(0, alone[..., 1 - own] + ODDS)
            kind = present.argmax(1)
            at = pairs, kind
            leads, paired = first[at] == own, both[at] > alone[..., own][at]
            follows = paired & ~leads
            template = np.where(follows, follower[at], best[..., own][at])
            opposite = np.where(paired, np.where(leads, follower[at], leader[at]), -1)
            every_z = np.where(follows[:, None], rest[at], z[:, :, own][at])
            evidence = np.logaddexp.reduce(present, 1) - np.logaddexp.reduce(absent, 1)
            found.append((evidence, _at(every_z, template), template, every_z, kind, opposite))
        some = np.logaddexp(np.logaddexp(alone[..., 0], alone[..., 1]), both) + ODDS
        columns = [np.array(column) for column in zip(*found, strict=True)]
        return Weighing(*columns, null + np.logaddexp(0, some))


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


def _average(z: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of the mean likelihood ratio over templates, the last axis, and the best of them."""
    terms = (z < 0) * (prior[1] - prior[0])
    terms += prior[0]
    terms += z * z / 2
    best = terms.argmax(-1)
    top = _at(terms, best)
    terms -= top[..., None]
    ratios = np.exp(np.maximum(terms, -60, out=terms), out=terms)  # tiny floats are slow
    return top + np.log(ratios @ np.ones(z.shape[-1], np.float32)), best


def _at(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, places[..., None], -1)[..., 0]
