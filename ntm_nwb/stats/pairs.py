"""The covariance of every two signals at each time scale, with its precision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ntm_nwb.stats.fluctuations import Fluctuations, even_turns

EPOCHS = 32  # in each of which a signal has a variance of its own
# No model of real cells is exact: a covariance is trusted to within this share of itself.
MODEL_ERROR = 0.1
# The breadth from which a factor is the gain. Couplings spread evenly from 0 to twice their mean
# give 3/4, and a group its share of the population.
BROAD = 0.6
CLEAR_GAIN = 6.0  # z; the gain that is fitted to independent units stays below 4
COUPLING_SD = 0.3  # of its prior, over its mean
STEPS, BACKFITS = 4, 6


@dataclass(frozen=True)
class Pairs:
    """Both matrices are (scale, signal, signal), and zero for signals that share an origin.

    A group with the loadings w adds ``strength[scale] * w[i] * w[j]`` to each covariance, and
    without one that is about normal around 0. Loadings are in SD at the scale of one window.
    """

    signals: np.ndarray  # (signal,): each one's place among those of the corpus
    score: np.ndarray  # the covariance that is not yet explained, times its precision
    precision: np.ndarray  # 1 / variance
    windows: np.ndarray  # (scale,): about how many independent ones there are
    uniform: np.ndarray  # (signal,): the loadings of a gain that all cells follow alike, or 0
    gain: np.ndarray  # (scale, signal): those of the gain that is explained

    def copy(self) -> "Pairs":
        """One that ``explain`` may change."""
        return replace(self, score=self.score.copy(), gain=self.gain.copy())

    def fit(self, loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each scale, the least-squares strength of a group, 0 or more, and its z."""
        from ntm_nwb.stats import _kernels

        score, precision = _kernels.project(self.score, self.precision, loadings.astype("f4"))
        return score.clip(0) / (precision + 1e-30), score / np.sqrt(precision + 1e-30)

    def explain(self, loadings: np.ndarray, strength: np.ndarray) -> None:
        """Take a group out of the covariances, in place. A negative strength puts it back."""
        from ntm_nwb.stats import _kernels

        _kernels.subtract(self.score, self.precision, loadings.astype("f4"), strength)

    def explain_gain(self) -> None:
        """At each scale, fit one factor to what groups leave, and take it out if it is broad.
        If it is not, take out what the median pair shares.

        Call this again when the groups change, so that neither keeps a part of the other.
        """
        for scale, only in enumerate(np.eye(len(self.score))):
            self.explain(self.gain[scale], -only)
            inputs = self.score[scale], self.precision[scale], self.uniform
            gain = _broad_factor(*inputs)
            self.gain[scale] = gain if gain.any() else _median_factor(*inputs)
            self.explain(self.gain[scale], only)

    def explain_jointly(self, groups: np.ndarray) -> np.ndarray:
        """Take out the gain and all ``groups`` (group, signal), by backfitting their strengths.
        Gives those, (group, scale)."""
        strengths = np.zeros((len(groups), len(self.score)))
        for _ in range(BACKFITS):
            self.explain_gain()
            for loadings, strength in zip(groups, strengths, strict=True):
                self.explain(loadings, -strength)
                strength[:] = self.fit(loadings)[0]
                self.explain(loadings, strength)
        return strengths

    def has_gain(self) -> bool:
        """Whether, at some scale, the explained gain is clear and three cells in four follow it."""
        cells = self.uniform != 0
        for score, precision, gain in zip(self.score, self.precision, self.gain, strict=True):
            information = precision @ np.square(gain)
            if np.square(gain) @ information / 2 > CLEAR_GAIN**2:
                z = (score @ gain + gain * information) / np.sqrt(information + 1e-30)
                if np.quantile((z * np.sign(self.uniform))[cells], 0.25) > 1:
                    return True
        return False

    def covariance(self, scale: int) -> np.ndarray:
        """(signal, signal): what is not yet explained."""
        return self.score[scale] / (self.precision[scale] + np.float32(1e-30))


class Population(NamedTuple):
    """The fluctuations of the signals that pairs are made of."""

    signals: np.ndarray  # (signal,): places among those of the corpus
    origin: np.ndarray  # (signal,): those with one number shift together
    related: np.ndarray  # (2, pair) of signals that go together trivially
    scales: list[Fluctuations]
    bartlett: list[np.ndarray]  # for each scale, (signal, signal)
    circles: list[int]  # for each scale, the windows through which signals are shifted
    cells: np.ndarray  # (signal,): +1 and -1 for those that a gain would raise and lower, else 0
    window_scale: int  # the place of the scale of one window

    @classmethod
    def of(
        cls,
        blocks: Sequence[list[Fluctuations]],
        signals: np.ndarray,
        origin: np.ndarray,
        related: np.ndarray,
        cells: np.ndarray,
        window_scale: int,
    ) -> "Population":
        """``blocks`` hold the chosen ``signals``; the other arrays are about all."""
        scales = [
            Fluctuations(*map(np.concatenate, zip(*parts, strict=True)))
            for parts in zip(*blocks, strict=True)
        ]
        related = np.searchsorted(signals, related[:, np.isin(related, signals).all(0)])
        factors = [bartlett(one.spectrum, one.spectrum) for one in scales]
        origin = np.unique(origin[signals], return_inverse=True)[1]
        circles = [one.circle() for one in scales]
        return cls(signals, origin, related, scales, factors, circles, cells[signals], window_scale)

    def __sizeof__(self) -> int:
        """A cluster places and spills by this."""
        return sum(one.levels.nbytes for one in self.scales)

    def relating(self, pairs: np.ndarray) -> "Population":
        """The same, with more ``pairs`` (2, pair) that say nothing about groups."""
        return self._replace(related=np.hstack([self.related, pairs]))

    def pairs(
        self, weights: np.ndarray | None = None, rng: np.random.Generator | None = None
    ) -> Pairs:
        """With ``weights``, of a resample that counts stretches of time so often. With ``rng``,
        of a copy in which each origin is shifted in a circle by a lag of its own."""
        size = len(self.signals)
        turns = even_turns(self.origin.max() + 1, rng)[self.origin] if rng else np.zeros(size)
        score, precision = np.empty((2, len(self.scales), size, size), np.float32)
        windows = np.empty(len(self.scales))
        for place, series in enumerate(self.scales):
            circle = self.circles[place] if rng else 0
            correlation, variance = _correlate(series, turns, circle, weights)
            variance *= self.bartlett[place]
            windows[place] = 1 / max(np.median(variance[:: size // 64 + 1]), 1e-9)
            z = correlation / np.sqrt(variance)
            skewness = np.outer(series.skewness, series.skewness) * np.sqrt(variance)
            variance /= np.square(normal_ratio(z, skewness))
            trust = 1 / (variance + np.square(MODEL_ERROR * correlation))
            np.fill_diagonal(trust, 0)
            trust[tuple(self.related)] = trust[tuple(self.related[::-1])] = 0
            ratio = relative_sensitivity(series, self.scales[self.window_scale])
            ratio = np.outer(ratio, ratio)
            score[place], precision[place] = correlation * trust * ratio, trust * np.square(ratio)
        uniform = self.scales[self.window_scale].sensitivity * self.cells
        return Pairs(self.signals, score, precision, windows, uniform, np.zeros_like(score[:, 0]))


def bartlett(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From two sets of power spectra. Noise in them must not make a pair seem very precise."""
    return (first @ second.T / first.shape[1]).clip(0.5)


def relative_sensitivity(series: Fluctuations, reference: Fluctuations) -> np.ndarray:
    """What turns a loading at the ``reference`` scale into one at the scale of ``series``."""
    return series.sensitivity / reference.sensitivity.clip(1e-12) * (series.unit > 0)


def normal_ratio(z: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """What turns a skewed z into a normal one, in its long tail (Wilson and Hilferty 1931)."""
    root = np.cbrt(1 + (skewness * z).clip(0) / 2)
    return 3 / (1 + root + np.square(root))


def epoch_variances(values: np.ndarray, first: int, windows: int) -> np.ndarray:
    """(signal, epoch): what ``values``, from the window ``first`` on, add to the mean squares."""
    from ntm_nwb.stats import _kernels

    return _kernels.epoch_squares(values, first, windows, min(EPOCHS, max(windows // 16, 1)))


def covariance_noise(first: np.ndarray, second: np.ndarray, windows: int) -> np.ndarray:
    """The variance of the correlations of white signals with these ``epoch_variances``.

    Signals that are lively, or observed, at the same times meet more often by chance.
    """
    return (first @ second.T / first.shape[1]).clip(0.25) / np.float32(windows)


def _broad_factor(score: np.ndarray, precision: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Loadings by alternating least squares, or zeros. A cell's coupling is its loading over that
    of a ``uniform`` gain, and breadth the squared mean of the couplings over their mean square.
    A gain is broad, and reaches three cells in four."""
    cells, gain = uniform != 0, uniform
    for step in range(STEPS):
        slope, information = score @ gain, precision @ np.square(gain)
        if (along := float(slope @ gain)) <= 0:
            return 0 * uniform
        size = np.sqrt(along / float(information @ np.square(gain)))
        gain, slope, information = gain * size, slope * size, information * size**2
        coupling = gain[cells] / uniform[cells]
        # Nearly silent cells say little, and a few busy ones must not decide alone.
        votes = np.minimum(uniform[cells] ** 2, np.median(uniform[cells] ** 2))
        mean = np.average(coupling, weights=votes)
        if mean <= 0:
            return 0 * uniform
        if step < STEPS - 1:
            prior = cells / np.square(COUPLING_SD * mean * uniform + ~cells)
            gain = ((slope + prior * mean * uniform) / (information + prior + 1e-20)).astype("f4")
    broad = mean**2 > BROAD * np.average(np.square(coupling), weights=votes)
    return gain * (broad and np.average(coupling > mean / 4, weights=votes) > 0.75)


def _median_factor(score: np.ndarray, precision: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Loadings of a ``uniform`` gain, which groups that hold under half the pairs do not move."""
    some = np.flatnonzero(uniform)[:: len(uniform) // 64 + 1]
    products, own = np.outer(uniform[some], uniform[some]), np.ix_(some, some)
    weights = precision[own] * np.square(products)
    if not weights.any():
        return 0 * uniform
    ratios = score[own] * products / (weights + 1e-30)
    median = np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf")
    return uniform * np.sqrt(max(median, 0))


def _correlate(
    series: Fluctuations, turns: np.ndarray, circle: int, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    size, windows = len(series.levels), circle or series.levels.shape[1]
    products, squares = np.zeros((size, size), np.float32), np.zeros((size, 1), np.float32)
    for first, values in series.chunks(turns, circle):
        squares = squares + epoch_variances(values, first, windows)
        if weights is not None:
            own = weights[(first + np.arange(values.shape[1])) * len(weights) // windows]
            values = values.compress(own > 0, axis=1) * np.sqrt(own[own > 0])
        products += values @ values.T
    repeats = np.float32(1 if weights is None else np.square(weights).mean())
    return products / np.float32(windows), repeats * covariance_noise(squares, squares, windows)
