"""Do the signals of a topic rise and fall together, more than shifted ones do?

Neighbouring blocks share slow drift, so held-out blocks alone cannot vouch for a slow
pattern. Fast and slow co-activation are therefore measured apart.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds
from scipy.stats import t as student

from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.stats.significance import blockwise_p


def block_scores(
    model: Expectation, filters: np.ndarray, block: np.ndarray, stretch: int
) -> np.ndarray:
    """Summed products of different signals under ``filters`` (topic, signal): (2, block, topic).

    The first counts only changes within ``stretch`` windows, the second everything.
    """
    borders = np.flatnonzero(np.diff(block, prepend=-1, append=-1))
    scores = np.zeros((2, len(borders) - 1, len(filters)))
    for place, rows in enumerate(map(slice, borders[:-1], borders[1:])):
        whole = model.block(rows).residuals
        parts = np.array_split(whole, max(len(whole) // stretch, 1))
        fast = np.vstack([part - part.mean(0) for part in parts])
        for speed, residuals in enumerate((fast, whole)):
            alone = np.square(filters) @ np.square(residuals).sum(0)
            scores[speed, place] = np.square(residuals @ filters.T).sum(0) - alone
    return scores


def slow_changes(model: Expectation, stretch: int) -> np.ndarray:
    """Residuals summed over stretches of windows and standardised: (stretch, signal)."""
    stretch = max(stretch, model.windows // 1000)
    place = np.arange(model.windows)
    member = sparse.csc_array((np.ones(len(place), np.float32), (place // stretch, place)))
    sums = np.zeros((member.shape[0], model.columns), np.float32)
    for block in model:
        low, high = block.rows.start // stretch, (block.rows.stop - 1) // stretch + 1
        sums[low:high] += member[low:high, block.rows] @ block.residuals
    sums -= sums.mean(0)
    return sums / np.sqrt(np.square(sums).sum(0) + 0.1 * model.windows)


def ceiling(changes: np.ndarray) -> float:
    """The largest variance that any weighting of the signals reaches."""
    if min(changes.shape) < 3 or not changes.any():
        return float(np.linalg.norm(changes, 2) ** 2)
    start = np.ones(min(changes.shape), np.float32)
    return float(svds(changes, 1, v0=start, tol=1e-2, return_singular_vectors=False)[0] ** 2)


def reliability_p(scores: np.ndarray, slow: np.ndarray, ceilings: np.ndarray) -> np.ndarray:
    """p for each topic. ``scores`` stacks ``block_scores`` of real and shifted held-out data.

    A topic passes on its fast co-activation. Or it passes on all of it, if its ``slow`` variance
    also beats the ``ceilings`` of shifted training data, which no fit to drift can do.
    """
    spread = max(
        ceilings.std(ddof=1) * np.sqrt(1 + 1 / len(ceilings)), 0.02 * ceilings.mean(), 1e-9
    )
    beats_drift = student.sf((slow - ceilings.mean()) / spread, len(ceilings) - 1)
    slow_p = np.maximum(blockwise_p(scores[:, 1]), beats_drift)
    return np.minimum(blockwise_p(scores[:, 0]) / 0.75, slow_p / 0.25).clip(max=1)
