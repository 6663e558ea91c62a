"""Each column's running rate, in cells of time."""

from collections.abc import Sequence
from typing import NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed
from scipy import sparse

from ntm_nwb.recording import intervals
from ntm_nwb.recording.shelf import Shelf
from ntm_nwb.recording.tally import Tallies, Tally
from ntm_nwb.recording.tasks import shared

CELLS_PER_SPAN = 15
PRIOR_SPIKES = 3.0  # pulls the running rate of a quiet unit towards its mean


class Running(NamedTuple):
    cell: np.ndarray  # (window,)
    rate: np.ndarray  # (cell, column), perhaps on a shelf


class _Sums(NamedTuple):
    places: np.ndarray  # (cell,) in time
    spikes: np.ndarray  # (cell, column)
    seconds: np.ndarray  # (cell, pattern)
    pattern: np.ndarray


def running_rates(tallies: Tallies, mean: Delayed, span: float) -> list[Delayed]:
    """For each part, the delayed ``Running`` over ``span`` seconds around each of its cells."""
    # The offset keeps windows on a regular grid away from the borders between cells.
    place = np.floor((tallies.start - tallies.start[0]) / span * CELLS_PER_SPAN + 0.00137)
    places = [shared(place[rows]) for rows in tallies.rows]
    sums = [dask.delayed(_sums)(*own) for own in zip(tallies.parts, places, strict=True)]
    low, high = np.array([place[rows][[0, -1]] for rows in tallies.rows]).T
    shelf, found = shared(Shelf(len(place) * tallies.columns)), []
    for part, own in enumerate(places):
        near = np.maximum(low - high[part], low[part] - high) <= CELLS_PER_SPAN // 2
        around = [sums[other] for other in np.flatnonzero(near)]
        found.append(dask.delayed(_running)(own, around, mean, shelf))
    return found


def _sums(tally: Tally, place: np.ndarray) -> _Sums:
    places, cell = np.unique(place, return_inverse=True)
    member = sparse.csc_array((np.ones(len(cell), np.float32), (cell, np.arange(len(cell)))))
    spikes = np.zeros((len(places), tally.counts.shape[1]), np.float32)
    for rows in tally.blocks():
        low, high = cell[rows.start], cell[rows.stop - 1] + 1
        spikes[low:high] += member[low:high, rows] @ tally.counts[rows].astype(np.float32)
    return _Sums(places, spikes, member @ tally.exposure.seconds[:], tally.exposure.pattern)


def _running(place: np.ndarray, sums: Sequence[_Sums], mean: np.ndarray, shelf: Shelf) -> Running:
    places, cell = np.unique(place, return_inverse=True)
    spikes, seconds = np.zeros((2, len(places), len(mean)), np.float32)
    for part in sums:
        low = np.searchsorted(part.places, places - CELLS_PER_SPAN // 2)
        high = np.searchsorted(part.places, places + CELLS_PER_SPAN // 2, "right")
        row, step = intervals.runs(high - low)
        entries = np.ones(len(row), np.float32), (row, low[row] + step)
        near = sparse.csr_array(entries, (len(places), len(part.places)))
        spikes += near @ part.spikes
        seconds += (near @ part.seconds)[:, part.pattern]
    relative = (spikes + PRIOR_SPIKES) / (seconds * mean + PRIOR_SPIKES)
    return Running(cell, shelf.put(mean * relative))
