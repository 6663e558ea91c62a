"""Words about calcium events."""

import numpy as np
import xarray as xr
from pydantic import Field

import ntm_nwb as ntm

STEPS = np.array([1, 1.6, 2.4])  # times the threshold, each worth a token


class CalciumWords(ntm.WordEncoder):
    """One word for each ROI, with up to three tokens for each rise of its trace beyond the
    indicator's decay and its own noise."""

    reads = "roi"

    decay: float = Field(1.0, gt=0)
    """Time constant of the indicator in seconds. A rough value will do."""
    threshold: float = Field(2.5, gt=0)
    """The smallest rise that is an event, in SD of the noise."""

    def fit(self, recording: ntm.Recording, windows: ntm.Windows) -> xr.Dataset:
        limits = ntm.Rises(recording, self.decay).limits(windows, self.threshold * STEPS)
        return xr.Dataset({"threshold": (("level", "roi"), limits)})

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        counts = ntm.Rises(recording, self.decay).count(windows, state["threshold"].values)
        return ntm.as_words(counts, "has an event")
