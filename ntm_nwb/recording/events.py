"""Counts of events that a plugin finds in each unit's train."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import dask
import numpy as np
import xarray as xr

from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.spikes import Trains
from ntm_nwb.recording.tasks import shared
from ntm_nwb.recording.windows import Windows

Detector = Callable[[int, np.ndarray, np.ndarray], np.ndarray]


def event_counts(recording: Recording, windows: Windows, detect: Detector) -> xr.DataArray:
    """Events (window, unit) on dask; NaN where a unit was not observed.

    ``detect(unit, times, intervals)`` gives the sorted times of a unit's events. It sees the
    spikes inside the windows, and the interval from each to the next: NaN for the last, and
    across time that is unobserved or in no window.
    """
    inside, spans = recording.shifted(windows, None), recording.circles(windows)
    detected = [
        dask.delayed(_detect)(trains, place.start, shared(spans[place]), shared(detect))
        for place, trains in inside.trains
    ]
    return replace(recording, moved=detected).counts(windows)


def _detect(trains: Trains, first: int, spans: Sequence[np.ndarray], detect: Detector) -> Trains:
    found = []
    for unit in range(len(trains)):
        times = trains[unit]
        span = np.searchsorted(spans[unit][:, 0], times, side="right")
        intervals = np.where(np.diff(span, append=-1) == 0, np.diff(times, append=0), np.nan)
        found.append(detect(first + unit, times, intervals))
    return Trains(found)
