"""Which trials make a condition, and their averages, block by block."""

from collections.abc import Hashable
from typing import Any

import dask
import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

import ntm_nwb as ntm
from ntm_network.averages import FEWEST_STEPS, FOLDS, UNITS, Averages

MOST_VALUES = 20_000_000  # conditions × steps × units


def by_condition(activity: xr.DataArray, labels: xr.Dataset) -> Delayed:
    """The ``Averages`` of the trials."""
    from scipy import sparse

    trial, step = activity["trial"].values, activity["step"].values
    names, notes = _conditions(activity, labels)
    window = np.flatnonzero((trial >= 0) & names.notna().all(axis=1).to_numpy())
    trial, step, names = trial[window], step[window], names.iloc[window]
    condition = names.groupby(list(names)).ngroup().to_numpy()

    # A condition lasts as long as half of its trials do.
    lengths = pd.crosstab(condition, step).reindex(columns=range(step.max(initial=0) + 1))
    lengths = lengths.ge(lengths.max(axis=1) / 2, axis=0).cumprod(axis=1).sum(axis=1).to_numpy()
    long = lengths >= FEWEST_STEPS
    if not long.any():
        raise ntm.NtmError(
            f"a network is fitted to trials of at least {FEWEST_STEPS} windows, and most of these "
            "have fewer.\nCut the trials into steps with --bin, as in --bin 0.02."
        )
    if not long.all():
        notes.append(f"{(~long).sum()} conditions are left out: their trials are too short.")
    shape = int(long.sum()), int(lengths.max())
    if shape[0] * shape[1] * activity.shape[1] > MOST_VALUES:
        raise ntm.NtmError(
            f"{shape[0]:,} conditions of {shape[1]:,} steps and {activity.shape[1]:,} units are "
            f"more than the {MOST_VALUES:,} averages that a network is fitted to.\n"
            "Use a wider --bin, fewer labels, or select units with --where."
        )
    first = np.unique(condition, return_index=True)[1][long]
    keep = long[condition] & (step < lengths[condition])
    window, trial, step = window[keep], trial[keep], step[keep]
    condition = (np.cumsum(long) - 1)[condition[keep]]

    # Trials are dealt out in turn, so that every fold has its share of each condition.
    turn = pd.Series(trial).groupby(condition).rank(method="dense").to_numpy(int) - 1
    folds = min(FOLDS, turn.max() + 1)
    if folds < 3 and not activity.attrs["averaged"]:
        notes.append(
            "With fewer than 3 trials of each condition, noise that units share cannot be told "
            "from the response."
        )
    row = np.ravel_multi_index(((turn + condition) % folds, condition, step), (folds, *shape))
    adding = sparse.csr_array(
        (np.ones(len(row), np.float32), (row, window)), (folds * np.prod(shape), len(activity))
    )
    node = ntm.shared(adding)
    blocks = activity.data.rechunk((-1, UNITS)).to_delayed().ravel()
    sums = [dask.delayed(_sums)(node, block, (folds, *shape)) for block in blocks]
    return dask.delayed(Averages)(
        dask.delayed(np.concatenate)(sums, axis=-1),
        adding.sum(1).reshape(folds, *shape),
        _titles(names.iloc[first]),
        tuple(notes),
    )


def _sums(adding: Any, block: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return (adding @ block).reshape(*shape, -1)


def _conditions(activity: xr.DataArray, labels: xr.Dataset) -> tuple[pd.DataFrame, list[str]]:
    """The values, for each window, that together name its condition; and notes on the others."""
    trial = activity["trial"].values
    if activity.attrs["averaged"]:
        return pd.DataFrame({"condition": trial}), []
    trials = len(np.unique(trial[trial >= 0]))
    columns: dict[Hashable, np.ndarray] = {}
    notes = []
    for name, label in labels.data_vars.items():
        if label.dims != ("window",):
            continue
        values = pd.Series(label.values)[trial >= 0]
        repeats = label.attrs["kind"] == "category" or values.nunique() <= trials / 2
        if repeats and values.groupby(trial[trial >= 0]).nunique().max() == 1:
            # A label may start late in its trial, or end early.
            columns[name] = pd.Series(label.values).groupby(trial).transform("first").to_numpy()
        else:
            reason = "changes within trials" if repeats else "has too many values"
            notes.append(f'The network\'s conditions ignore "{name}", which {reason}.')
    return pd.DataFrame(columns or {"condition": np.full(len(trial), "all")}), notes


def _titles(names: pd.DataFrame) -> np.ndarray:
    if names.shape[1] == 1:
        return np.array(names.iloc[:, 0].tolist())
    words = names.map(lambda value: value if isinstance(value, str) else f"{value:g}")
    return np.array([", ".join(row) for row in words.to_numpy()])
