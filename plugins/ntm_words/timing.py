"""Words about when a unit fires: early, not at all, in bursts, or with long pauses."""

from functools import partial

import numpy as np
import xarray as xr
from pydantic import Field

import ntm_nwb as ntm

FEWEST_UNITS = 8  # that get a word for silence, however quiet they are


class OnsetWords(ntm.WordEncoder):
    """One word for each unit that fires right at the start of a window, such as a stimulus."""

    once_a_window = True

    seconds: float = Field(0.05, gt=0)
    """How soon after the start of the window the unit must fire."""

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        require_resolution(recording, self.seconds, "onset")
        early = np.column_stack(
            [windows.start, np.minimum(windows.start + self.seconds, windows.stop)]
        )
        return ntm.as_words(recording.counts(ntm.Windows(early)).clip(max=1), "fires at onset")


class SilenceWords(ntm.WordEncoder):
    """One word for each unit that does not fire at all in a window, although it usually does."""

    once_a_window = True

    def fit(self, recording: ntm.Recording, windows: ntm.Windows) -> xr.Dataset:
        counts = recording.counts(windows)
        fires = (counts > 0).sum("window") / counts.count("window").clip(1)
        return xr.Dataset({"fires": ("unit", fires.data)})

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        fires = state["fires"].values
        busy = np.flatnonzero(fires >= min(0.5, np.sort(fires)[-FEWEST_UNITS:][0]))
        silent = 1 - recording.counts(windows).isel(unit=busy).clip(max=1)
        return ntm.as_words(silent, "is silent", sign=-1, origins=busy)


class BurstWords(ntm.WordEncoder):
    """One word for each unit, with a token for each run of spikes in quick succession."""

    seconds: float = Field(0.01, gt=0)
    """The longest interval between the spikes of a burst."""

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        require_resolution(recording, self.seconds, "burst")
        return ntm.as_words(ntm.event_counts(recording, windows, self._first_spikes), "bursts")

    def _first_spikes(self, unit: int, times: np.ndarray, intervals: np.ndarray) -> np.ndarray:
        quick = intervals <= self.seconds + 1e-6  # on a grid, some intervals lie on the limit
        return times[quick & ~np.r_[False, quick][:-1]]


class IntervalWords(ntm.WordEncoder):
    """One word for each unit, with a token in the middle of each unusually long interval."""

    times: float = Field(3.0, gt=1)
    """How many times the unit's mean interval a long one lasts."""

    def fit(self, recording: ntm.Recording, windows: ntm.Windows) -> xr.Dataset:
        return ntm.rates(recording, windows)[["mean"]]

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        detect = partial(_middles, self.times / state["mean"].values.clip(1e-9))
        return ntm.as_words(ntm.event_counts(recording, windows, detect), "pauses", sign=-1)


def require_resolution(recording: ntm.Recording, seconds: float, words: str) -> None:
    if (grid := recording.resolution) > 1.01 * seconds:
        raise ntm.NtmError(
            f"spike times lie on a grid of {grid * 1000:g} ms, too coarse for these {words} words."
            f"\nLeave out --words {words}, or raise --{words}-seconds."
        )


def _middles(limits: np.ndarray, unit: int, times: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    return (times + intervals / 2)[intervals > limits[unit]]
