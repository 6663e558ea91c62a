"""What each unit would fire on its own: its running rate, times the population's gain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ntm_nwb.recording.tally import Tally

PRIOR_SPIKES = 3.0  # pulls the running rate of a quiet unit towards its mean
NOISE_FLOOR = 0.05  # spikes; keeps one spike of a quiet unit from counting as many SD
MOST_SD = 8.0  # a burst or an artefact counts no more than this
FEWEST_FOR_GAIN = 30  # units; among fewer, a gain cannot be told from a group


class Rates(NamedTuple):
    """What is learned from the training windows. Each is (column,)."""

    mean: np.ndarray  # per second
    dispersion: np.ndarray  # variance over expectation; 1 for Poisson
    coupling: np.ndarray  # share of the population's gain that is taken out, 0 to 1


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
        if rates.coupling.any():
            weight = (rates.coupling > 0) / rates.dispersion
            for rows in tally.blocks():
                own = self.own(rows) @ weight
                self.gain[rows] = (tally.counts[rows] @ weight + 1) / (own + 1)

    def own(self, rows: slice) -> np.ndarray:
        """Expected counts without the gain."""
        return self.rate[self.cell[rows]] * self.tally.exposure.dense(rows)

    def block(self, rows: slice) -> Block:
        scale = 1 / self.rates.dispersion
        expected = self.own(rows) * scale
        if self.rates.coupling.any():
            expected *= 1 + (self.gain[rows, None] - 1) * self.rates.coupling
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
        rates = self.rates._replace(coupling=np.zeros_like(self.rates.coupling))
        return Expectation(self.tally, rates, None)


def fit_rates(tally: Tally, baseline: float, coupling: np.ndarray | None = None) -> Rates:
    """Learn each column's mean and dispersion and, unless it is given, the coupling."""
    exposure = tally.exposure
    seconds = exposure.seconds.sum(0, dtype=np.float64)[exposure.pattern]
    mean = (tally.counts.sum(0, dtype=np.float64) / np.maximum(seconds, 1e-9)).astype(np.float32)
    rates = Rates(mean, np.ones_like(mean), np.zeros_like(mean))
    if coupling is None:
        coupling = np.full_like(mean, _shared_gain(Expectation(tally, rates, baseline)))
    rates = rates._replace(coupling=coupling)
    # Where the expectation is tiny, residuals vary less than 1 by design.
    found, poisson = np.zeros((2, len(mean)))
    for block in Expectation(tally, rates, baseline):
        found += np.square(block.residuals).sum(0)
        poisson += (block.expected / np.square(block.sd)).sum(0)
    dispersion = ((found + 1) / (poisson + 1)).clip(0.5)
    return rates._replace(dispersion=dispersion.astype(np.float32))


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


def _shared_gain(plain: Expectation) -> float:
    """How much of the population's ups and downs is a gain that nearly all units follow.

    A large group also moves the population's rate, and dividing by that would turn its rise
    into everyone else's fall. A gain makes all pairs of units covary, a group only some.
    """
    busiest = np.argsort(-plain.rates.mean, kind="stable")[:200]
    busiest = busiest[plain.rates.mean[busiest] > 0]
    if len(busiest) < FEWEST_FOR_GAIN:
        return 0.0
    products, weights = np.zeros((2, len(busiest), len(busiest)))
    for block in plain:
        surplus, expected = (
            (block.observed - block.expected)[:, busiest],
            block.expected[:, busiest],
        )
        products += surplus.T @ surplus
        weights += expected.T @ expected
    pairs = np.triu(weights > 0, 1)
    covariance, weight = products[pairs] / weights[pairs], weights[pairs]
    if not pairs.any() or (average := np.average(covariance, weights=weight)) <= 0:
        return 0.0
    low = np.quantile(covariance, 1 / 3, weights=weight, method="inverted_cdf")
    return float(np.clip(4 * low / average - 0.5, 0, 1))
