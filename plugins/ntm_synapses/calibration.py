"""From evidence to p values, and a last check of those against the bulk of the pairs."""

import numpy as np

from ntm_synapses.mixture import CLEAR
from ntm_synapses.pairs import SEARCH, scaled

SAMPLE = 200_000  # pairs


def p_values(evidence: np.ndarray) -> np.ndarray:
    """A mean of likelihood ratios has the tail of a single one, however many it is taken over.

    The constants fit simulated noise near the bulk, and vanish in the tail.
    """
    evidence = evidence.clip(0)
    p = np.exp(-evidence, dtype=float)
    p *= (1 + 2.5 * np.exp(-evidence)) / np.sqrt(np.pi * (evidence + SEARCH))
    return np.minimum(p, 1, out=p)


def deflate(evidence: np.ndarray, tested: np.ndarray) -> float:
    """Scale evidence down if more pairs have some than chance and synapses explain.

    Returns the factor. Synapses may be the clear cases, up to 40%, and a few of the rest.
    """
    values, factor = evidence[tested][:: tested.sum() // SAMPLE + 1], 1.0
    grid = np.linspace(CLEAR, 0, 100)
    for among, chance, allowed in ((values, 0.3, 0.4), (values[values < CLEAR], 0.1, 0.12)):
        if len(among) >= 50:
            found = np.quantile(among, 1 - allowed - 2 * np.sqrt(allowed / len(among)))
            expected = np.interp(chance, p_values(grid), grid)
            factor = min(factor, (expected + SEARCH) / (max(found, expected) + SEARCH))
    evidence[:] = scaled(evidence, factor)
    return factor
