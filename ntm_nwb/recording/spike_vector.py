"""The spikes of many units, merged in time order."""

from collections.abc import Sequence

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.recording import intervals
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.spikes import Trains

SPIKES_PER_CELL = 8


class SpikeVector:
    """``times`` in seconds, ascending, and in ``units`` the place of each spike's unit.

    Spikes at the same time follow the order of their units. ``counts`` has each unit's total.
    """

    def __init__(self, blocks: Sequence[Trains]) -> None:
        from ntm_nwb.recording import _lag_kernels as kernels

        self.counts = np.concatenate([np.diff(block.offsets) for block in blocks])
        ends = [
            end(block.times) for block in blocks if len(block.times) for end in (np.min, np.max)
        ]
        total = int(self.counts.sum())
        # Cells of time sort the spikes without an index as large as they are, and find them later.
        cells = total // SPIKES_PER_CELL + 1
        self._begin = float(min(ends, default=0))
        self._scale = cells / (float(max(ends, default=0)) - self._begin or 1)
        self._starts = np.zeros(cells + 2, np.int64)
        for block in blocks:
            kernels.tally(block.times, self._begin, self._scale, self._starts[1:])
        np.cumsum(self._starts, out=self._starts)
        self.times = np.empty(total)
        self.units = np.empty(total, np.uint16 if len(self.counts) <= 2**16 else np.uint32)
        free, first = self._starts.copy(), 0
        for block in blocks:
            kernels.deal(
                block.times, block.offsets, first, self._begin, self._scale, free,
                self.times, self.units,
            )  # fmt: skip
            first += len(block)
        kernels.sort_cells(self.times, self.units, self._starts)

    @classmethod
    def of(cls, recording: Recording) -> Delayed:
        """The delayed vector of a recording's selected units."""
        return dask.delayed(cls)([trains for _, trains in recording.trains])

    def __len__(self) -> int:
        return len(self.times)

    def around(
        self, events: np.ndarray, first: float, bin: float, bins: int, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Each unit's spikes by their lag behind the ``events``: (unit, lag), in int32.

        The half-open bins start at the lag ``first``. A lag that lies on an edge, as those of
        sampled times do, always falls into the later bin. Counts are added to ``out``, if given.
        """
        from ntm_nwb.recording import _lag_kernels as kernels

        origins = events + (first - intervals.tolerance(events))
        cell = ((origins - self._begin) * self._scale).clip(0, len(self._starts) - 2).astype(int)
        lows, highs = self._starts[cell], self._starts[cell + 1]
        counts = np.zeros((len(self.counts), bins), np.int32) if out is None else out
        kernels.count_lags(self.times, self.units, origins, lows, highs, bin, counts)
        return counts
