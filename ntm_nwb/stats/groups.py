"""Topics as groups of signals that are on or off together, under a Poisson model."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.stats.coactivation import moments

PRIOR_COUNT = 5.0  # spikes added to what was seen and what was expected
MEMBER_Z2 = 6.0  # the squared z at which a signal is as likely in a group as not
RIDGE = 0.05
STRONG_SD = 5.0  # how far a group must move its signals for its state to be plain
ALWAYS = 0.997  # no group is on, or off, for more of the time


class Groups(NamedTuple):
    """``on`` and ``off`` are (topic, signal): the rate in that state, over the expectation."""

    on: np.ndarray
    off: np.ndarray
    share: np.ndarray  # (topic,) of the time spent on
    level: np.ndarray  # (signal,) mean expectation in a window

    def take(self, rows: np.ndarray) -> "Groups":
        return Groups(self.on[rows], self.off[rows], self.share[rows], self.level)

    @property
    def weight(self) -> np.ndarray:
        """What one count adds to the log odds of being on."""
        return np.log(self.on / self.off)

    @property
    def loading(self) -> np.ndarray:
        """How far turning on moves each signal, in SD."""
        return (self.on - self.off) * np.sqrt(self.level)


def first_guess(activation: np.ndarray, upward: np.ndarray) -> np.ndarray:
    """On-states (window, topic): the highest activations if ``upward``, else all but the lowest."""
    signed = np.where(upward, activation, -activation)
    rare = signed > np.quantile(signed, 0.92, axis=0)
    return np.where(upward, rare, ~rare).astype(np.float32)


def leans_upward(model: Expectation, weights: np.ndarray) -> np.ndarray:
    """Whether the signals of each topic mostly rise together rather than fall together."""
    # Weak groups say little either way, and groups that are rarely on are the usual kind.
    return moments(model, weights)[2] > -2 * np.sqrt(6 * model.windows) - 0.05 * model.windows


def refine(model: Expectation, states: np.ndarray, rounds: int) -> Groups:
    """Expectation-maximisation from on-states (window, topic)."""
    groups = _fit_groups(model, states)
    for done in range(rounds):
        # A strong group has nothing to gain, and if it is graded it would drift from its topic.
        weak = (np.linalg.norm(groups.loading, axis=1) < STRONG_SD) | (done < 2)
        if not weak.any():
            break
        states = np.where(weak, infer_states(model, groups), states)
        groups = _fit_groups(model, states)
    return groups


def infer_states(model: Expectation, groups: Groups) -> np.ndarray:
    """The chance (window, topic) that each group is on."""
    weight, change = groups.weight, groups.on - groups.off
    # What one group adds to the log odds of another, through the signals that they share.
    crosstalk = (change * groups.level) @ weight.T
    np.fill_diagonal(crosstalk, 0)
    parts = [
        (observed @ weight.T - expected @ change.T, expected.sum(1, keepdims=True))
        for _, observed, expected, _ in model
    ]
    evidence, size = map(np.vstack, zip(*parts, strict=True))
    size /= groups.level.sum()

    def unexplained(states: np.ndarray) -> np.ndarray:
        return evidence - size * ((states - groups.share) @ crosstalk)

    def settle(prior: np.ndarray) -> np.ndarray:
        states = expit(evidence + prior)
        for step in (0.5, 0.5, 1.0):
            states += step * (expit(unexplained(states) + prior) - states)
        return states

    alone = unexplained(settle(logit(groups.share)))
    return settle(_prior_from_neighbours(alone, groups)).astype(np.float32)


def _prior_from_neighbours(evidence: np.ndarray, groups: Groups) -> np.ndarray:
    """Log odds of being on: a group that tends to stay on borrows from the windows around."""
    from ntm_nwb.stats import _kernels

    centred = evidence - evidence.mean(0)
    step = ((groups.on - groups.off) * groups.level * groups.weight).sum(1)
    variance = groups.share * (1 - groups.share) * np.square(step)
    persistence = (centred[1:] * centred[:-1]).mean(0) / variance.clip(1e-9)
    ratio = np.exp(evidence.clip(-30, 30), dtype=np.float64)
    share, stay = groups.share.astype(np.float64), persistence.clip(0, 0.97).astype(np.float64)
    return np.log(_kernels.neighbours(ratio, share, stay), dtype=np.float32)


def _fit_groups(model: Expectation, states: np.ndarray) -> Groups:
    share = states.mean(0)
    centred = states - share
    surplus, variance, expected_on = np.zeros((3, states.shape[1], model.columns), np.float32)
    expected = np.zeros(model.columns, np.float32)
    for rows, observed, block, _ in model:
        surplus += centred[rows].T @ (observed - block)
        variance += np.square(centred[rows]).T @ block
        expected_on += states[rows].T @ block
        expected += block.sum(0)
    sd = np.sqrt(variance + 1e-6)
    unit = unit_rows(centred.T)
    # Regression on all groups at once, so that each keeps only what the others do not explain.
    together = unit @ unit.T + RIDGE * np.eye(len(unit), dtype=np.float32)
    z = np.linalg.solve(together, surplus / sd) * (1 + RIDGE)
    own = z * sd * expit((z * z - MEMBER_Z2) / 2)
    on = (1 + own / (expected_on + PRIOR_COUNT)).clip(0.05)
    off = (1 - own / (expected - expected_on + PRIOR_COUNT)).clip(0.05)
    return Groups(on, off, share.clip(1 - ALWAYS, ALWAYS), expected / model.windows)


def membership(
    units: Expectation, states: np.ndarray, rivals: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The z (topic, unit) of observed against expected counts while each group is on.

    What the groups marked in ``rivals`` (topic, topic) explain is left out. So is a unit's own
    vote: ``weight`` (topic, unit) says how much its spikes counted in the ``states``.
    """
    centred = states - states.mean(0)
    own = apart(centred.T, rivals).T
    pull = states * (1 - states) / np.linalg.norm(centred, axis=0).clip(1e-6)
    surplus, variance, echo = np.zeros((3, states.shape[1], units.columns))
    for rows, observed, expected, _ in units:
        surplus += own[rows].T @ (observed - expected)
        variance += np.square(own[rows]).T @ expected
        echo += pull[rows].T @ expected
    surplus -= weight * echo
    if units.rates.coupling.any():
        # A group's own spikes raise the population's gain, which makes all others seem to fall.
        change = surplus / variance.clip(1e-9)
        usual = np.quantile(change, 0.5, 1, weights=np.sqrt(variance) + 1e-9, method="inverted_cdf")
        surplus -= usual[:, None] * variance
    return surplus / np.sqrt(variance + 1e-3)


def apart(vectors: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Each row without what the rows marked in its row of ``rivals`` explain, at unit length."""
    return unit_rows(unmixing(vectors, rivals) @ vectors)


def unmixing(vectors: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """The matrix that takes out of each row its regression on its ``rivals``."""
    unit = unit_rows(vectors)
    alike = unit @ unit.T
    mixing = np.eye(len(unit), dtype=np.float32)
    for row, others in enumerate(rivals & ~np.eye(len(unit), dtype=bool)):
        among = alike[np.ix_(others, others)] + 0.01 * np.eye(others.sum())
        mixing[row, others] = -np.linalg.solve(among, alike[others, row])
    return mixing / np.linalg.norm(vectors, axis=1).clip(1e-20)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-20)


def members(z: np.ndarray) -> np.ndarray:
    """+1 and -1 for the units that stand out from chance and matter to the topic, else 0."""
    size = np.abs(z)
    chance = -ndtri(0.025 / z.shape[1])
    # With enough data nearly every unit differs from zero.
    leading = np.sqrt((size**4).sum(1) / np.square(size).sum(1).clip(1e-9))
    return (np.sign(z) * (size > np.maximum(chance, 0.2 * leading)[:, None])).astype(np.int8)
