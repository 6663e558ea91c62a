"""What each unit would fire on its own: its running rate, times the population's gain."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.recording.running import Running, running_rates
from ntm_nwb.recording.tally import Exposure, Tallies, Tally
from ntm_nwb.recording.tasks import added, shared

NOISE_FLOOR = 0.05  # spikes; keeps one spike of a quiet unit from counting as many SD
MOST_SD = 8.0  # a burst or an artefact counts no more than this


class Rates(NamedTuple):
    """What is learned from the windows of a fit. Each is (column,)."""

    mean: np.ndarray  # per second
    dispersion: np.ndarray  # variance over expectation; 1 for Poisson
    coupling: np.ndarray  # how strongly it follows the population's gain; 0 if there is none
    gain_weight: np.ndarray  # of its counts, in that gain
    burstiness: np.ndarray  # 1 / the shape of its negative binomial; 0 for Poisson

    @classmethod
    def plain(cls, mean: np.ndarray) -> "Rates":
        return cls(mean, np.ones_like(mean), *np.zeros((3, len(mean)), mean.dtype))

    @classmethod
    def stored(cls, variables: Mapping[Any, Any], prefix: str = "") -> list[Any]:
        """The fields among a Dataset's variables. Where no burstiness was stored, it is 0."""
        found = {f"{prefix}burstiness": 0 * variables[f"{prefix}mean"], **variables}
        return [found[prefix + name].data for name in cls._fields]


class Part:
    """One ``Tally`` beside its expectation. Iterating gives its blocks."""

    def __init__(self, tally: Tally, first: int, rates: Rates, running: Running | None) -> None:
        self.tally, self.first, self.rates = tally, first, rates
        windows = tally.counts.shape[0]
        self.running = running or Running(np.zeros(windows, int), rates.mean[None])
        self.gain = np.ones(windows, np.float32)
        if rates.gain_weight.any():
            for rows in tally.blocks():
                block = Block(self, rows)
                own = block.own() @ rates.gain_weight
                self.gain[rows] = (block.counts @ rates.gain_weight + 1) / (own + 1)

    def __iter__(self) -> Iterator["Block"]:
        return (Block(self, rows) for rows in self.tally.blocks())

    def __sizeof__(self) -> int:
        return self.tally.__sizeof__() + self.running.rate.nbytes

    def under(self, rates: Rates) -> "Part":
        """Under rates that have the same mean and the same weights in the gain."""
        other = copy(self)
        other.rates = rates
        return other


class Block:
    """A run of windows, few enough to be dense. ``rows`` is their place among all windows."""

    def __init__(self, part: Part, rows: slice) -> None:
        self.rows = slice(part.first + rows.start, part.first + rows.stop)
        self.rates, self.gain, self.counts = part.rates, part.gain[rows], part.tally.counts[rows]
        self.exposure = Exposure(part.tally.exposure.seconds[rows], part.tally.exposure.pattern)
        cell = part.running.cell[rows]
        self.cell, self.rate = cell - cell[0], part.running.rate[cell[0] : cell[-1] + 1]

    def own(self) -> np.ndarray:
        """Expected counts without the gain."""
        rate = self.rate[self.cell]
        return np.multiply(rate, self.exposure.dense(), out=rate)

    def compared(self, in_sd: bool = False) -> np.ndarray:
        """Observed and expected counts, with bursts discounted, and divided by their dispersion
        so that they vary like Poisson's. With ``in_sd``, residuals replace the first."""
        from ntm_nwb.recording import _kernels

        found = np.empty((2, *self.counts.shape), np.float32)
        _kernels.compare(
            self.counts, self.rate, self.cell, self.exposure.seconds, self.exposure.pattern,
            self.gain, self.rates.coupling, self.rates.burstiness, 1 / self.rates.dispersion,
            np.float32(NOISE_FLOOR), np.float32(MOST_SD), in_sd, found[0], found[1],
        )  # fmt: skip
        return found

    def residuals(self) -> np.ndarray:
        """Observed minus expected, in SD; 0 where unobserved."""
        return self.compared(in_sd=True)[0]


Work = Callable[..., np.ndarray]  # of a Block and further arguments


@dataclass(frozen=True)
class Expectation:
    """Counts beside their expectation. They stay where the tasks run, in parts; only what
    ``total`` and ``stack`` make of their blocks comes back."""

    parts: Sequence[Delayed]
    tallies: Tallies
    rates: Any  # Rates, or delayed ones
    here: Part | None = None  # a recording of one part is too small to be worth any task

    @classmethod
    def of(cls, tallies: Tallies, rates: Any, running: Any = None) -> "Expectation":
        """``running`` is the span of the running rate in seconds, or its ``running_rates``. With
        None the stored mean is used, so that a window's expectation depends on no other window."""
        node = shared(rates)
        if isinstance(running, int | float):
            running = running_rates(tallies, node.mean, running)
        each = zip(tallies.parts, tallies.rows, running or [None] * len(tallies.rows), strict=True)
        parts = [dask.delayed(Part)(tally, rows.start, node, own) for tally, rows, own in each]
        return cls(parts, tallies, rates)

    def held(self) -> "Expectation":
        """Made now, and kept for many passes."""
        parts = dask.persist(*self.parts)
        return replace(self, parts=parts, here=parts[0].compute() if len(parts) == 1 else None)

    @property
    def windows(self) -> int:
        return len(self.tallies.start)

    @property
    def columns(self) -> int:
        return self.tallies.columns

    def summed(self, work: Work, *arguments: Any) -> Delayed:
        """The sum of ``work(block, *arguments)`` over all blocks, always in the same order."""
        return added(self._tasks(_total, work, arguments))

    def total(self, work: Work, *arguments: Any) -> np.ndarray:
        """The same, computed."""
        if self.here:
            return _total(self.here, work, *arguments)
        return self.summed(work, *arguments).compute(optimize_graph=False)

    def stack(self, work: Work, *arguments: Any) -> np.ndarray:
        """``work(block, *arguments)`` of all blocks, one below the other."""
        if self.here:
            return _stack(self.here, work, *arguments)
        return np.concatenate(
            dask.compute(*self._tasks(_stack, work, arguments), optimize_graph=False)
        )

    def project(self, weights: np.ndarray) -> np.ndarray:
        """Residuals times ``weights`` (column, n): (window, n)."""
        return self.stack(_projected, weights.astype(np.float32))

    def without_gain(self) -> "Expectation":
        """Against the stored means alone, so that no column depends on another."""
        none = np.zeros_like(self.rates.mean)
        plain = self.rates._replace(coupling=none, gain_weight=none)
        return Expectation.of(self.tallies, plain).held()

    def _tasks(self, over: Work, work: Work, arguments: Sequence[Any]) -> list[Delayed]:
        nodes = [shared(one) for one in arguments]
        task = dask.delayed(over)
        return [task(part, work, *nodes) for part in self.parts]


def _total(part: Part, work: Work, *arguments: Any) -> np.ndarray:
    return np.asarray(sum(work(block, *arguments) for block in part))


def _stack(part: Part, work: Work, *arguments: Any) -> np.ndarray:
    return np.concatenate([work(block, *arguments) for block in part])


def _projected(block: Block, weights: np.ndarray) -> np.ndarray:
    return block.residuals() @ weights
