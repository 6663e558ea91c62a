"""Rises of calcium traces, beyond the indicator's decay and each trace's own noise."""

from collections.abc import Sequence

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from scipy.ndimage import convolve1d, maximum_filter1d, uniform_filter1d

from ntm_nwb.recording import intervals
from ntm_nwb.recording.frames import Features, Frames, _Block
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.windows import Windows

AVERAGED = 0.1  # seconds; single samples of faster imaging are mostly noise
BASELINE = 30.0  # seconds


class Rises(Frames):
    """What the trace of each ROI gains from one tenth of a second to the next.

    It is judged once a ``frame``. ``decay`` is the indicator's time constant; both are seconds.
    """

    def __init__(self, recording: Recording, decay: float, frame: float = AVERAGED) -> None:
        super().__init__(recording, "roi", Features(rises_of, (decay,), 1, frame, BASELINE / 2))

    def limits(self, windows: Windows, deviations: Sequence[float] | np.ndarray) -> da.Array:
        """(level, roi): the rises that lie so many SD of the noise above the usual."""
        low, middle, top = self.quantiles(windows, [0.159, 0.5, 0.995])[..., 0]
        # Events lie above the median, so the lower half is noise. Deconvolved traces have none.
        noise = np.maximum(middle - low, (top - middle) / 20)
        return middle + np.asarray(deviations)[:, None] * noise

    def onsets(self, limits: da.Array) -> list[Delayed]:
        """For each series: its frame period, and each ROI's events and observed intervals."""
        ends = np.cumsum([columns for _, columns in self._series])
        return [
            dask.delayed(_onsets)(blocks, limits[end - columns : end])
            for (blocks, columns), end in zip(self._series, ends, strict=True)
        ]


def rises_of(samples: np.ndarray, rate: float, decay: float) -> np.ndarray:
    """(frame, roi, 1): what each frame adds to the decayed one before it, above the usual."""
    seconds, trace = samples.shape[1] / rate, samples.mean(1, dtype=np.float64)
    added = trace[1:] - np.exp(-seconds / decay) * trace[:-1]
    added -= uniform_filter1d(added, max(round(BASELINE / seconds), 20), axis=0)
    if (reach := round(AVERAGED / seconds)) > 1:
        # The mean of the frames ahead less that of those behind, which peaks at an onset.
        added = convolve1d(added, np.bartlett(2 * reach + 1), axis=0, mode="constant")
    added[:, np.ptp(trace, axis=0) == 0] = 0  # rounding must not give a flat trace events
    return np.vstack([np.full_like(added[:1], np.nan), added])[..., None]


def _onsets(
    blocks: list[_Block], limits: np.ndarray
) -> tuple[float, list[np.ndarray], list[np.ndarray]]:
    frames = np.vstack([block.edges for block in blocks])
    period = float(np.mean(np.diff(frames))) if len(frames) else AVERAGED
    reach = max(round(AVERAGED / period), 1)
    events, observed = [], []
    spans: dict[bytes, np.ndarray] = {}  # most ROIs are observed alike
    for column, limit in enumerate(limits):
        rises = np.concatenate([block.values[:, column, 0] for block in blocks])
        known = ~np.isnan(rises)
        rises[~known] = -np.inf
        peak = (rises > limit) & (rises == maximum_filter1d(rises, 2 * reach + 1))
        events.append(frames[peak, 0])
        if (key := np.packbits(known).tobytes()) not in spans:
            spans[key] = intervals.union(frames[known])
        observed.append(spans[key])
    return period, events, observed
