"""Trajectories without trials: what follows, on average, a fluctuation of the population.

In a linear network driven by noise these averages obey the same dynamics as a free run. They
start one window after the fluctuation, so that the noise of its own window stays out.
"""

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed

import ntm_nwb as ntm
from ntm_network.averages import FEWEST_STEPS, FOLDS, UNITS, Averages, leading

LAGS = 20
FLUCTUATIONS = 12  # principal components whose sequels are averaged
SIGNALS = 1024  # to which more units than that are compressed
FEWEST_WINDOWS = 10 * FOLDS


def by_fluctuation(activity: xr.DataArray) -> Delayed:
    """The ``Averages`` that follow a rise by one SD in each principal component."""
    start, stop = activity["start"].values, activity["stop"].values
    stretch = np.r_[0, np.cumsum(np.abs(start[1:] - stop[:-1]) > 0.25 * activity.attrs["width"])]
    for lags in range(LAGS, FEWEST_STEPS - 1, -1):
        starts = np.flatnonzero(stretch[lags:] == stretch[:-lags])
        if len(starts) >= FEWEST_WINDOWS:
            break
    else:
        raise ntm.NtmError(
            f"without trials a network needs {FEWEST_WINDOWS} windows that {FEWEST_STEPS} more "
            f"follow without a gap, and there are {len(starts)}.\n"
            "Use a finer --bin, or name the trials with --windows and --bin."
        )
    blocks = activity.data.rechunk((-1, UNITS)).to_delayed().ravel()
    kept = max(16, SIGNALS // len(blocks))
    parts = [dask.delayed(_compressed)(block, kept) for block in blocks]
    return dask.delayed(_sequels)(parts, starts, lags)


def _compressed(block: np.ndarray, kept: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Signals (window, signal), their effects (signal, unit), and the units' means."""
    mean = block.mean(0, dtype=np.float64).astype(np.float32)
    centred = block - mean
    covariance = (centred.T @ centred).astype(np.float64) / len(block)
    spread = np.sqrt(covariance.diagonal())
    scale = 1 / np.where(spread > 0, spread, np.inf)
    axes = np.linalg.eigh(covariance * scale * scale[:, None])[1][:, -kept:]
    return centred @ (axes * scale[:, None]).astype(np.float32), axes.T * spread, mean


def _sequels(parts: list[tuple[np.ndarray, ...]], starts: np.ndarray, lags: int) -> Averages:
    from scipy.linalg import block_diag

    signals = np.hstack([part[0] for part in parts])
    effects = block_diag(*(part[1].astype(np.float32) for part in parts))
    mean = np.concatenate([part[2] for part in parts])
    triggers = leading(signals, FLUCTUATIONS)[0] * np.float32(np.sqrt(len(signals)))
    folds = np.array_split(starts, FOLDS)
    sums = np.array(
        [[triggers[own].T @ signals[own + lag + 1] for lag in range(lags)] for own in folds]
    ).swapaxes(1, 2)
    trials = np.zeros(sums.shape[:3], np.float32)
    trials += np.array([len(own) for own in folds])[:, None, None]
    sums = np.tensordot(sums, effects, 1) + trials[..., None] * mean
    names = np.array([f"fluctuation {place + 1}" for place in range(triggers.shape[1])])
    note = (
        "The windows are not the steps of short trials, so the network is fitted to the activity "
        f"in the {lags} windows after a fluctuation in each leading principal component. "
        "To fit trials, give both --windows and --bin."
    )
    return Averages(sums, trials, names, (note,))
