"""Activity and labels, cut into the parts that a reducer is fitted and tested on."""

from dataclasses import dataclass, replace

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.recording.activity import read_activity
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.windows import Windows
from ntm_nwb.stats.tuning import PIECES, shuffled_pieces
from ntm_nwb.workflows.layout import Layout

HELD_BYTES = 400_000_000  # activity up to this size is counted once; beyond it, for each pass


@dataclass(frozen=True)
class Part:
    """What a reducer is given: rows of windows and their flanks."""

    activity: xr.DataArray  # on dask
    labels: xr.Dataset
    windows: np.ndarray  # the place of each row that is no flank among all windows

    @property
    def real(self) -> np.ndarray:
        return np.flatnonzero(~self.activity["flank"].values)

    def shuffled(self, rng: np.random.Generator) -> "Part":
        """Labels that keep their course within trials or short pieces, and fit no activity."""
        real, trial = self.real, self.activity["trial"].values
        in_pieces = np.arange(len(trial))
        in_pieces[real] = shuffled_pieces(real, rng, int(np.clip(len(real) / 10, PIECES, 200)))
        labels = self.labels.copy()
        for name in label_names(labels):
            rows = in_pieces
            if labels[name].attrs["per_trial"]:
                known = np.flatnonzero(labels[name].notnull().values)
                _, first, place = np.unique(trial[known], return_index=True, return_inverse=True)
                rows = np.arange(len(trial))
                rows[known] = known[rng.permutation(first)][place]
            labels[name] = labels[name].variable[rows]
        return replace(self, labels=labels)


@dataclass(frozen=True)
class Samples:
    layout: Layout
    activity: xr.DataArray  # (row of the layout, unit) on dask; NaN where unobserved
    labels: xr.Dataset  # for each real window

    @classmethod
    def read(
        cls, recording: Recording, axis: str, layout: Layout, labels: xr.Dataset, width: float
    ) -> "Samples":
        activity = read_activity(recording, axis, layout.rows, width)
        activity.attrs["averaged"] = bool(recording.source.get("conditions") and not labels)
        return cls(layout, activity.persist() if activity.nbytes < HELD_BYTES else activity, labels)

    @property
    def units(self) -> dict:
        """The coordinates of the activity's columns."""
        return {name: coord.variable for name, coord in self.activity.coords.items()}

    @property
    def windows(self) -> Windows:
        return self.layout.windows

    def mean(self, chosen: np.ndarray) -> xr.DataArray:
        """Of each unit in these windows, on dask; 0 for one that was observed in none."""
        rows = np.flatnonzero(chosen[self.layout.owner] & ~self.layout.flank)
        known = self.activity.variable[rows]
        mean = known.sum("window", dtype=float) / known.count("window").clip(1)
        return xr.DataArray(mean.astype(np.float32))

    def part(self, chosen: np.ndarray, fill: np.ndarray) -> Part:
        """The chosen windows, with each unit's ``fill`` where it was not observed."""
        rows, coords = self.layout.part(chosen)
        flank, owner = self.layout.flank[rows], self.layout.owner[rows]
        activity = self.activity if len(rows) == len(self.activity) else self.activity[rows]
        activity = activity.copy(data=da.where(da.isnan(activity.data), fill, activity.data))
        labels = self.labels.copy()
        names = label_names(labels)
        labels = labels.drop_vars(names)
        for name in names:
            label = self.labels[name].variable
            values = label.values[owner]
            values[flank] = None if values.dtype == object else np.nan
            attrs = label.attrs | {"per_trial": _holds_for_trials(values, coords["trial"][1])}
            labels[name] = xr.Variable("window", values, attrs, fastpath=True)
        return Part(activity.assign_coords(coords), labels.assign_coords(coords), owner[~flank])


def label_names(labels: xr.Dataset) -> list[str]:
    return [str(name) for name, label in labels.data_vars.items() if label.dims == ("window",)]


def _holds_for_trials(values: np.ndarray, trial: np.ndarray) -> bool:
    known = ~pd.isna(values)
    trials = pd.Series(pd.factorize(values[known])[0]).groupby(trial[known])
    several = known.sum() > trials.ngroups > 1
    return bool(several and (trial[known] >= 0).all() and (trials.nunique() == 1).all())
