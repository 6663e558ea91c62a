"""Words about calcium events."""

import numpy as np
import xarray as xr
from pydantic import Field

import ntm_nwb as ntm

STEPS = np.arange(1, 17)  # times the threshold, each worth a token


class CalciumWords(ntm.WordEncoder):
    """One word for each ROI, with tokens in proportion to each rise of its trace beyond the
    indicator's decay."""

    reads = "roi"

    decay: float = Field(1.0, gt=0)
    """Time constant of the indicator in seconds. A rough value will do."""
    threshold: float = Field(1.5, gt=0)
    """The rise that is worth one token, in SD of the noise."""

    def fit(self, recording: ntm.Recording, windows: ntm.Windows) -> xr.Dataset:
        limits = ntm.Rises(recording, self.decay).limits(windows, self.threshold * STEPS)
        return xr.Dataset({"threshold": (("level", "roi"), limits)})

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        counts = ntm.Rises(recording, self.decay).count(windows, state["threshold"].values)
        return ntm.as_words(counts, "has an event")
