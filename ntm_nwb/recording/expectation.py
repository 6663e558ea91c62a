"""What each unit would fire on its own: its running rate, times the population's gain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ntm_nwb.recording.gain import gain_weights
from ntm_nwb.recording.tally import Tally

PRIOR_SPIKES = 3.0  # pulls the running rate of a quiet unit towards its mean
NOISE_FLOOR = 0.05  # spikes; keeps one spike of a quiet unit from counting as many SD
MOST_SD = 8.0  # a burst or an artefact counts no more than this
PRIOR_COUPLING = 10.0  # pulls each unit's coupling towards 1, with an SD of about 0.3


class Rates(NamedTuple):
    """What is learned from the training windows. Each is (column,)."""

    mean: np.ndarray  # per second
    dispersion: np.ndarray  # variance over expectation; 1 for Poisson
    coupling: np.ndarray  # how strongly it follows the population's gain; 0 if there is none
    gain_weight: np.ndarray  # of its counts, in that gain


class Block(NamedTuple):
    """A run of windows. Counts are divided by their dispersion, so they vary like Poisson's."""

    rows: slice
    observed: np.ndarray
    expected: np.ndarray
    sd: np.ndarray

    @property
    def residuals(self) -> np.ndarray:
        """Observed minus expected, in SD; 0 where unobserved."""
        return (self.observed - self.expected) / self.sd


class Expectation:
    """Counts beside their expectation, made dense only a block of windows at a time.

    ``baseline`` is the span of the running rate in seconds. With None the stored mean is
    used, so that a window's expectation depends on no other window.
    """

    def __init__(self, tally: Tally, rates: Rates, baseline: float | None) -> None:
        self.tally, self.rates = tally, rates
        self.windows, self.columns = tally.counts.shape
        self.cell, self.rate = np.zeros(self.windows, int), rates.mean[None]
        if baseline is not None:
            self.cell, self.rate = _running_rate(tally, rates.mean, baseline)
        self.gain = np.ones(self.windows, np.float32)
        if rates.gain_weight.any():
            for rows in tally.blocks():
                own = self.own(rows) @ rates.gain_weight
                self.gain[rows] = (tally.counts[rows] @ rates.gain_weight + 1) / (own + 1)

    def own(self, rows: slice) -> np.ndarray:
        """Expected counts without the gain."""
        return self.rate[self.cell[rows]] * self.tally.exposure.dense(rows)

    def block(self, rows: slice) -> Block:
        scale = 1 / self.rates.dispersion
        expected = self.own(rows) * scale
        if self.rates.coupling.any():
            expected *= np.maximum(1 + (self.gain[rows, None] - 1) * self.rates.coupling, 0.1)
        sd = np.sqrt(expected + NOISE_FLOOR * scale)
        observed = np.minimum(self.tally.counts[rows] * scale, expected + MOST_SD * sd)
        return Block(rows, observed.astype(np.float32, copy=False), expected, sd)

    def __iter__(self) -> Iterator[Block]:
        return map(self.block, self.tally.blocks())

    def project(self, weights: np.ndarray) -> np.ndarray:
        """Residuals times ``weights`` (column, n): (window, n)."""
        weights = weights.astype(np.float32)
        return np.vstack([block.residuals @ weights for block in self])

    def without_gain(self) -> "Expectation":
        """Against the stored means alone, so that no column depends on another."""
        none = np.zeros_like(self.rates.coupling)
        return Expectation(self.tally, self.rates._replace(coupling=none, gain_weight=none), None)


def fit_rates(tally: Tally, baseline: float, units: int | None = None) -> Rates:
    """Learn the rates. Only the first ``units`` columns, by default all, have a gain."""
    mean = tally.mean
    rates = Rates(mean, np.ones_like(mean), np.zeros_like(mean), np.zeros_like(mean))
    spiking = slice(units)
    plain = Expectation(tally, rates, baseline)
    counts = ((tally.counts[rows, spiking], plain.own(rows)[:, spiking]) for rows in tally.blocks())
    rates.gain_weight[spiking] = gain_weights(counts, mean[spiking])
    if rates.gain_weight.any():
        rates.coupling[spiking] = _coupling(Expectation(tally, rates, baseline))[spiking]
    # Where the expectation is tiny, residuals vary less than 1 by design.
    found, poisson = np.zeros((2, len(mean)))
    for block in Expectation(tally, rates, baseline):
        found += np.square(block.residuals).sum(0)
        poisson += (block.expected / np.square(block.sd)).sum(0)
    dispersion = ((found + 1) / (poisson + 1)).clip(0.5)
    return rates._replace(dispersion=dispersion.astype(np.float32))


def _coupling(model: Expectation) -> np.ndarray:
    """The slope of each column's relative rate on the gain."""
    along, variance = np.full((2, model.columns), PRIOR_COUPLING)
    for rows in model.tally.blocks():
        own, change = model.own(rows), model.gain[rows] - 1
        along += change @ (model.tally.counts[rows] - own)
        variance += np.square(change) @ own
    return (along / variance).clip(0, 3)


def _running_rate(tally: Tally, mean: np.ndarray, span: float) -> tuple[np.ndarray, np.ndarray]:
    """Each window's cell of time, and the rate (cell, column) over ``span`` around each cell."""
    cells_per_span = 15
    # The offset keeps windows on a regular grid away from the borders between cells.
    place = np.floor((tally.start - tally.start[0]) / span * cells_per_span + 0.00137)
    places, cell = np.unique(place, return_inverse=True)
    member = sparse.csc_array((np.ones(len(cell), np.float32), (cell, np.arange(len(cell)))))
    spikes = np.zeros((len(places), len(mean)))
    for rows in tally.blocks():
        low, high = cell[rows.start], cell[rows.stop - 1] + 1
        spikes[low:high] += member[low:high, rows] @ tally.counts[rows].astype(np.float32)
    seconds = (member @ tally.exposure.seconds)[:, tally.exposure.pattern]

    def around(values: np.ndarray) -> np.ndarray:
        total = np.vstack([np.zeros_like(values[:1]), values.cumsum(0, dtype=np.float64)])
        first = np.searchsorted(places, places - cells_per_span // 2)
        return total[np.searchsorted(places, places + cells_per_span // 2, "right")] - total[first]

    relative = (around(spikes) + PRIOR_SPIKES) / (around(seconds) * mean + PRIOR_SPIKES)
    return cell, (mean * relative).astype(np.float32)
