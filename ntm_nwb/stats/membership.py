"""Which signals belong to a group."""

import numpy as np
from scipy.special import ndtri

from ntm_nwb.recording.expectation import Block, Expectation
from ntm_nwb.stats.vectors import apart


def membership(
    model: Expectation, states: np.ndarray, rivals: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The z (topic, signal) of observed against expected counts while each group is on.

    What the groups marked in ``rivals`` (topic, topic) explain is left out. So is a signal's own
    vote: ``weight`` (topic, signal) says how much it counted in the ``states``.
    """
    centred = states - states.mean(0)
    own = apart(centred.T, rivals).T
    pull = states * (1 - states) / np.linalg.norm(centred, axis=0).clip(1e-6)
    surplus, variance, echo = model.total(_sums, own, pull)
    surplus -= weight * echo
    if (spiking := model.rates.coupling > 0).any():
        # A group's own spikes raise the population's gain, which makes all others seem to fall.
        change, weights = (surplus / variance.clip(1e-9))[:, spiking], np.sqrt(variance[:, spiking])
        usual = np.quantile(change, 0.5, 1, weights=weights + 1e-9, method="inverted_cdf")
        surplus -= usual[:, None] * variance * spiking
    return surplus / np.sqrt(variance + 1e-3)


def _sums(block: Block, own: np.ndarray, pull: np.ndarray) -> np.ndarray:
    (observed, expected), own, pull = block.compared(), own[block.rows].T, pull[block.rows].T
    sums = own @ (observed - expected), np.square(own) @ expected, pull @ expected
    return np.array(sums, np.float64)


def members(z: np.ndarray) -> np.ndarray:
    """+1 and -1 for the signals that stand out from chance and matter to the topic, else 0."""
    size = np.abs(z)
    chance = -ndtri(0.025 / z.shape[1])
    # With enough data nearly every unit differs from zero.
    leading = np.sqrt((size**4).sum(1) / np.square(size).sum(1).clip(1e-9))
    return (np.sign(z) * (size > np.maximum(chance, 0.25 * leading)[:, None])).astype(np.int8)
