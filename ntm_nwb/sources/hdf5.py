"""Read single columns and series from an NWB file. Each read opens the file anew, so that
what is handed to dask holds a path and never a handle."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ntm_nwb.errors import NtmError


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """The file, read-only. Whatever goes wrong in reading it becomes one message."""
    if not path.is_file():
        cause = "is a folder" if path.is_dir() else "does not exist"
        raise NtmError(f"{path} {cause}.\nGive the path of an NWB file in HDF5 format.")
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        raise NtmError(_explain(path, error)) from error


def text(value: Any) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)


def read_column(path: Path, table: str, name: str) -> np.ndarray:
    """One value for each row. A ragged column gives its first number, or its words joined."""
    with opened(path) as file:
        dataset = file[table][name]
        values = dataset[()]
        if h5py.check_ref_dtype(dataset.dtype):
            names = (file[link].name.rpartition("/")[2] if link else "" for link in values)
            values = np.array(list(names), object)
        values = _decoded(values.reshape(-1))
        if f"{name}_index" not in file[table]:
            return values
        bounds = _bounds(path, file[table], name)
    if values.dtype == object:
        return np.array([",".join(row) for row in np.split(values, bounds[1:-1])], object)
    if np.diff(bounds).all():
        return values[bounds[:-1]]
    return np.where(np.diff(bounds) > 0, np.r_[values, 0][bounds[:-1]], np.nan)


def read_units(
    path: Path, table: str, first: int, last: int
) -> tuple[list[np.ndarray], list[np.ndarray] | None]:
    """Spike times and observed intervals of the rows [first, last)."""
    with opened(path) as file:
        group = file[table]

        def rows(name: str) -> list[np.ndarray]:
            bounds = _bounds(path, group, name)[first : last + 1]
            values = np.asarray(group[name][bounds[0] : bounds[-1]], np.float64)
            return np.split(values, bounds[1:-1] - bounds[0])

        stated = "obs_intervals_index" in group and group["obs_intervals"].size > 0
        return rows("spike_times"), rows("obs_intervals") if stated else None


def read_series(path: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A time series' times in seconds, and its values with conversion and offset applied."""
    with opened(path) as file:
        group = file[name]
        values, attrs = group["data"][()], group["data"].attrs
        conversion, offset = attrs.get("conversion", 1.0), attrs.get("offset", 0.0)
        if values.dtype.kind in "OS":
            values = _decoded(values)
        elif conversion != 1 or offset != 0:
            values = values * np.float64(conversion) + offset
        if "timestamps" in group:
            times = np.asarray(group["timestamps"][()], np.float64)
        else:
            start = group["starting_time"]
            times = float(start[()]) + np.arange(len(values)) / float(start.attrs["rate"])
    if len(times) != len(values):
        raise NtmError(
            f'time series "{name}" in {path.name} has {len(values):,} values and '
            f"{len(times):,} timestamps.\nRepair the file, or choose another label."
        )
    return times, values


def _decoded(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "OS":
        return values
    return np.array([text(value) for value in values.ravel()], object).reshape(values.shape)


def _bounds(path: Path, table: h5py.Group, name: str) -> np.ndarray:
    """Where each row of a ragged column starts, and the last one ends."""
    index = table[f"{name}_index"]
    if index.dtype.kind not in "iuf":
        raise NtmError(
            f"{path.name} follows a draft of NWB 2.0 that indexed {name} by region references.\n"
            "Export it again with a current release of MatNWB or pynwb."
        )
    bounds = np.r_[0, index[()].astype(np.int64)]
    rows, stored = len(table["id"]), len(table[name])
    if len(bounds) != rows + 1 or (np.diff(bounds) < 0).any() or bounds[-1] > stored:
        raise NtmError(
            f"the index of {table.name}/{name} in {path.name} does not fit its data: it has "
            f"{len(bounds) - 1:,} entries for {rows:,} rows and reaches {bounds.max():,}, with "
            f"{stored:,} values stored.\nThe file is cut or damaged; get or export it again."
        )
    return bounds


def _explain(path: Path, error: Exception) -> str:
    reason = str(error)
    if isinstance(error, PermissionError):
        return f"no permission to read {path}.\nChange its permissions, or work on a copy."
    if "unable to lock" in reason.lower() or "already open" in reason:
        return f"{path} is locked: a program is writing to it.\nClose it there and try again."
    if "truncated" in reason:
        return f"{path} is truncated: its end is missing.\nDownload or copy it again."
    if "signature not found" in reason:
        return f"{path} is not an HDF5 file, so it cannot be NWB.\nCheck that it is the right file."
    return f"{path} is damaged and cannot be read ({reason}).\nDownload or export it again."
