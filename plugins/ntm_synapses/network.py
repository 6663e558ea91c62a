"""What the other edges say about an edge. Arrays are (source, target)."""

import numpy as np

from ntm_synapses.mixture import CLEAR, DOUBT
from ntm_synapses.pairs import scaled

FIDELITIES = (0.0, 0.5, 0.8, 0.9)  # how far the synapses of a unit may keep to one sign
MISMATCH = 0.0025  # seconds by which an indirect effect may miss its expected delay
MOST_HIDDEN = 0.3  # variance that unrecorded units may add to a z
MOST_RECIPROCAL = 4.0  # times the density of edges
MARGIN = 1.5  # inputs that arrive together do more than their sum


def discount_indirect(
    evidence: np.ndarray, extra: np.ndarray, weight: np.ndarray, delay: np.ndarray
) -> None:
    """Lower the evidence for what stronger edges explain, through a third unit or from it."""
    before = evidence.copy()
    for target in range(len(evidence)):
        sources = np.flatnonzero(before[:, target] > 2)[:, None]
        thirds = np.flatnonzero(before[:, target] > CLEAR)
        own, explained = np.abs(extra[sources, target]), np.zeros(len(sources))
        for link, way in (((sources, thirds), 1), ((thirds, sources), -1)):
            least = np.minimum(np.abs(extra[link]), np.abs(extra[thirds, target]))
            stronger = (before[link] > CLEAR) & (least > own)
            missed = delay[thirds, target] + way * delay[link] - delay[sources, target]
            passed = extra[link] * weight[thirds, target] * np.exp(-((missed / MISMATCH) ** 4))
            explained += np.where(stronger, passed, 0).sum(1)
        at = sources[:, 0], target
        left = 1 - MARGIN * explained * extra[at] / (extra[at] ** 2 + 1e-9)
        evidence[at] = scaled(evidence[at], left.clip(0, 1) ** 2)


def allow_for_hidden(evidence: np.ndarray, weight: np.ndarray) -> None:
    """Unrecorded units pass effects on too. Those are smaller than a synapse's by its weight."""
    clear = evidence > CLEAR
    if clear.any():
        variance = np.median(weight[clear] ** 2 * 2 * evidence[clear])
        evidence[:] = scaled(evidence, 1 / (1 + min(variance, MOST_HIDDEN)))


def favour_own_sign(
    evidence: np.ndarray, extra: np.ndarray, excites: np.ndarray, assumed: float
) -> None:
    """Expect of an edge the sign of its source's other edges, if the recording bears that out.

    ``excites`` is the chance of excitation, given that its share of all synapses is ``assumed``.
    """
    votes = (evidence > CLEAR)[..., None] & np.dstack([extra > 0, extra < 0])
    signs = votes.sum(1)
    usual = (signs.sum(0) + 4) / (signs.sum() + 8)
    # The chance of each sign, (kind of unit, sign), under the fidelity that fits best.
    laws = [fidelity * np.eye(2) + (1 - fidelity) * usual for fidelity in FIDELITIES]
    fits = [np.logaddexp.reduce(signs @ np.log(law.T) + np.log(usual), 1).sum() for law in laws]
    law = laws[np.argmax(fits)]
    for source, row in enumerate(evidence):
        others = signs[source] - np.array([[0, 0], [1, 0], [0, 1]])  # no edge votes on itself
        kind = others @ np.log(law.T) + np.log(usual)
        chance = np.exp(kind - np.logaddexp.reduce(kind, 1, keepdims=True)) @ law
        gains = (chance / [assumed, 1 - assumed])[votes[source] @ [1, 2]].T
        up, down = gains[0] * excites[source], gains[1] * (1 - excites[source])
        row += np.log(up + down)
        # The weight must not claim one sign on the evidence for the other.
        np.minimum(row, DOUBT, out=row, where=np.where(extra[source] > 0, down > up, up > down))


def favour_reciprocal(evidence: np.ndarray, tested: np.ndarray) -> None:
    """Expect an edge the more where one runs back, as far as the recording has such pairs."""
    clear = evidence > CLEAR
    density = clear.sum() / max(tested.sum(), 1)
    excess = max(((clear & clear.T).sum() + 2) / (density * clear.sum() + 2), 1)
    excess = min(excess, MOST_RECIPROCAL)
    evidence[clear.T] += np.log(excess)
    evidence -= np.log(1 + density * (excess - 1))
