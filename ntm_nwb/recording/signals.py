"""Sampled signals of many channels: LFP, and the traces of ROIs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording import intervals
from ntm_nwb.recording.tables import Table

SAMPLES_PER_READ = 4_000_000


@dataclass(frozen=True, eq=False)
class Signals:
    """Nothing is read until it is asked for, and the callables can be sent to a worker."""

    name: str
    kind: Literal["channel", "roi"]
    # A row for each column of the data. Always ``id``; where known ``region``, ``depth`` and
    # ``probe``, and for ROIs the centre, ``x`` and ``y``, in pixels.
    table: Table
    samples: int
    # Seconds of the samples [first, last), on the recording's clock. May hold gaps and NaN.
    times: Callable[[int, int], np.ndarray]
    # Their values, (sample, column) in float32, with conversion and offset applied.
    read: Callable[[int, int], np.ndarray]
    # The pixels of all ROIs, (3, pixel): the ROI's row, x and y. Empty if the source has none.
    pixels: Callable[[], np.ndarray] | None = None

    @cached_property
    def rate(self) -> float:
        """The usual number of samples per second."""
        steps = np.diff(self.times(0, min(self.samples, 10_000)))
        if not (steps > 0).any():
            raise NtmError(f'the series "{self.name}" has no rising times.\nChoose another.')
        usual = np.median(steps[steps > 0])
        return float(f"{1 / steps[np.abs(steps - usual) <= usual / 2].mean():.5g}")

    @cached_property
    def observed(self) -> np.ndarray:
        """Intervals (n, 2) without a gap in the samples."""
        spans = [intervals.NO_TIME]
        for first in range(0, self.samples, SAMPLES_PER_READ):
            times = self.times(max(first - 1, 0), min(first + SAMPLES_PER_READ, self.samples))
            begin, end = runs_of_samples(times, self.rate).T
            spans.append(np.column_stack([times[begin], times[end - 1] + 1 / self.rate]))
        return intervals.union(np.vstack(spans))


def runs_of_samples(times: np.ndarray, rate: float) -> np.ndarray:
    """[first, last) of each run of samples whose times are known and go on without a gap."""
    steps = np.diff(times) * rate
    joined = (steps >= 0) & (steps < 3.5)  # a dropped frame or two is no gap
    runs = np.column_stack(
        [np.r_[True, ~joined].nonzero()[0], np.r_[~joined, True].nonzero()[0] + 1]
    )
    return runs[np.isfinite(times[runs[:, 0]])]
