"""A few spikes for each topic, so that a result can show its evidence without the source."""

import dask
import numpy as np
import xarray as xr
from scipy.ndimage import uniform_filter1d

from ntm_nwb.recording import intervals
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.spikes import Trains
from ntm_nwb.recording.tasks import shared
from ntm_nwb.recording.windows import Windows

ROWS = 48  # units in a raster; a third of them are the least involved, for comparison
MOST_WINDOWS = 60
MOST_SPIKES = 3000


def rasters(result: xr.Dataset, recording: Recording, windows: Windows) -> xr.Dataset:
    """For each topic, the spikes of its leading units where it is most active."""
    units = np.array([_rows(z) for z in result["membership"].values])
    per_window = result["unit_mean"].values[units].sum(1) * windows.width + 1e-9
    counts = (MOST_SPIKES / per_window).clip(3, MOST_WINDOWS).astype(int).clip(max=len(windows))
    firsts = list(map(_liveliest, result["activation"].values.T, counts))
    excerpts = [windows.edges[first:][:count] for first, count in zip(firsts, counts, strict=True)]
    inputs = shared(units), shared(excerpts)
    tasks = [dask.delayed(_excerpts)(trains, place, *inputs) for place, trains in recording.trains]
    topic, row, place = np.hstack(dask.compute(*tasks))
    kept = np.concatenate([_thin(np.flatnonzero(topic == one)) for one in range(len(units))])
    return xr.Dataset(
        {
            "raster_unit": (("topic", "raster_row"), units),
            "raster_first": ("topic", firsts),
            "raster_windows": ("topic", counts),
            "spike_topic": ("spike", topic[kept].astype(np.int16)),
            "spike_row": ("spike", row[kept].astype(np.int16)),
            "spike_place": ("spike", place[kept].astype(np.float32)),
        }
    )


def _rows(z: np.ndarray) -> np.ndarray:
    """The most and the least involved units, sorted by membership."""
    ranked = np.argsort(-np.abs(z), kind="stable")
    if len(ranked) > ROWS:
        ranked = ranked[z[ranked] != 0] if np.count_nonzero(z) > ROWS else ranked  # silent units
        ranked = np.r_[ranked[: ROWS - ROWS // 3], ranked[-ROWS // 3 :]]
    return ranked[np.argsort(-z[ranked], kind="stable")]


def _liveliest(activation: np.ndarray, count: int) -> int:
    """The first of the ``count`` windows in which a topic comes and goes most clearly."""
    spread = uniform_filter1d(np.abs(activation - uniform_filter1d(activation, count)), count)
    return int(np.clip(spread.argmax() - count // 2, 0, len(activation) - count))


def _excerpts(
    trains: Trains, block: slice, units: np.ndarray, excerpts: list[np.ndarray]
) -> np.ndarray:
    """(3, spike): topic, row, and place in windows from the start of the excerpt."""
    parts = [np.empty((3, 0))]
    for topic, row in np.argwhere((units >= block.start) & (units < block.stop)):
        times, edges = trains[units[topic, row] - block.start], excerpts[topic]
        low, high = np.searchsorted(times, edges.T - intervals.tolerance(edges))
        window, place = intervals.runs(high - low)
        inside = (times[low[window] + place] - edges[window, 0]) / np.diff(edges)[window, 0]
        parts.append(np.stack(np.broadcast_arrays(topic, row, window + inside)))
    return np.hstack(parts)


def _thin(spikes: np.ndarray) -> np.ndarray:
    return spikes[:: len(spikes) // (2 * MOST_SPIKES) + 1]
