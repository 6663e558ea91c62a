"""Words about calcium events."""

import numpy as np
import xarray as xr
from pydantic import Field

import ntm_nwb as ntm

FRAME = 0.1  # seconds; faster imaging is averaged, since single samples are mostly noise
BASELINE = 30.0  # seconds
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
        quantiles = self._frames(recording).quantiles(windows, [0.159, 0.5, 0.995])
        low, middle, top = quantiles[..., 0]
        # Events lie above the median, so the lower half is noise. Deconvolved traces have none.
        noise = np.maximum(middle - low, (top - middle) / 20)
        limits = middle + self.threshold * STEPS[:, None] * noise
        return xr.Dataset({"threshold": (("level", "roi"), limits)})

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        counts = self._frames(recording).count(windows, state["threshold"].values)
        return ntm.as_words(counts, "has an event")

    def _frames(self, recording: ntm.Recording) -> ntm.Frames:
        features = ntm.Features(rises, (self.decay,), 1, FRAME, BASELINE / 2)
        return ntm.Frames(recording, "roi", features)


def rises(samples: np.ndarray, rate: float, decay: float) -> np.ndarray:
    """(frame, roi, 1): what each frame adds to the decayed one before it, above the usual."""
    from scipy.ndimage import uniform_filter1d

    seconds, trace = samples.shape[1] / rate, samples.mean(1, dtype=np.float64)
    added = trace[1:] - np.exp(-seconds / decay) * trace[:-1]
    added -= uniform_filter1d(added, max(round(BASELINE / seconds), 20), axis=0)
    added[:, np.ptp(trace, axis=0) == 0] = 0  # rounding must not give a flat trace events
    return np.vstack([np.full_like(added[:1], np.nan), added])[..., None]
