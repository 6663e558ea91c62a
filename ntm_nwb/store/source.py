"""Whether a result may be saved into its source. Every refusal leaves the source untouched."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import psutil
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.store import layout
from ntm_nwb.store.atomic import AnyPath, part_of, writable
from ntm_nwb.store.names import readable

APART = "Leave out --into to write a result file of its own."
ROOM_FOR_A_RESULT = 2**24  # a guess, for use before the result exists

_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:")


def check_file(given: AnyPath) -> None:
    """Refuse a source that a changed copy cannot safely replace."""
    if _ADDRESS.match(os.fspath(given)) and not os.path.lexists(given):
        # The address is not repeated, as it may hold a token.
        raise NtmError(f"cannot write into a remote source. Download it first. {APART}")
    path = Path(given).expanduser()
    if problem := _wrong_kind(path):
        raise _refusal(path, problem)
    writable(path)
    if problem := _being_written(path) or _too_large(path):
        raise _refusal(path, problem)


def check_contents(file: h5py.File, path: Path, name: str) -> None:
    """Refuse a source in which the result's place is taken, or lies in another file."""
    if layout.MARKER in file:
        raise _refusal(path, "it is a result file, not a source. Add to it with -o")
    if "identifier" not in file:
        raise _refusal(path, "it is HDF5 but not NWB")
    for place in ("processing", layout.RESULTS, layout.SPECIFICATIONS):
        if not isinstance(file.get(place, getlink=True), h5py.HardLink | None):
            raise _refusal(path, f"its /{place} is a link, and what it leads to would change")
    if layout.RESULTS not in file:
        return
    module = file[layout.RESULTS]
    if readable(module.attrs.get("neurodata_type")) != "ProcessingModule":
        raise _refusal(path, f"its /{layout.RESULTS} is not a processing module")
    if name in module and name not in layout.results(file):
        raise _refusal(path, f"{module.name}/{name} is not a result of ntm. Give another --name")


def own_units_table(file: h5py.File, path: Path, result: xr.Dataset) -> str | None:
    """Where ``result`` has its units in ``file``, if it has any. Refuses another file's result."""
    source = _source_of(result)
    if source.get("identifier") is None:
        raise _refusal(path, "the result does not say that it came from an NWB file")
    identifier = readable(np.ravel(file["identifier"][()])[0])
    if source["identifier"] != identifier:
        raise _refusal(
            path,
            f'the result came from another file, with identifier "{source["identifier"]}" and '
            f'not "{identifier}". Give that file',
        )
    if not result.sizes.get("unit"):
        return None
    # Identifiers repeat among copies of a file, whose units may since have been sorted anew.
    place = source.get("units_table")
    table = file.get(place) if isinstance(place, str) else None
    if not isinstance(table, h5py.Group) or table.file != file or not _has_units(table, result):
        raise _refusal(
            path,
            "the result's units are not the rows of its units table that unit_row names. "
            "Run the analysis on this very file",
        )
    return place


def _source_of(result: xr.Dataset) -> dict[str, Any]:
    try:
        return dict(json.loads(result.attrs["provenance"])["source"])
    except (KeyError, TypeError, ValueError):
        return {}


def _has_units(table: h5py.Group, result: xr.Dataset) -> bool:
    rows = result.variables.get("unit_row")
    if "id" not in table or rows is None or rows.dims != ("unit",) or rows.dtype.kind not in "iu":
        return False
    ids = np.ravel(table["id"][()])
    if rows.values.min() < 0 or rows.values.max() >= len(ids):
        return False
    return list(map(readable, ids[rows.values])) == list(map(readable, result["unit"].values))


def _wrong_kind(path: Path) -> str | None:
    unlink = "git-annex and DataLad keep data so: run datalad unlock, or work on a copy"
    if path.is_symlink():
        return f"it is a symbolic link, and its target may be shared. {unlink}"
    if not path.exists():
        return "it does not exist. Check the path"
    if ".zarr" in path.suffixes and not _is_hdf5(path):
        return "it is a Zarr store, and only NWB in HDF5 can be replaced in one step"
    if path.is_dir():
        return "it is a folder (Zarr, Phy or SpikeInterface), not an NWB file in HDF5"
    if not os.access(path, os.R_OK):
        return "you may not read it. Check its permissions"
    if not _is_hdf5(path):
        return "it is not an NWB file in HDF5"
    status = path.stat()
    if status.st_nlink > 1:
        return f"it has {status.st_nlink} hard links, and the others would not follow. {unlink}"
    # The mode counts even for root: whoever set it meant the file to stay as it is.
    if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
        return "it is read-only. Change its permissions"
    return None


def _is_hdf5(path: Path) -> bool:
    try:
        return path.is_file() and h5py.is_hdf5(path)
    except OSError:
        return False


def _being_written(path: Path) -> str | None:
    # HDF5's own lock misses this very process, and writers that have turned locking off.
    real = os.path.realpath(path)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            # Only Linux tells the mode.
            modes = {getattr(f, "mode", "r") for f in process.open_files() if f.path == real}
            if modes - {"r"}:
                who = f"{process.name()} (process {process.pid})"
                return f"{who} has it open for writing, and its changes would be lost. Close it"
    return None


def _too_large(path: Path) -> str | None:
    needed, free = path.stat().st_size + ROOM_FOR_A_RESULT, shutil.disk_usage(path.parent).free
    with suppress(FileNotFoundError):
        free += part_of(path).stat().st_size  # another writer's copy is gone before ours is made
    if free >= needed:
        return None
    return (
        f"the result goes into a copy first, which needs {needed / 1e6:,.0f} MB, and the disk has "
        f"{free / 1e6:,.0f} MB of free space. Make room"
    )


def _refusal(path: Path, problem: str) -> NtmError:
    return NtmError(f"cannot write into {path}: {problem}.\n{APART}")
