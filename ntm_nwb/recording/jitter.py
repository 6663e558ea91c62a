"""Surrogate spikes that lose fine timing, and keep bursts and what units share more slowly."""

from collections.abc import Sequence
from dataclasses import replace

import dask
import numpy as np

from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.spikes import Trains
from ntm_nwb.recording.tasks import shared
from ntm_nwb.recording.windows import Windows


def jittered(
    recording: Recording, windows: Windows, width: float, rng: np.random.Generator
) -> Recording:
    """Time is cut into cells of ``width`` seconds, and each spike is redrawn within its cell.

    A burst moves as one, with its first spike, since scattering it would make chance
    coincidences look less variable than they are. Times stay on their grid, and in observed time.
    """
    spans, grid = recording.circles(windows), recording.resolution
    moved = [
        dask.delayed(_jitter)(trains, shared(spans[place]), width, grid, rng.integers(2**63))
        for place, trains in recording.trains
    ]
    return replace(recording, moved=list(dask.persist(*moved)))


def _jitter(
    trains: Trains, spans: Sequence[np.ndarray], width: float, grid: float, seed: int
) -> Trains:
    rng, moved = np.random.default_rng(seed), []
    for unit, own in enumerate(spans):
        times = trains[unit]
        span = np.searchsorted(own.ravel(), times, side="right")
        times, (start, stop) = times[span % 2 == 1], own[span[span % 2 == 1] // 2].T
        first = np.diff(times, prepend=-np.inf) > width / 2
        burst = np.cumsum(first) - 1
        step = grid or width / 2**20
        cell = max(round(width / step), 1)
        place = np.floor((times - start)[first] / step + 1e-6) % cell
        later = times + step * (rng.integers(cell, size=len(place)) - place)[burst]
        moved.append(np.sort(np.where((later >= start) & (later < stop), later, times)))
    return Trains(moved)
