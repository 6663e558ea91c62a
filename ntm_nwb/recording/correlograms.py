"""Cross-correlograms: how often one unit fires at each lag behind another."""

from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.spike_vector import SpikeVector
from ntm_nwb.recording.spikes import UNITS_PER_BLOCK, Trains

CHUNK = 2**22  # counts in one task
MOST_BINS = 10_000


def correlograms(
    recording: Recording, windows: Any = None, window: float = 0.05, bin: float = 0.001
) -> xr.DataArray:
    """Pairs of spikes (source, target, lag) on dask; ``lag`` is target minus source, in seconds.

    ``window`` is the whole span of lags, half of it on each side of zero. Bins are half-open and
    labelled by their centres. With ``windows``, only spikes inside them count. No spike is
    paired with itself.
    """
    lag, ids = _lags(window, bin), recording.units["unit"].values
    recording = _inside(recording, windows)
    vector, step = SpikeVector.of(recording), max(CHUNK // (len(ids) * lag.size), 1)
    chunks = []
    for place, trains in recording.trains:
        for first in range(place.start, place.stop, step):
            sources = range(first, min(first + step, place.stop))
            rows = dask.delayed(_rows)(vector, trains, sources, bin, lag.size)
            chunks.append(da.from_delayed(rows, (len(sources), len(ids), lag.size), np.int32))
    coords = {"source": ids, "target": ids, "lag": lag}
    return xr.DataArray(da.concatenate(chunks), coords, tuple(coords), name="correlograms")


def pair_correlograms(
    recording: Recording,
    windows: Any,
    source: np.ndarray,
    target: np.ndarray,
    window: float = 0.05,
    bin: float = 0.001,
) -> xr.DataArray:
    """The same (pair, lag), for a few pairs that are given by the places of their units."""
    lag = _lags(window, bin)
    blocks = [trains for _, trains in _inside(recording, windows).trains]
    counts = dask.delayed(_pairs)(blocks, np.asarray(source), np.asarray(target), bin, lag.size)
    values = da.from_delayed(counts, (len(source), lag.size), np.int32)
    return xr.DataArray(values, {"lag": lag}, ("pair", "lag"), name="correlograms")


def _lags(window: float, bin: float) -> xr.Variable:
    if not 0 < 2 * bin <= window <= MOST_BINS * bin < np.inf:
        raise NtmError(
            f"a window of {window:g} s does not hold 2 to {MOST_BINS:,} bins of {bin:g} s.\n"
            "Give both in seconds, such as window=0.05 and bin=0.001."
        )
    half = round(window / bin / 2)
    return xr.Variable("lag", bin * (np.arange(-half, half) + 0.5), {"units": "s"})


def _inside(recording: Recording, windows: Any) -> Recording:
    recording.survey  # noqa: B018 (refuses times that are not seconds on one clock)
    return recording if windows is None else recording.shifted(recording.windows(windows), None)


def _rows(vector: SpikeVector, trains: Trains, sources: range, bin: float, bins: int) -> np.ndarray:
    counts = np.zeros((len(sources), len(vector.counts), bins), np.int32)
    for row, source in zip(counts, sources, strict=True):
        own = trains[source % UNITS_PER_BLOCK]
        vector.around(own, -bin * bins / 2, bin, bins, row)
        row[source, bins // 2] -= len(own)
    return counts


def _pairs(
    blocks: list[Trains], source: np.ndarray, target: np.ndarray, bin: float, bins: int
) -> np.ndarray:
    counts = np.empty((len(source), bins), np.int32)
    for row, *pair in zip(counts, source, target, strict=True):
        first, second = (blocks[unit // UNITS_PER_BLOCK][unit % UNITS_PER_BLOCK] for unit in pair)
        row[:] = SpikeVector([Trains([second])]).around(first, -bin * bins / 2, bin, bins)[0]
        row[bins // 2] -= len(first) * (pair[0] == pair[1])
    return counts
