"""From what the user gave to the place of an NWB file."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from ntm_nwb.errors import NtmError, command_line
from ntm_nwb.sources import dandi
from ntm_nwb.sources.hdf5 import Hdf5
from ntm_nwb.sources.http import Address
from ntm_nwb.sources.nwb_objects import InMemory
from ntm_nwb.sources.places import Place
from ntm_nwb.sources.zarr_stores import Zarr, is_store


def is_address(source: Any) -> bool:
    return isinstance(source, str) and bool(re.match(r"(?i)dandi:|[a-z][a-z0-9+]+://", source))


def find_place(source: Any) -> tuple[Place, dict[str, str]]:
    """The file's top group, and for the provenance where a remote file came from."""
    if is_address(source):
        return _remote(source)
    if isinstance(source, str | PathLike):
        return _local(Path(source)), {}
    origin = str(source.container_source or "")
    if is_address(origin) or not origin or not Path(origin).exists():
        return InMemory.of("NWBFile", source), {}
    if source.read_io is not None and not source.modified:
        return _local(Path(origin)), {}
    return InMemory.of(Path(origin).name, source), {}


def _local(path: Path) -> Place:
    whole = path.resolve()  # workers may have another working folder
    if whole.is_file():
        return Hdf5(path.name, whole)
    if is_store(whole):
        return Zarr(whole.name, whole)
    if whole.is_dir():
        raise NtmError(
            f"{path} is a folder, but no Zarr store and no sorting.\n"
            "List the recordings in it with ntm inspect, or analyse them all with ntm run."
        )
    raise NtmError(f"{path} does not exist.\nGive the path of an NWB file, in HDF5 or Zarr.")


def _remote(source: str) -> tuple[Place, dict[str, str]]:
    if location := dandi.locate(source):
        location = location.pinned()
        if not (asset := location.file()):
            files = location.contents()
            example = location.example(files) or f"{location}/PATH"
            raise NtmError(
                f"{location} is not one file: it holds {len(files):,}.\n"
                f"List them with: {command_line('ntm', 'inspect', str(location))}\n"
                f"Then give one, as in {command_line(example)}"
            )
        name = asset.path.rpartition("/")[2]
        return (Zarr if asset.is_zarr else Hdf5)(name, asset.address), asset.provenance
    address = Address(source)
    if not source.lower().startswith(("http://", "https://")):
        raise NtmError(f"cannot stream {address}.\nGive its https:// or dandi:// address.")
    layout = Zarr if address.name.endswith(".zarr") else Hdf5
    return layout(address.name, address), {"address": str(address)}
