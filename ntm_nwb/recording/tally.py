"""Counts in windows, held compactly, with the time for which each was observed."""

from collections.abc import Sequence

import numpy as np

from ntm_nwb.recording import intervals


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
        seconds = np.empty((len(edges), len(observed)), np.float32)
        for column, spans in enumerate(observed):
            part = intervals.covered(edges, spans)
            # Rounding makes this the same on every clock.
            seconds[:, column] = np.where(part < np.diff(edges).ravel() / 2, 0, part.round(6))
        return cls(seconds, pattern)

    def dense(self, windows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        """(window, column), or (window, 1) where all columns are alike."""
        seconds = self.seconds[windows]
        return seconds if seconds.shape[1] == 1 else seconds[:, self.pattern[columns]]


class Tally:
    """Whole counts (window, column) that are zero where unobserved."""

    def __init__(self, blocks: Sequence[np.ndarray], exposure: Exposure, start: np.ndarray) -> None:
        self.counts = np.ascontiguousarray(np.hstack(blocks))
        self.exposure, self.start = exposure, start
        if not exposure.seconds.all():
            for rows in self.blocks():
                self.counts[rows] *= exposure.dense(rows) > 0

    @classmethod
    def joined(cls, parts: Sequence["Tally"]) -> "Tally":
        """The columns of several tallies of the same windows."""
        seconds = [part.exposure.seconds for part in parts]
        firsts = np.cumsum([0, *(one.shape[1] for one in seconds)])
        pattern = [
            part.exposure.pattern + first for part, first in zip(parts, firsts, strict=False)
        ]
        exposure = Exposure(np.hstack(seconds), np.concatenate(pattern))
        return cls([part.counts for part in parts], exposure, parts[0].start)

    @property
    def mean(self) -> np.ndarray:
        """Counts per observed second."""
        seconds = self.exposure.seconds.sum(0, dtype=np.float64)[self.exposure.pattern]
        return (self.counts.sum(0, dtype=np.float64) / seconds.clip(1e-9)).astype(np.float32)

    def blocks(self) -> list[slice]:
        return window_blocks(*self.counts.shape)


def compact(counts: np.ndarray) -> np.ndarray:
    """Whole counts in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))


def window_blocks(windows: int, columns: int) -> list[slice]:
    """Runs of windows small enough to work on as dense floats."""
    size = max(256, 250_000 // max(columns, 1))
    return [slice(first, min(first + size, windows)) for first in range(0, windows, size)]
