"""Residuals kept in two bytes each, for the steps that pass over them many times."""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np
from scipy import sparse

from ntm_nwb.recording.expectation import Part

STEPS_PER_SD = 1024
MOST_SD = 31


class Residuals:
    """Iterating gives dense blocks (window, signal), in SD.

    A signal's observed windows are stored end to end, so a shift only moves where reading starts.
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        from ntm_nwb.stats import _kernels

        self.windows, self.columns = sum(len(part.gain) for part in parts), len(parts[0].rates.mean)
        self._steps = np.empty((self.columns, self.windows), np.int16)
        self._lengths, self._first = np.zeros((2, self.columns), np.int64)
        self._seen = []  # for each block: (pattern, window), and each signal's pattern
        self.variance = 0.0  # summed over signals
        for block in (block for part in parts for block in part):
            values = block.residuals()
            values.clip(-MOST_SD, MOST_SD, out=values)
            self.variance += float(np.vdot(values, values)) / self.windows
            values *= STEPS_PER_SD
            steps = values.round(out=values).astype(np.int16)
            seen = np.ascontiguousarray(block.exposure.seconds.T > 0), block.exposure.pattern
            _kernels.pack(steps, *seen, self._lengths, self._steps)
            self._seen.append(seen)

    def __iter__(self) -> Iterator[np.ndarray]:
        from ntm_nwb.stats import _kernels

        place, step = self._first.copy(), np.float32(1 / STEPS_PER_SD)
        for seen, pattern in self._seen:
            block = np.empty((self.columns, seen.shape[1]), np.float32)
            _kernels.unpack(self._steps, self._lengths, place, seen, pattern, step, block)
            yield block.T

    def __sizeof__(self) -> int:
        return 2 * self.windows * self.columns

    def covariance(self, pairs: np.ndarray) -> sparse.csr_array:
        """(signal, signal), with entries only for the ``pairs`` (2, pair)."""
        products = np.zeros(pairs.shape[1], np.float32)
        for block in self if pairs.size else ():
            for first in range(0, len(products), self.columns):
                own = slice(first, first + self.columns)
                products[own] += np.einsum("pw,pw->p", *block.T[pairs[:, own]]) / self.windows
        half = sparse.csr_array((products, tuple(pairs)), (self.columns, self.columns))
        return half + half.T

    def shifted(self, origin: np.ndarray, rng: np.random.Generator) -> "Residuals":
        """Each signal moved in a circle through its observed windows; those of one origin alike.

        The population's gain is gone from residuals. Shifted spikes would each take along a
        copy of it, and that extra noise would hide weak groups.
        """
        other, turn = copy(self), rng.random(origin.max() + 1)[origin]
        other._first = (self._first - (turn * self._lengths).astype(int)) % self._lengths.clip(1)
        return other
