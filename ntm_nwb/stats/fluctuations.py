"""How each signal rises and falls around its local rate, at several time scales."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, linalg
from scipy.stats import rankdata

from ntm_nwb.recording.tally import Tally

WIDTHS = 0.25, 0.5, 1, 2, 4, 12, 36, 108, 324  # in windows; slow groups are less particular
# The local rate spans so many widths, and half as many at least. Accuracy on real trains is flat
# from 16 to 48, and on calcium from 32 up.
SPAN = 32
SEGMENT, SEGMENTS = 4096, 16  # of Welch's spectrum
CHUNK = 1_000_000  # values that are dense at a time


class Scale(NamedTuple):
    """Sliding windows, in steps. They overlap by half, so that no edge splits an event."""

    width: int
    span: int  # of the local rate

    @property
    def hop(self) -> int:
        return max(self.width // 2, 1)


class Fluctuations(NamedTuple):
    """Some signals at one scale. ``(levels - offset) * unit`` has mean 0 and variance 1."""

    levels: np.ndarray  # (signal, window) in one byte each
    offset: np.ndarray  # (signal,)
    unit: np.ndarray  # (signal,): 0 for a signal that never changes
    skewness: np.ndarray  # (signal,)
    sensitivity: np.ndarray  # (signal,): SD for each unit of log rate
    spectrum: np.ndarray  # (signal, frequency), with mean 1

    def chunks(
        self, turns: np.ndarray | float = 0, circle: int = 0
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each first window, and the values (signal, window) from there on. Each signal is
        shifted by its ``turns`` of a ``circle`` of so many windows; by default of all."""
        from ntm_nwb.stats import _kernels

        size, windows = len(self.levels), circle or self.levels.shape[1]
        lags = (np.full(size, windows) * turns).astype(np.int64)
        for first in range(0, windows, step := max(CHUNK // size, 2 * size)):
            values = np.empty((size, min(step, windows - first)), np.float32)
            _kernels.read(self.levels, windows, self.offset, self.unit, first + lags, values)
            yield first, values

    def circle(self) -> int:
        """Nearly all windows, and whole periods of any rhythm that the signals have.

        Independent signals with one period, such as that of the trials, go together by chance.
        Shifted copies must do so as much, so no phase may slip where their circle closes. It is
        twice the lag, of those near half the length, at which signals are most like themselves.
        """
        half = self.levels.shape[1] // 2
        size, power = fft.next_fast_len(3 * half + 2, True), np.zeros(1, np.float32)
        for row in range(0, len(self.levels), len(self.levels) // 32 + 1):
            values = (self.levels[row] - self.offset[row]) * self.unit[row]
            power = power + np.square(np.abs(fft.rfft(values, size)))
        return 2 * (half - int(fft.irfft(power, size)[half::-1][: half // 10 + 1].argmax()))


def even_turns(count: int, rng: np.random.Generator) -> np.ndarray:
    """Shares of a circle to shift by. Among random ones, some would nearly coincide."""
    return (rng.permutation(count) + rng.uniform(0, 0.5, count)) / count


def scales_up_to(baseline: float, parts: int) -> list[Scale]:
    """For windows of so many ``parts`` or steps, the scales whose local rate fits into
    ``baseline`` steps. The slowest takes all of those."""
    fitting = (parts * one for one in WIDTHS if one <= 1 or SPAN / 2 * parts * one <= baseline)
    *faster, slowest = (int(width) for width in fitting if width >= 1)
    spans = [min(SPAN * width, int(baseline)) for width in faster]
    return [*map(Scale, faster, spans), Scale(slowest, int(baseline))]


def fluctuations(
    tally: Tally, scales: Sequence[Scale], columns: np.ndarray | slice = slice(None)
) -> list[Fluctuations]:
    """For each scale, the score of each window for events added to a signal's own firing.

    That is (e - λ) / λ^¾, where e is the count with bursts discounted and λ its local mean. So a
    spike counts for more when the unit is otherwise quiet.
    """
    from ntm_nwb.stats import _kernels

    counts = np.ascontiguousarray(tally.counts[:][:, columns].T)
    seconds = np.ascontiguousarray(tally.exposure.seconds[:].T)
    bases = [_length_basis(one) for one in seconds]
    found = []
    for scale in scales:
        windows = -(-counts.shape[1] // scale.hop)
        levels = np.zeros((len(counts), windows), np.int8)
        moments = np.zeros((4, len(counts)), np.float32)
        for signal, pattern in enumerate(tally.exposure.pattern[columns]):
            own, exposure = counts[signal].astype(np.float32), seconds[pattern]
            if (basis := bases[pattern]) is not None:
                exposure = (basis @ (own @ basis)).clip(0.05 * own.mean()) * (exposure > 0)
            reach = scale.span // scale.hop // 2
            moments[:, signal] = _kernels.score(
                own, exposure, scale.width, scale.hop, reach, levels[signal]
            )
        found.append(Fluctuations._make([levels, *moments, power_spectrum(levels)]))
    return found


def _length_basis(seconds: np.ndarray) -> np.ndarray | None:
    """Orthonormal functions (window, function) of the windows' lengths, if those differ.

    Not every count grows in step with its window, as an onset or a silence does not. All would
    then follow the length together, so each signal's exposure is its regression on these.
    """
    seen = seconds > 0
    if not seen.any() or np.std(seconds[seen]) < 0.02 * np.mean(seconds[seen]):
        return None
    powers = np.vander(rankdata(seconds) / len(seconds) - 0.5, 5)
    return linalg.orth(np.column_stack([powers, seconds]) * seen[:, None]).astype(np.float32)


def power_spectrum(series: np.ndarray) -> np.ndarray:
    """Welch's, of rows, with mean 1. The mean product of two is Bartlett's factor: how much
    their autocorrelation widens the variance of their correlation."""
    length = min(series.shape[1], SEGMENT)
    firsts = np.linspace(0, series.shape[1] - length, min(-(-series.shape[1] // length), SEGMENTS))
    power = np.zeros((len(series), length // 2 + 1), np.float32)
    for first in firsts.astype(int):
        segment = series[:, first : first + length].astype(np.float32)
        power += np.square(np.abs(fft.rfft(segment - segment.mean(1, keepdims=True))))
    power += 1e-12
    return power / power.mean(1, keepdims=True)
