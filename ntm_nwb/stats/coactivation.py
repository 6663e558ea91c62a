"""Do the signals of a topic rise and fall together, more than shifted ones do?

Neighbouring blocks share slow drift, so held-out blocks alone cannot vouch for a slow
pattern. Fast and slow co-activation are therefore measured apart.
"""

from itertools import pairwise

import numpy as np
from scipy.sparse.linalg import svds
from scipy.stats import t as student

from ntm_nwb.recording.expectation import Block, Expectation, Part
from ntm_nwb.stats.residuals import Residuals
from ntm_nwb.stats.significance import blockwise_p

CANCELLED = 0.5  # of the variance that independent signals would have


def joint_moments(residuals: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Under each filter, the summed squares of single signals, and the summed products of two
    and of three *different* signals: (3, topic).

    The products are zero on average for independent signals, however skewed each is.
    """
    squares = np.square(residuals)
    series, alone = residuals @ filters.T, squares @ np.square(filters).T
    cubes = (np.square(filters) * filters) @ np.einsum("ws,ws->s", squares, residuals)
    pairs = np.square(series) - alone
    triples = (series * (pairs - 2 * alone)).sum(0) + 2 * cubes
    return np.stack([alone.sum(0), pairs.sum(0), triples])


def moments(model: Expectation, filters: np.ndarray) -> np.ndarray:
    """``joint_moments`` over all windows."""
    return model.total(_moments, filters)


def _moments(block: Block, filters: np.ndarray) -> np.ndarray:
    return joint_moments(block.residuals(), filters)


def runs_of(block: np.ndarray) -> list[slice]:
    """The windows of each block, from each window's ``block``."""
    borders = np.flatnonzero(np.diff(block, prepend=-1, append=-1)).tolist()
    return [slice(*ends) for ends in pairwise(borders)]


def block_scores(part: Part, filters: np.ndarray, block: np.ndarray, stretch: int) -> np.ndarray:
    """``joint_moments`` in each block, of fast changes and of all: (speed, moment, block, topic).

    Fast changes are those within ``stretch`` windows.
    """
    scores = []
    for rows in runs_of(block):
        whole = Block(part, rows).residuals()
        fast = fast_changes(whole, stretch)
        scores.append([joint_moments(fast, filters), joint_moments(whole, filters)])
    return np.moveaxis(np.array(scores, np.float64), 0, 2)


def fast_changes(residuals: np.ndarray, stretch: int) -> np.ndarray:
    """Residuals (window, signal) less their mean over each ``stretch`` of windows."""
    parts = np.array_split(residuals, max(len(residuals) // stretch, 1))
    return np.vstack([part - part.mean(0) for part in parts])


def slow_changes(residuals: Residuals, stretch: int) -> np.ndarray:
    """Residuals summed over stretches of windows and standardised: (stretch, signal)."""
    place = np.arange(residuals.windows) // max(stretch, residuals.windows // 1000)
    sums = np.zeros((place[-1] + 1, residuals.columns), np.float32)
    for block in residuals:
        own, place = np.split(place, [len(block)])
        stretches, firsts = np.unique(own, return_index=True)
        sums[stretches] += np.add.reduceat(block, firsts)
    sums -= sums.mean(0)
    return sums / np.sqrt(np.square(sums).sum(0) + 0.1 * residuals.windows)


def ceiling(changes: np.ndarray) -> float:
    """The largest variance that any weighting of the signals reaches."""
    if min(changes.shape) < 3 or not changes.any():
        return float(np.linalg.norm(changes, 2) ** 2)
    start = np.ones(min(changes.shape), np.float32)
    return float(svds(changes, 1, v0=start, tol=1e-2, return_singular_vectors=False)[0] ** 2)


def reliability_p(
    scores: np.ndarray, credit: np.ndarray, skew: np.ndarray, slow: np.ndarray, ceilings: np.ndarray
) -> np.ndarray:
    """p for each topic. ``scores`` stacks ``block_scores`` of real and shifted held-out data.

    ``credit`` is the share of single variance that does not count as noise, and
    ``skew`` is the ratio of triples to pairs in the training data.
    A topic passes on its fast co-activation. Or it passes on all of it, if its ``slow`` variance
    also beats the ``ceilings`` of shifted training data, which no fit to drift can do.
    """
    spread = max(
        ceilings.std(ddof=1) * np.sqrt(1 + 1 / len(ceilings)), 0.02 * ceilings.mean(), 1e-9
    )
    beats_drift = student.sf((slow - ceilings.mean()) / spread, len(ceilings) - 1)
    slow_p = np.maximum(blockwise_p(scores[:, 1, 1]), beats_drift)
    pairs, triples = scores[:, 0, 1].copy(), scores[:, 0, 2]
    pairs[0] += credit * scores[0, 0, 0]
    # A group that is rarely on shows most in its triples; their weight is that of the likelihood
    # ratio's expansion. Its pairs must agree, or the remains of a stronger group could pass.
    fast_p = blockwise_p(pairs + skew.clip(-2, 2) / 3 * triples)
    fast_p[blockwise_p(pairs) > 0.5] = 1
    # Signals that cancel under a filter are no group: it points along the gain, which was taken
    # out. They cancel when shifted too, and a long recording shows any slight difference.
    alone, together = scores[0, 1, :2].sum(1)
    cancel = together < -CANCELLED * alone
    return np.where(cancel, 1, np.minimum(fast_p / 0.8, slow_p / 0.2).clip(max=1))
