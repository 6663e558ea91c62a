"""Open an NWB file: find its units, interval tables and time series, and read none of them."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.recording import intervals
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.survey import Spikes
from ntm_nwb.recording.tables import Series, Table
from ntm_nwb.sources.hdf5 import opened, read_column, read_series, read_units, text
from ntm_nwb.sources.layouts import unit_table
from ntm_nwb.sources.opening import Opening

ELECTRODES = "general/extracellular_ephys/electrodes"
PLACES = ("units", "intervals", "acquisition", "processing", "stimulus/presentation", "analysis")


def open_nwb(source: Any, opening: Opening) -> Recording:
    path = Path(source)
    with opened(path) as file:
        path = path.resolve()  # workers may have another working folder
        _check_version(path, file)
        groups = dict(item for place in PLACES for item in _walk(file, place))
        units = _choose_units(path, groups, opening.units_table)
        electrodes = _table(path, ELECTRODES, file[ELECTRODES]) if ELECTRODES in file else None
        table, used = unit_table(_table(path, units, groups[units]), electrodes, opening.column)
        timed = {
            key: _table(path, key, group)
            for key, group in groups.items()
            if "start_time" in group and "id" in group
        }
        series = {
            key: Series(
                group["data"].shape,
                text(group["data"].attrs.get("unit", "")),
                partial(read_series, path, key),
            )
            for key, group in groups.items()
            if _is_series(group)
        }
        session = _session(file)
        identifier = _scalar(file, "identifier")
    invalid = intervals.NO_TIME
    if bad := timed.pop("intervals/invalid_times", None):
        invalid = np.column_stack([bad["start_time"], bad["stop_time"]]).astype(np.float64)
    return Recording(
        path.name,
        table,
        Spikes(partial(read_units, path, units), table.rows, invalid),
        _by_short_name(timed),
        _by_short_name(series),
        {"name": path.name, "identifier": identifier, "units_table": f"/{units}", "columns": used},
        session,
    )


def _check_version(path: Path, file: h5py.File) -> None:
    version = text(file.attrs.get("nwb_version", "")) or _scalar(file, "nwb_version")
    if not version:
        raise NtmError(
            f"{path.name} is an HDF5 file but not NWB: it has no nwb_version.\n"
            "Convert it to NWB first, for example with NeuroConv."
        )
    if version.removeprefix("NWB-").startswith("1."):
        raise NtmError(
            f"{path.name} is NWB {version}, and only NWB 2 can be read.\n"
            "Convert it to NWB 2, or look for a newer release of the data."
        )


def _walk(file: h5py.File, place: str, depth: int = 6) -> Iterator[tuple[str, h5py.Group]]:
    """Groups at and under ``place``, not looking inside tables and series, nor at other files."""
    if isinstance(file.get(place, getlink=True), h5py.ExternalLink):
        return
    group = file.get(place)
    if isinstance(group, h5py.Group):
        yield place, group
        if depth and "colnames" not in group.attrs and not _is_series(group):
            for name in group:
                yield from _walk(file, f"{place}/{name}", depth - 1)


def _is_series(group: h5py.Group) -> bool:
    timed = "timestamps" in group or "starting_time" in group
    return timed and isinstance(data := group.get("data"), h5py.Dataset) and bool(data.shape)


def _choose_units(path: Path, groups: Mapping[str, h5py.Group], wanted: str | None) -> str:
    tables = [
        key
        for key, group in groups.items()
        if "id" in group and (key == "units" or "spike_times" in group)
    ]
    if not tables:
        ours = any(text(group.attrs.get("namespace", "")) == "ndx-ntm" for group in groups.values())
        raise NtmError(
            f"{path.name} holds results, not spikes.\nGive the recording that they came from, or "
            "look at them with: ntm report FILE."
            if ours
            else f"{path.name} has no units table, so it holds no sorted spikes.\n"
            "Give a file with spike-sorted units."
        )
    choices = [
        key for key in tables if wanted is None or f"/{key}".endswith(f"/{wanted.strip('/')}")
    ]
    if "units" not in choices and len(choices) != 1:
        cause = f'no single units table "{wanted}"' if wanted else "several units tables"
        raise NtmError(
            f"{path.name} has {cause}.\nChoose with --units-table among: {listing(tables)}."
            + suggestion(wanted or "", tables, "--units-table")
        )
    chosen = "units" if "units" in choices else choices[0]
    if not len(groups[chosen]["id"]) or "spike_times_index" not in groups[chosen]:
        others = [key for key in tables if key != chosen]
        raise NtmError(
            f"the table /{chosen} of {path.name} has no spike times.\n"
            + (f"Try --units-table {others[0]}." if others else "Give a file with sorted spikes.")
        )
    return chosen


def _table(path: Path, key: str, group: h5py.Group) -> Table:
    """The columns that have one plain value for each row, or can be reduced to one."""
    columns = {}
    for name in ["id", *map(text, np.atleast_1d(group.attrs.get("colnames", list(group))))]:
        data = group.get(name)
        if not isinstance(data, h5py.Dataset) or data.dtype.names or not data.shape:
            continue
        bulky = name.startswith(("spike_times", "spike_amplitudes", "waveform"))
        if data.shape[1:] in ((), (1,)) and not (bulky and f"{name}_index" in group):
            columns[name] = partial(read_column, path, key, name)
    return Table(key.rpartition("/")[2], len(group["id"]), columns)


def _by_short_name(found: Mapping[str, Any]) -> dict[str, Any]:
    """Keyed by name, or by path where a name repeats."""
    short = [key.rpartition("/")[2] for key in found]
    return {
        name if short.count(name) == 1 or key == f"intervals/{name}" else key: found[key]
        for name, key in zip(short, found, strict=True)
    }


def _scalar(group: h5py.Group, name: str) -> str:
    data = group.get(name)
    return text(np.ravel(data[()])[0]) if isinstance(data, h5py.Dataset) and data.size else ""


def _session(file: h5py.File) -> dict[str, Any]:
    group = file.get("general/subject", {})
    subject = {name: _scalar(group, name) for name in group}
    if "age" in group and "reference" in group["age"].attrs:
        subject["age__reference"] = text(group["age"].attrs["reference"])
    return {
        "session_start_time": _scalar(file, "session_start_time") or None,
        "timestamps_reference_time": _scalar(file, "timestamps_reference_time") or None,
        "session_description": _scalar(file, "session_description"),
        "subject": subject,
    }
