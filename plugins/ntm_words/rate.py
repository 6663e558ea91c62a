"""Firing more, firing less, and plain counts."""

import numpy as np
import xarray as xr
from pydantic import Field

import ntm_nwb as ntm

PAPER = (
    "Hathway P, Goodman DFM (2019). Neural topic modelling. Conference on Cognitive "
    "Computational Neuroscience."
)


class RateWords(ntm.WordEncoder):
    """Two words for each unit, "fires more" and "fires less". Graded words have one token for
    each whole SD between the count and its expectation, with bursts discounted in both; binary
    words mark the unit's highest and lowest rates."""

    citation = PAPER
    restates_rate = True

    binary: bool = False
    """One token for a rate beyond a percentile, as in the paper, in place of graded words."""
    percentile: float = Field(80.0, gt=50, lt=100)
    """A binary "fires more" lies above this percentile, and "fires less" below its mirror."""

    def fit(self, recording: ntm.Recording, windows: ntm.Windows) -> xr.Dataset:
        if not self.binary:
            return ntm.rates(recording, windows)
        rate = _rate(recording, windows).data
        limits = rate.map_blocks(self._limits, chunks=((2,), rate.chunks[1]), dtype=rate.dtype)
        return xr.Dataset({"low": ("unit", limits[0]), "high": ("unit", limits[1])})

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        if self.binary:
            rate = _rate(recording, windows)
            more, less = rate > state["high"], rate < state["low"]
        else:
            tokens = ntm.residuals(state, recording, windows).astype(np.int8)
            more, less = tokens.clip(0), (-tokens).clip(0)
        words = [ntm.as_words(more, "fires more"), ntm.as_words(less, "fires less", sign=-1)]
        return xr.concat(words, "word")

    def _limits(self, rate: np.ndarray) -> np.ndarray:
        rate = np.where(np.isnan(rate).all(0), 0, rate)
        shares = [100 - self.percentile, self.percentile]
        return np.nanpercentile(rate, shares, axis=0, method="nearest")


class CountWords(ntm.WordEncoder):
    """One word for each unit, with one token for each spike."""

    restates_rate = True

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        return ntm.as_words(recording.counts(windows), "fires")


def _rate(recording: ntm.Recording, windows: ntm.Windows) -> xr.DataArray:
    """Spikes in the usual window, scaled by how long this one was observed."""
    seconds = recording.exposure(windows)
    # Windows that differ by a frame's jitter count as equal, or ties would break at random.
    length = (seconds / windows.width * 20).round() / 20
    return recording.counts(windows) / length.clip(0.05)
