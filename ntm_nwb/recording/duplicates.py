"""Units that hold the same spikes, because the sorter gave them to both."""

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.spikes import UNITS_PER_BLOCK, Trains

SAME_SPIKE = 0.0003  # seconds by which two copies of a spike lie apart, at most
SHARED = 0.1  # of the sparser unit's spikes; synchronous cells share a few hundredths so closely
SAMPLE = 400  # spikes of it that are looked at


def duplicated(recording: Recording, pairs: np.ndarray) -> np.ndarray:
    """Those of the ``pairs`` (2, pair) of units that share spikes. A coarse clock shows none."""
    if not pairs.size or recording.resolution > SAME_SPIKE:
        return pairs[:, :0]
    blocks = recording.spikes.loaded[0]  # as stored, so that only these units are fetched
    block, local = np.divmod(recording.rows[pairs], UNITS_PER_BLOCK)
    tasks: list[Delayed] = []
    keys, key = np.unique(block, axis=1, return_inverse=True)
    for place, (first, second) in enumerate(keys.T):
        own = local[:, key.ravel() == place]
        tasks.append(dask.delayed(_shares)(blocks[first], blocks[second], own))
    shares = np.concatenate(dask.compute(*tasks))
    return pairs[:, np.sort(np.argsort(key.ravel(), kind="stable")[shares > SHARED])]


def _shares(first: Trains, second: Trains, pairs: np.ndarray) -> list[float]:
    """The share of coincident spikes, less that at a lag of a few milliseconds."""
    found = []
    for one, other in pairs.T:
        sparse, dense = sorted((first[one], second[other]), key=len)
        sparse = sparse[:: len(sparse) // SAMPLE + 1]
        lags = np.array([[0], [10]]) * SAME_SPIKE
        low, high = (
            np.searchsorted(dense, sparse + lags + end) for end in (-SAME_SPIKE, SAME_SPIKE)
        )
        now, aside = (high > low).sum(1) / max(len(sparse), 5 / SHARED)  # five spikes at least
        found.append(now - aside)
    return found
