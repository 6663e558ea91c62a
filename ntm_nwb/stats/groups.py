"""Topics as groups of signals that are on or off together, under a Poisson model."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from ntm_nwb.recording.expectation import Block, Expectation
from ntm_nwb.stats.coactivation import moments
from ntm_nwb.stats.vectors import unit_rows

PRIOR_COUNT = 1.0  # spikes; keeps a nearly silent signal from weighing much
USUAL_SHARE = 0.07
# Where a signal's true z may lie, and with what chance: most signals are in no given group.
TRUE_Z = np.array([0, 1.5, 2.5, 3.5, 5, 7, -2.5, -4], np.float32)
PRIOR_Z = np.array([0.92, 0.015, 0.015, 0.015, 0.015, 0.016, 0.002, 0.002], np.float32)
RIDGE = 0.05
STRONG_SD = 5.0  # how far a group must move its signals for its state to be plain
DRIFT_LAG = 20  # windows
STEP = 0.6  # of the way to the new states in each round


class Groups(NamedTuple):
    """``on`` and ``off`` are (topic, signal): the rate in that state, over the expectation."""

    on: np.ndarray
    off: np.ndarray
    share: np.ndarray  # (topic,) of the time spent on
    level: np.ndarray  # (signal,) mean expectation in a window

    def flipped(self, rows: np.ndarray) -> "Groups":
        """The same groups, with on and off swapped where ``rows`` is true."""
        on, off = np.where(rows[:, None], (self.off, self.on), (self.on, self.off))
        return Groups(on, off, np.where(rows, 1 - self.share, self.share), self.level)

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


def leans_upward(model: Expectation, weights: np.ndarray) -> np.ndarray:
    """Whether the signals of each topic mostly rise together rather than fall together."""
    # Weak groups say little either way, and groups that are rarely on are the usual kind.
    return moments(model, weights)[2] > -2 * np.sqrt(6 * model.windows) - 0.05 * model.windows


def refine(
    model: Expectation, activation: np.ndarray, upward: np.ndarray, rounds: np.ndarray
) -> Groups:
    """Expectation-maximisation from a first ``activation`` (window, topic), for each topic's
    number of ``rounds``.

    In plain EM, states and weights each confirm the noise that they were drawn from, and a weak
    group stays where it started. As in approximate message passing, that echo is taken out.
    """
    signed = np.where(upward, activation, -activation)
    rare = signed > np.quantile(signed, 1 - USUAL_SHARE, axis=0)
    states = np.where(upward, rare, ~rare).astype(np.float32)
    echo = np.zeros((len(upward), model.columns), np.float32)
    groups, reaction = _fit_groups(model, states, echo, upward)
    for done in range(rounds.max()):
        # A strong group has nothing to gain, and if it is graded it would drift from its topic.
        weak = (np.linalg.norm(groups.loading, axis=1) < STRONG_SD) | (done < 2)
        weak &= done < rounds
        if not weak.any():
            break
        fresh = infer_states(model, groups, reaction * min(done, 1))
        step = weak * np.float32(STEP if done else 1)
        states += step * (fresh - states)
        votes = groups.weight * np.outer((fresh * (1 - fresh)).sum(0), groups.level)
        echo += step[:, None] * (votes - echo)
        groups, reaction = _fit_groups(model, states, echo, upward)
    return groups


def infer_states(
    model: Expectation, groups: Groups, reaction: np.ndarray | float = 0
) -> np.ndarray:
    """The chance (window, topic) that each group is on."""
    weight, change = groups.weight, groups.on - groups.off
    # What one group adds to the log odds of another, through the signals that they share.
    crosstalk = (change * groups.level) @ weight.T
    np.fill_diagonal(crosstalk, 0)
    found = model.stack(_evidence, weight, change)
    evidence, size = found[:, :-1].copy(), found[:, -1:].copy()
    size /= groups.level.sum()
    evidence -= reaction

    def unexplained(states: np.ndarray) -> np.ndarray:
        return evidence - size * ((states - groups.share) @ crosstalk)

    def settle(prior: np.ndarray) -> np.ndarray:
        states = _expit(evidence + prior)
        for step in (0.5, 0.5, 1.0):
            states += step * (_expit(unexplained(states) + prior) - states)
        return states

    alone = unexplained(settle(logit(groups.share)))
    return settle(_prior_from_neighbours(alone, groups)).astype(np.float32)


def _evidence(block: Block, weight: np.ndarray, change: np.ndarray) -> np.ndarray:
    """(window, topic + 1): the log likelihood ratios, and last the summed expectation."""
    observed, expected = block.compared()
    return np.column_stack([observed @ weight.T - expected @ change.T, expected.sum(1)])


def _expit(odds: np.ndarray) -> np.ndarray:
    """numpy's tanh runs on vector units, and scipy's expit does not."""
    return 0.5 + 0.5 * np.tanh(0.5 * odds)


def _prior_from_neighbours(evidence: np.ndarray, groups: Groups) -> np.ndarray:
    """Log odds of being on: a group that tends to stay on borrows from the windows around."""
    from ntm_nwb.stats import _kernels

    centred = evidence - evidence.mean(0)
    step = ((groups.on - groups.off) * groups.level * groups.weight).sum(1)
    variance = groups.share * (1 - groups.share) * np.square(step)
    near, far = (
        (centred[lag:] * centred[: len(centred) - lag]).sum(0) / len(centred)
        for lag in (1, min(DRIFT_LAG, len(centred)))
    )
    # What lasts longer may be the units' own drift, which a group must not learn to follow.
    persistence = (near - far.clip(0)) / variance.clip(1e-9)
    ratio = np.exp(evidence.clip(-30, 30), dtype=np.float64)
    share, stay = groups.share.astype(np.float64), persistence.clip(0, 0.97).astype(np.float64)
    return np.log(_kernels.neighbours(ratio, share, stay), dtype=np.float32)


def _fit_groups(
    model: Expectation, states: np.ndarray, echo: np.ndarray, upward: np.ndarray
) -> tuple[Groups, np.ndarray]:
    """The groups, and how much of its own state each window will hear back through them.

    ``echo`` (topic, signal) is the part of a signal's surplus that is its own vote in ``states``.
    """
    centred = states - states.mean(0)
    sums = model.total(_sums, centred)
    (surplus, variance), level = np.split(sums[:-1], 2), sums[-1] / model.windows
    sd = np.sqrt(variance + PRIOR_COUNT)
    unit = unit_rows(centred.T)
    # Regression on all groups at once, so that each keeps only what the others do not explain.
    together = unit @ unit.T + RIDGE * np.eye(len(unit), dtype=np.float32)
    mean, doubt = _shrink(np.linalg.solve(together, (surplus - echo) / sd) * (1 + RIDGE))
    # The data of a weak group hardly say how often it is on, and most groups are seldom on.
    usual = np.where(upward, USUAL_SHARE, 1 - USUAL_SHARE)
    share = (0.85 * states.mean(0) + 0.15 * usual).astype(np.float32)
    change = mean / sd
    on, off = 1 + change * (1 - share[:, None]), 1 - change * share[:, None]
    return Groups(on.clip(0.05), off.clip(0.05), share, level), centred * ((doubt / sd**2) @ level)


def _sums(block: Block, centred: np.ndarray) -> np.ndarray:
    """(2 topics + 1, signal): the surplus under each state, its variance, and the expectation."""
    (observed, expected), own = block.compared(), centred[block.rows].T
    observed -= expected
    return np.vstack([own @ observed, np.square(own) @ expected, expected.sum(0)])


def _shrink(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Posterior mean and variance of the true z, under a prior that each topic learns."""
    side = np.where((z * z * z).sum(1, keepdims=True) < 0, np.float32(-1), np.float32(1))
    inside = (z * side).clip(TRUE_Z.min(), TRUE_Z.max())
    mean, square = np.empty((2, *z.shape), np.float32)
    for topic, row in enumerate(inside):
        likelihood, prior = np.exp(-np.square(row - TRUE_Z[:, None]) / 2), PRIOR_Z
        for _ in range(4):
            shares = prior * (likelihood @ (1 / (prior @ likelihood))) / len(row)
            prior = 0.8 * shares + 0.2 * PRIOR_Z
        total, first, second = (prior * TRUE_Z ** np.arange(3, dtype="f4")[:, None]) @ likelihood
        mean[topic], square[topic] = first / total, second / total
    return z + side * (mean - inside), square - np.square(mean)
