"""The presentations and recalls of words, in order of time."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr
from scipy import linalg

LONGEST_GAP = 30  # missing events that are followed; more change a context no further
EVENTS_A_TERM = 50  # of a trend: NIfTI runs lose a mean, then a slope, then a curvature
FEWEST_DETRENDED = 5  # a run with fewer events is mostly rest, which set its trend


@dataclass(frozen=True)
class Events:
    """Each is one window, or all windows of a trial. Rest between trials is none."""

    of_window: np.ndarray  # (window,); -1 for none
    first: np.ndarray  # (event,): its first window
    segment: np.ndarray
    missed: np.ndarray  # events just before it that are not given, as when they are held out
    detrended: bool

    @classmethod
    def of(
        cls, windows: xr.DataArray, per_trial: bool, chosen: np.ndarray | bool = True
    ) -> "Events":
        trial, segment = windows["trial"].values, pd.factorize(windows["segment"].values)[0]
        real = ~windows["flank"].values & ((trial >= 0) | (trial < 0).all()) & chosen
        rows = np.lexsort([windows["start"].values, segment])
        rows = rows[real[rows]]
        of_window = np.full(len(trial), -1)
        pooled = per_trial and (trial >= 0).any()
        of_window[rows] = pd.factorize(trial[rows] if pooled else rows)[0]
        first = rows[np.unique(of_window[rows], return_index=True)[1]]
        # Rows of the table that are given but not chosen are no words, so they are not missed.
        absent = trial[first] - np.searchsorted(np.unique(trial[trial >= 0]), trial[first])
        missed = np.diff(absent, prepend=0).clip(0, LONGEST_GAP)
        missed[np.diff(segment[first], prepend=-1) != 0] = 0
        return cls(of_window, first, segment[first], missed, windows.attrs.get("axis") == "voxel")

    def means(self, values: np.ndarray) -> np.ndarray:
        """(event, column) from (window, column)."""
        return pd.DataFrame(values).groupby(self.of_window).mean().loc[0:].to_numpy()

    @property
    def runs(self) -> list[slice]:
        borders = np.flatnonzero(np.diff(self.segment, prepend=-1, append=-1))
        return [slice(*pair) for pair in pairwise(borders)]

    def trend(self, count: int) -> np.ndarray:
        """Orthonormal columns for what detrending has taken out of a run of ``count`` events."""
        if not self.detrended or count < FEWEST_DETRENDED:
            return np.empty((count, 0))
        terms = 1 + min(count // EVENTS_A_TERM, 2)
        return np.linalg.qr(np.vander(np.linspace(-1, 1, count), terms))[0]

    @cached_property
    def trends(self) -> np.ndarray:
        """The same for all runs, and a constant."""
        own = linalg.block_diag(*(self.trend(run.stop - run.start) for run in self.runs))
        return linalg.orth(np.c_[own, np.ones(len(own))])
