"""p values for a connectivity plugin that has none: the same plugin, on jittered spikes."""

import numpy as np
import xarray as xr

from ntm_nwb.plugin.bases import Connectivity
from ntm_nwb.recording.jitter import jittered
from ntm_nwb.stats.significance import pooled_p
from ntm_nwb.workflows.estimation import estimate
from ntm_nwb.workflows.request import Request
from ntm_nwb.workflows.seeds import generator

FOR_MOMENTS = 20  # surrogates that give each pair its mean and SD
FOR_NULL = (4, 60)  # further ones that give the null of z; few pairs need more of them
POOL = 10_000  # values wanted in that null
MOST_POOLED = 1_000_000  # from each surrogate
FEWEST_STEPS = 5  # of the grid of spike times, in a cell of the jitter
FEWEST_FOR_SPREAD = 50  # pairs


def jitter_width(request: Request, seconds: float) -> float:
    return max(seconds, FEWEST_STEPS * request.recording.resolution)


def against_surrogates(
    method: Connectivity, found: xr.Dataset, request: Request, width: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """z and p of the tested pairs.

    A pair's own surrogates could not give a p below one in their number. So they only standardise
    it, and further surrogates, standardised alike, are pooled over all pairs.
    """
    tested, name = found["tested"].values, "score" if "score" in found else "weight"

    def surrogate(number: int) -> np.ndarray:
        rng = generator(seed, "surrogate", number)
        spikes = jittered(request.recording, request.windows, width, rng)
        values = estimate(method, spikes, request.windows, rng)[1][name].values[tested]
        return np.nan_to_num(values, posinf=0)

    mean, squares = np.zeros((2, tested.sum()))
    for number in range(FOR_MOMENTS):
        step = surrogate(number) - mean
        mean += step / (number + 1)
        squares += step**2 * number / (number + 1)
    spread = np.sqrt(squares / (FOR_MOMENTS - 1))
    # Sparse pairs hardly vary in twenty draws, and one coincidence would give them any z.
    spread = spread.clip(np.quantile(spread[spread > 0], 0.1) if spread.any() else np.inf)

    def standard(values: np.ndarray) -> np.ndarray:
        # An edge takes the sign of its weight, so only an excess in that direction counts.
        return (np.where(values < 0, -1, 1) * (values - mean) / spread).astype(np.float32)

    further = range(FOR_MOMENTS, FOR_MOMENTS + int(np.clip(POOL // len(mean), *FOR_NULL)))
    every = len(mean) // MOST_POOLED + 1
    null = np.concatenate([standard(surrogate(number))[::every] for number in further])
    z = standard(found[name].values[tested])
    if len(z) >= FEWEST_FOR_SPREAD:
        # Most pairs are unconnected. If they stand out too, it is by a rhythm that jitter blurs.
        real, chance = (np.quantile(np.abs(values), 0.7) for values in (z, null))
        z /= max(real / chance, 1) if chance else 1
    return z, pooled_p(z, null)
