"""Peaks so tall and thin that no template fits them within the noise.

A fit would patch what it misses with troughs and with a synapse the other way. So such a peak is
taken as it stands, and it and its echoes leave the correlogram before the rest is weighed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

TALL = 12.0  # SD of counting noise
AROUND = 0.004  # seconds on each side, whose median is the ground that a peak stands on
EARLIEST = 0.0006  # seconds; a peak nearer to zero may be synchrony, or a fault of sorting
RIVAL = 0.7  # share of a peak's height that other explanations may reach
MOST_DRIVEN = 0.2  # shared drive has less room, as it is predicted too low


@dataclass(frozen=True)
class Peeled:
    rest: np.ndarray  # the counts without peaks and echoes
    peaks: np.ndarray  # (direction, lag): their extra counts, on the lags of ``rest``
    echo: np.ndarray  # the counts that bursts add to them at other lags
    z: np.ndarray  # of each direction's peak, or 0


def peel(
    counts: np.ndarray,
    lag: np.ndarray,
    reach: float,
    driven: Callable[[], np.ndarray],
    repeats: Callable[[int], np.ndarray],
) -> Peeled:
    """``driven()`` is what shared drive adds, and ``repeats(direction)`` its source's bursts."""
    rest, peaks, z = counts.astype(float), np.zeros((2, len(lag))), np.zeros(2)
    echo, ground = np.zeros(len(lag)), _ground(rest, lag)
    for _ in range(2):
        excess = rest - ground
        top = int(excess.argmax())
        way = int(lag[top] < 0)
        low = np.flatnonzero(np.r_[True, excess < 0.05 * excess[top], True])
        span = slice(low[low <= top].max(), low[low > top + 1].min() - 1)
        height = excess[span].sum() / np.sqrt((ground + echo.clip(0) + 2)[span].sum())
        if height < TALL or z[way] or not EARLIEST < abs(lag[top]) < reach:
            break
        drive = driven()
        rivals = (
            ground[top] - np.median(rest),  # a broad peak lifts its own ground
            excess[np.abs(lag) > reach + AROUND].max(),  # a rhythm repeats at long lags
            echo[span].max(),
            2 * excess[(lag * lag[top] <= 0) & (np.abs(lag) < EARLIEST)].max(),  # it spans zero
            (drive - _ground(drive, lag))[span].max() / MOST_DRIVEN,
        )
        if max(rivals) > RIVAL * excess[top]:
            break
        z[way] = height
        for _ in range(3):  # near echoes lift the ground, which sinks as they are taken away
            peaks[way, span] += (rest - ground)[span]
            echo = np.sum([np.convolve(peaks[k], repeats(k), "same") for k in (0, 1) if z[k]], 0)
            rest = counts - peaks.sum(0) - echo
            ground = _ground(rest, lag)
    if z.any():
        # Where much was taken away, its errors would outweigh any other synapse.
        ground = ground.clip(0)
        taken = np.convolve(peaks.sum(0) + np.abs(echo), [0.3, 1, 0.3], "same")
        rest = np.where(taken > 2 * np.sqrt(ground + 1), ground, rest).clip(0)
    return Peeled(rest, peaks, echo, z)


def _ground(counts: np.ndarray, lag: np.ndarray) -> np.ndarray:
    from scipy.ndimage import median_filter

    return median_filter(counts, 2 * round(AROUND / (lag[1] - lag[0])) + 1, mode="nearest")
