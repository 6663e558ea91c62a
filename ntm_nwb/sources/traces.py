"""A SpikeInterface recording, as a source of LFP."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.tables import Table
from ntm_nwb.sources.pulses import SAME_CLOCK, Line
from ntm_nwb.sources.sorting import Clock


@dataclass(frozen=True, eq=False)
class Traces:
    """Sample numbers run on from one segment to the next."""

    columns: Mapping[str, np.ndarray]
    clocks: Sequence[Clock]
    readers: Sequence[Callable[[int, int], np.ndarray]]  # a segment's samples, as stored
    line: Line = SAME_CLOCK
    offsets: Sequence[float] = ()

    @property
    def scalable(self) -> bool:
        return "gain_to_uV" in self.columns

    def extent(self, segment: int) -> tuple[float, float]:
        return self.clocks[segment].span or (0.0, 0.0)

    def signals(self, name: str, line: Line, offsets: Sequence[float]) -> Signals:
        placed = replace(self, line=line, offsets=offsets)
        table = Table.of(f"the channels of {name}", self.columns)
        samples = sum(clock.samples or 0 for clock in self.clocks)
        return Signals(name, "channel", table, samples, placed.times, placed.read)

    def times(self, first: int, last: int) -> np.ndarray:
        parts = [
            self.line(self.clocks[segment](np.arange(low, high))) + self.offsets[segment]
            for segment, low, high in self._parts(first, last)
        ]
        return np.concatenate([np.empty(0), *parts])

    def read(self, first: int, last: int) -> np.ndarray:
        parts = [
            self.readers[segment](low, high) for segment, low, high in self._parts(first, last)
        ]
        values = np.concatenate([np.empty((0, len(self.columns["id"]))), *parts], dtype=np.float32)
        if self.scalable:
            values *= self.columns["gain_to_uV"]
            values += self.columns.get("offset_to_uV", 0)
        return values

    def _parts(self, first: int, last: int) -> Iterator[tuple[int, int, int]]:
        for segment, clock in enumerate(self.clocks):
            samples = clock.samples or 0
            if (low := max(first, 0)) < (high := min(last, samples)):
                yield segment, low, high
            first, last = first - samples, last - samples
