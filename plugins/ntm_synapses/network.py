"""What the other edges say about an edge. Arrays are (source, target)."""

import numpy as np

from ntm_synapses.mixture import CLEAR
from ntm_synapses.pairs import scaled

FIDELITIES = (0.0, 0.5, 0.8, 0.9)  # how far the synapses of a unit may keep to one sign
MISMATCH = 0.0025  # seconds by which an indirect effect may miss its expected delay
MARGIN = 1.5  # inputs that arrive together do more than their sum


def discount_indirect(
    evidence: np.ndarray, extra: np.ndarray, weight: np.ndarray, delay: np.ndarray
) -> None:
    """Lower the evidence for what clearer edges explain, through a third unit or from it."""
    before = evidence.copy()
    for target in range(len(evidence)):
        sources = np.flatnonzero(before[:, target] > 2)[:, None]
        thirds = np.flatnonzero(before[:, target] > CLEAR)
        own, explained = before[sources, target], np.zeros(len(sources))
        for link, way in (((sources, thirds), 1), ((thirds, sources), -1)):
            clearer = np.minimum(before[link], before[thirds, target]) > np.maximum(own, CLEAR)
            missed = delay[thirds, target] + way * delay[link] - delay[sources, target]
            passed = extra[link] * weight[thirds, target] * np.exp(-((missed / MISMATCH) ** 4))
            explained += np.where(clearer, passed, 0).sum(1)
        at = sources[:, 0], target
        left = 1 - MARGIN * explained * extra[at] / (extra[at] ** 2 + 1e-9)
        evidence[at] = scaled(evidence[at], left.clip(0, 1) ** 2)


def favour_own_sign(evidence: np.ndarray, extra: np.ndarray, assumed: float) -> None:
    """Expect of an edge the sign of its source's other edges, if the recording bears that out.

    ``assumed`` is the share of excitation on which the evidence rests so far.
    """
    source, target = np.nonzero(evidence > 1)
    inhibits, clear = (extra[source, target] < 0).astype(int), evidence[source, target] > CLEAR
    signs = np.zeros((len(evidence), 2))
    np.add.at(signs, (source[clear], inhibits[clear]), 1)
    usual = (signs.sum(0) + 4) / (signs.sum() + 8)
    # The chance of each sign, (kind of unit, sign), under the fidelity that fits best.
    laws = [fidelity * np.eye(2) + (1 - fidelity) * usual for fidelity in FIDELITIES]
    fits = [np.logaddexp.reduce(signs @ np.log(law.T) + np.log(usual), 1).sum() for law in laws]
    law = laws[np.argmax(fits)]
    others = signs[source] - clear[:, None] * np.eye(2)[inhibits]
    kind = others @ np.log(law.T) + np.log(usual)
    kind = np.exp(kind - np.logaddexp.reduce(kind, 1, keepdims=True))
    chance = (kind * law.T[inhibits]).sum(1)
    evidence[source, target] += np.log(chance / np.where(inhibits, 1 - assumed, assumed))
