"""Residuals kept in two bytes each, for the steps that pass over them many times."""

from collections.abc import Iterator
from copy import copy

import numpy as np
from scipy import sparse

from ntm_nwb.recording.expectation import Expectation

STEPS_PER_SD = 1024
MOST_SD = 31


class Residuals:
    """Iterating gives dense blocks (window, signal), in SD."""

    def __init__(self, model: Expectation) -> None:
        self.windows, self.columns = model.windows, model.columns
        self.rows, self._exposure = model.tally.blocks(), model.tally.exposure
        self._steps = np.empty((self.columns, self.windows), np.int16)
        self.variance = 0.0  # summed over signals
        for block in model:
            steps = block.residuals.clip(-MOST_SD, MOST_SD) * STEPS_PER_SD
            self._steps[:, block.rows] = steps.round().T
            self.variance += float(np.square(steps).sum()) / STEPS_PER_SD**2 / self.windows

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self._steps[:, rows].T * np.float32(1 / STEPS_PER_SD) for rows in self.rows)

    def covariance(self, pairs: np.ndarray) -> sparse.csr_array:
        """(signal, signal), with entries only for the ``pairs`` (2, pair)."""
        products = np.array(
            [self._steps[a].astype(np.float32) @ self._steps[b] for a, b in pairs.T]
        )
        values = (products / STEPS_PER_SD**2 / self.windows).astype(np.float32)
        half = sparse.csr_array((values, tuple(pairs)), (self.columns, self.columns))
        return half + half.T

    def shifted(self, origin: np.ndarray, rng: np.random.Generator) -> "Residuals":
        """Each signal moved in a circle through its observed windows; those of one origin alike.

        The population's gain is gone from residuals. Shifted spikes would each take along a
        copy of it, and that extra noise would hide weak groups.
        """
        other = copy(self)
        other._steps = np.zeros_like(self._steps)
        turn = rng.random(origin.max() + 1)[origin]
        for pattern, seconds in enumerate(self._exposure.seconds.T):
            seen = slice(None) if seconds.all() else seconds > 0
            for column in np.flatnonzero(self._exposure.pattern == pattern):
                values = self._steps[column, seen]
                other._steps[column, seen] = np.roll(values, int(turn[column] * len(values)))
        return other
