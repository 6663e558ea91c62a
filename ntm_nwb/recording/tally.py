"""Counts in windows, held compactly, with the time for which each was observed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.recording import intervals
from ntm_nwb.recording.shelf import Shelf
from ntm_nwb.recording.tasks import added, shared

PART = 1024, 4_000_000  # the fewest windows and values that are worth a task


class Exposure:
    """Observed seconds of each window for each column. Most columns share one pattern."""

    def __init__(self, seconds: np.ndarray, pattern: np.ndarray) -> None:
        self.seconds = seconds  # (window, pattern)
        self.pattern = pattern  # (column,)

    @classmethod
    def of(
        cls, edges: np.ndarray, observed: Sequence[np.ndarray], pattern: np.ndarray
    ) -> "Exposure":
        """A window that was observed for less than half its length counts as unobserved."""
        used, pattern = np.unique(pattern, return_inverse=True)
        seconds = np.empty((len(edges), len(used)), np.float32)
        for column, own in enumerate(used):
            part = intervals.covered(edges, observed[own])
            # Rounding makes this the same on every clock.
            seconds[:, column] = np.where(part < np.diff(edges).ravel() / 2, 0, part.round(6))
        return cls(seconds, pattern)

    @classmethod
    def joined(cls, parts: Sequence["Exposure"], rows: slice) -> "Exposure":
        """Some windows of several runs of columns. Patterns that are alike in them become one."""
        index: dict[bytes, int] = {}
        pattern = []
        for part in parts:
            own = [index.setdefault(one.tobytes(), len(index)) for one in part.seconds[rows].T]
            pattern.append(np.array(own)[part.pattern])
        seconds = np.column_stack([np.frombuffer(key, np.float32) for key in index])
        return cls(seconds, np.concatenate(pattern))

    def dense(self, windows: slice = slice(None)) -> np.ndarray:
        """(window, column), or (window, 1) where all columns are alike."""
        seconds = self.seconds[windows]
        return seconds if seconds.shape[1] == 1 else seconds[:, self.pattern]


class Tally:
    """Whole counts (window, column) that are zero where unobserved. Read them by slices of rows."""

    def __init__(self, counts: np.ndarray, exposure: Exposure, shelf: Shelf) -> None:
        self.counts: Any = shelf.put(counts)
        self.exposure = Exposure(shelf.put(exposure.seconds), exposure.pattern)

    def __sizeof__(self) -> int:
        """A cluster places and spills by this."""
        return self.counts.nbytes + self.exposure.seconds.nbytes

    def blocks(self) -> list[slice]:
        return window_blocks(*self.counts.shape)


@dataclass(frozen=True)
class Tallies:
    """The counts of many windows, as a delayed ``Tally`` for each run of them."""

    parts: Sequence[Delayed]
    rows: Sequence[slice]
    start: np.ndarray  # of each window
    columns: int

    @classmethod
    def of(cls, blocks: Sequence[Delayed], start: np.ndarray, columns: int) -> "Tallies":
        """From a delayed ``Tally`` of all windows for each run of columns."""
        rows = _parts(len(start), columns)
        shelf = shared(Shelf(len(start) * columns))
        parts = [dask.delayed(_part)(own, shelf, *blocks) for own in rows]
        return cls(parts, rows, start, columns)

    def held(self) -> "Tallies":
        """Counted now, and kept where the tasks run."""
        return replace(self, parts=dask.persist(*self.parts))

    @property
    def mean(self) -> Delayed:
        """Counts per observed second."""
        return dask.delayed(_mean)(added([dask.delayed(_sums)(part) for part in self.parts]))


def compact(counts: np.ndarray) -> np.ndarray:
    """Whole counts in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))), order="C")


def window_blocks(windows: int, columns: int) -> list[slice]:
    """Runs of windows small enough to work on as dense floats."""
    size = max(256, 250_000 // max(columns, 1))
    return [slice(first, min(first + size, windows)) for first in range(0, windows, size)]


def _parts(windows: int, columns: int) -> list[slice]:
    """Runs of whole blocks, of about equal size and each enough work for a task."""
    blocks = window_blocks(windows, columns)
    count = int(np.clip(min(windows // PART[0], windows * columns // PART[1]), 1, len(blocks)))
    firsts = [blocks[part * len(blocks) // count].start for part in range(count)]
    return [slice(*ends) for ends in pairwise([*firsts, windows])]


def _part(rows: slice, shelf: Shelf, *blocks: Tally) -> Tally:
    counts = np.hstack([block.counts[rows] for block in blocks])
    exposure = Exposure.joined([block.exposure for block in blocks], rows)
    if not exposure.seconds.all():
        counts *= Exposure(exposure.seconds > 0, exposure.pattern).dense()
    return Tally(counts, exposure, shelf)


def _sums(tally: Tally) -> np.ndarray:
    seconds = tally.exposure.seconds[:].sum(0, dtype=np.float64)[tally.exposure.pattern]
    return np.stack([tally.counts[:].sum(0, dtype=np.int64), seconds])


def _mean(sums: np.ndarray) -> np.ndarray:
    return (sums[0] / sums[1].clip(1e-9)).astype(np.float32)
