"""Add a result to a copy of its source.

h5py alone does it: pynwb would have to understand the whole source, and would cache today's
schemas over those that the source was written with.
"""

import os
import shutil
from pathlib import Path
from typing import IO

import h5py
import numpy as np

from ntm_nwb.store import layout

SPARE_BYTES = 2**20


def graft(draft: IO[bytes], name: str, units_table: str | None, source: Path, copy: Path) -> None:
    """Make ``copy`` of ``source``, with the result ``name`` from the result file ``draft``."""
    copy.touch(0o600, exist_ok=False)  # private data stay private meanwhile
    shutil.copyfile(source, copy)
    _reserve(copy, draft.seek(0, os.SEEK_END) * 5 // 4 + SPARE_BYTES)
    shutil.copystat(source, copy)  # with access lists and other extended attributes
    with h5py.File(draft, "r") as ours, h5py.File(copy, "r+") as file:
        if layout.RESULTS in file:
            module = file[layout.RESULTS]
            if name in module:
                del module[name]  # first, so that its space is used again
            ours.copy(ours[layout.RESULTS][name], module, name)
        else:
            ours.copy(layout.RESULTS, file.require_group("processing"), layout.MODULE)
        result = file[layout.RESULTS][name]
        if units_table:
            _link(result["units/unit_row"], file[units_table])
        cached = _cache_schemas(ours, file)
        if all(version.startswith(("1.0.", "1.1.")) for version in cached.get("hdmf-common", [])):
            _use_ascii_colnames(result)


def _reserve(path: Path, size: int) -> None:
    # HDF5 can crash when a write fails. It writes on from the end that its header records and
    # cuts off the rest, so padding makes a full disk fail here instead.
    with path.open("ab") as file:
        for _ in range(0, size, SPARE_BYTES):
            file.write(bytes(SPARE_BYTES))


def _link(column: h5py.Dataset, table: h5py.Group) -> None:
    """A region is a column of row numbers that refers to its table."""
    column.attrs["neurodata_type"] = "DynamicTableRegion"
    column.attrs["description"] = f"The unit's row in {table.name}."
    column.attrs["table"] = table.ref


def _cache_schemas(ours: h5py.File, file: h5py.File) -> h5py.Group:
    if ".specloc" not in file.attrs:
        file.attrs[".specloc"] = file.require_group(layout.SPECIFICATIONS).ref
    cached = file[file.attrs[".specloc"]]
    # Ours builds on core. A file that caches no core is read with today's, so that one is added.
    bases = [] if "core" in cached else [n for n in ("core", "hdmf-common") if n not in cached]
    for namespace in (*bases, layout.NAMESPACE):
        versions = cached.require_group(namespace)
        for version, schema in ours[layout.SPECIFICATIONS][namespace].items():
            if version not in versions:
                ours.copy(schema, versions, version)
    return cached


def _use_ascii_colnames(result: h5py.Group) -> None:
    """The first schemas demand it, and the validator takes only fixed-width strings for ASCII."""
    for table in result.values():
        names = list(table.attrs.get("colnames", []))
        if names and "".join(names).isascii():
            table.attrs["colnames"] = np.array(names, "S")
