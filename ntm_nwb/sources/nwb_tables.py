"""Read single columns of NWB tables, and the spikes of a run of units."""

from functools import cache, partial
from itertools import pairwise
from typing import Any

import h5py
import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.tables import Table
from ntm_nwb.sources.hdf5 import Hdf5
from ntm_nwb.sources.places import Place, is_array, text

# Ragged columns that have a value for each spike or pixel.
BULKY = ("spike_", "waveform", "pixel_mask", "voxel_mask")


def table(root: Place, key: str, group: Any) -> Table:
    """The columns that have one plain value for each row, or can be reduced to one."""
    columns, place = {}, root.at(key)
    named = group.attrs["colnames"] if "colnames" in group.attrs else list(group)
    for name in ["id", *map(text, np.atleast_1d(named))]:
        data: Any = group.get(name) if name else None
        if not is_array(data) or not data.shape or data.dtype.names:
            continue
        # suite2p stores its verdict beside a probability.
        plain = data.shape[1:] in ((), (1,)) or name == "iscell"
        if plain and not (name.startswith(BULKY) and f"{name}_index" in group):
            columns[name] = partial(read_column, place, name)
    return Table(key.rpartition("/")[2], len(group["id"]), columns)


def read_column(place: Place, name: str) -> np.ndarray:
    """One value for each row. A ragged column gives its first number, or its words joined."""
    with place.open() as group:
        dataset = group[name]
        values = dataset[()]
        if isinstance(dataset, h5py.Dataset) and h5py.check_ref_dtype(dataset.dtype):
            named = cache(lambda node: node.name.rpartition("/")[2])  # HDF5 searches for a name
            values = np.array([named(group[link]) if link else "" for link in values], object)
        values = decoded(values[:, 0] if values.ndim == 2 else values)
        if f"{name}_index" not in group:
            return values
        ends = bounds(place, group, name)
    if values.dtype == object:
        return np.array([",".join(row) for row in _split(values, ends)], object)
    if np.diff(ends).all():
        return values[ends[:-1]]
    return np.where(np.diff(ends) > 0, np.r_[values, 0][ends[:-1]], np.nan)


def read_units(
    place: Place, per_second: float, first: int, last: int
) -> tuple[list[np.ndarray], list[np.ndarray] | None]:
    """Spike times and observed intervals of the rows [first, last), in seconds."""
    with place.open() as group:

        def rows(name: str) -> tuple[np.ndarray, np.ndarray]:
            ends, column = bounds(place, group, name)[first : last + 1], group[name]
            start, stop = int(ends[0]), int(ends[-1])
            if isinstance(place, Hdf5):
                place.expect(column, start, stop)
            return np.asarray(column[start:stop], np.float64), ends - start

        times, cuts = rows("spike_times")
        stated = "obs_intervals_index" in group and np.prod(group["obs_intervals"].shape) > 0
        spans, span_cuts = rows("obs_intervals") if stated else (np.empty(0), cuts)
    if per_second != 1:
        # The intervals may be in the spikes' unit or, as they should be, in seconds.
        reach = [np.abs(part[np.isfinite(part)]).max(initial=0) for part in (spans, times)]
        if reach[0] > reach[1] / np.sqrt(per_second):
            spans = spans / per_second
        times = times / per_second
    return _split(times.ravel(), cuts), _split(spans, span_cuts) if stated else None


def _split(values: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
    return [values[start:stop] for start, stop in pairwise(ends.tolist())]


def decoded(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "OSU":
        return values
    return np.array([text(value) for value in values.ravel()], object).reshape(values.shape)


def bounds(place: Place, group: Any, name: str) -> np.ndarray:
    """Where each row of a ragged column starts, and the last one ends."""
    index = group[f"{name}_index"]
    if index.dtype.kind not in "iuf":
        raise NtmError(
            f"{place.name} follows a draft of NWB 2.0 that indexed {name} by region references.\n"
            "Export it again with a current release of MatNWB or pynwb."
        )
    ends = np.r_[0, index[()].astype(np.int64)]
    rows, stored = len(group["id"]), len(group[name])
    if len(ends) != rows + 1 or (np.diff(ends) < 0).any() or ends[-1] > stored:
        raise NtmError(
            f"the index of {name} in {place.name} does not fit its data: it has "
            f"{len(ends) - 1:,} entries for {rows:,} rows and reaches {ends.max():,}, with "
            f"{stored:,} values stored.\nThe file is cut or damaged; get or export it again."
        )
    return ends
