"""Several segments, each with a clock of its own, laid one after another on a single clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

GAP = 1000.0  # seconds between segments, so that no window or running mean spans two


@dataclass(frozen=True)
class Segments:
    """A Recording's times are a segment's own plus its offset. Results show the segment's own."""

    offsets: tuple[float, ...] = (0.0,)
    borders: tuple[float, ...] = ()  # where each later segment takes over, on the single clock

    @classmethod
    def of(cls, spans: Sequence[tuple[float, float]]) -> "Segments":
        """From the start and stop of each segment on its own clock."""
        offsets, borders = [0.0], []
        for (_, stop), (start, _) in pairwise(spans):
            borders.append(offsets[-1] + stop + GAP / 2)
            offsets.append(float(np.ceil(borders[-1] + GAP / 2 - start)))
        return cls(tuple(offsets), tuple(borders))

    def locate(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The segment of each time, and that segment's offset."""
        segment = np.searchsorted(self.borders, times).astype(np.int32)
        return segment, np.array(self.offsets)[segment]
