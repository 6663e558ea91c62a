"""Sampled signals of many channels: LFP, the traces of ROIs, and the voxels of images."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording import intervals
from ntm_nwb.recording.tables import Table

SAMPLES_PER_READ = 4_000_000


@dataclass(frozen=True, eq=False)
class Signals:
    """Nothing is read until it is asked for, and the callables can be sent to a worker."""

    name: str
    kind: Literal["unit", "channel", "roi", "voxel"]
    # A row for each column of the data. Always ``id``; where known ``region``, ``depth`` and
    # ``probe``, and the position ``x``, ``y`` and ``z`` (of ROIs in pixels). Voxels have their
    # indices ``i``, ``j`` and ``k`` too.
    table: Table
    samples: int
    # Seconds of the samples [first, last), on the recording's clock. May hold gaps and NaN.
    times: Callable[[int, int], np.ndarray]
    # Their values, (sample, column) in float32, with conversion and offset applied.
    read: Callable[[int, int], np.ndarray]
    # The pixels of all ROIs, (3, pixel): the ROI's row, x and y. Empty if the source has none.
    pixels: Callable[[], np.ndarray] | None = None
    # Of voxels: ``affine`` (4 x 4, from indices to positions), ``shape`` and the ``units``.
    grid: Mapping[str, Any] | None = None
    delay: float = 0.0  # seconds by which such a signal usually lags its cause
    interval: float = 0.0  # seconds between samples, where no clock needs to be asked

    @cached_property
    def _clock(self) -> tuple[float, float]:
        """The mean step between samples, and the shortest step that is a gap."""
        if self.interval:
            return self.interval, 1.5 * self.interval
        steps = np.diff(self.times(0, min(self.samples, 20_000)))
        if not (steps > 0).any():
            raise NtmError(f'the series "{self.name}" has no rising times.\nChoose another.')
        # A coarse clock repeats its times, so its tick is no sampling interval. A dropped frame
        # or two is no gap.
        gap = 3.5 * float(np.median(steps[steps > 0]))
        return float(steps[(steps >= 0) & (steps < gap)].mean()), gap

    @property
    def step(self) -> float:
        """Seconds from one sample to the next."""
        return float(f"{self._clock[0]:.9g}")

    @property
    def rate(self) -> float:
        """Samples per second, to four digits."""
        return float(f"{1 / self._clock[0]:.4g}")

    @cached_property
    def observed(self) -> np.ndarray:
        """Intervals (n, 2) without a gap in the samples."""
        spans = [intervals.NO_TIME]
        for first in range(0, self.samples, SAMPLES_PER_READ):
            times = self.times(max(first - 1, 0), min(first + SAMPLES_PER_READ, self.samples))
            known = times[np.isfinite(times)]
            if (back := np.diff(known) < -self._clock[1]).any():
                raise NtmError(
                    f'the clock of the series "{self.name}" restarts after '
                    f"{known[back.argmax()]:,.1f} s.\nStore its times on the session's clock."
                )
            begin, end = self.runs(times).T
            spans.append(np.column_stack([times[begin], times[end - 1] + self.step]))
        return intervals.union(np.vstack(spans))

    def runs(self, times: np.ndarray) -> np.ndarray:
        """[first, last) of each run of samples whose ``times`` are known and have no gap."""
        apart = ~(np.abs(np.diff(times)) < self._clock[1])
        runs = np.column_stack(
            [np.r_[True, apart].nonzero()[0], np.r_[apart, True].nonzero()[0] + 1]
        )
        return runs[np.isfinite(times[runs[:, 0]])]
