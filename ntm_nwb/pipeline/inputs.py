"""From files, folders and dandisets to a list of recordings, each with a sign of its state."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ntm_nwb import store
from ntm_nwb.errors import NtmError
from ntm_nwb.sources import dandi, http
from ntm_nwb.sources.nwb_places import is_address
from ntm_nwb.sources.phy import phy_folder
from ntm_nwb.sources.zarr_stores import is_store

NWB = re.compile(r"\.nwb(\.zarr)?$", re.IGNORECASE)
RUN = re.compile(r"_bold\.nii(\.gz)?$", re.IGNORECASE)
SAVED = ("spikeinterface_info.json", "numpysorting_info.json", "sorting_cached.npz")


@dataclass(frozen=True)
class Input:
    source: str | list[str]  # what ``ntm.open`` takes; an address may hold a token
    identity: str  # its path or address, which may be shown and stored
    signature: str  # changes when it does

    @property
    def key(self) -> str:
        return _digest([self.identity])


def find_inputs(given: Iterable[str | os.PathLike[str]]) -> list[Input]:
    found: dict[str, Input] = {}
    for source in (os.fspath(one) for one in given):
        inputs = list(_remote(source)) if is_address(source) else _readable(source)
        if not inputs:
            raise NtmError(
                f"{http.public(source) if is_address(source) else source} holds no recording.\n"
                "Give NWB files, sorted folders, BIDS runs, or a folder or dandiset that has some."
            )
        found |= {one.identity: one for one in inputs}
    # Among others, a missing source fails alone. Alone it is a slip, and must not empty the index.
    first = next(iter(found.values()), None)
    if first and all(map(_is_missing, found.values())):
        raise NtmError(f"{first.source} does not exist.\nCheck the path.")
    return list(found.values())


def signature(paths: Iterable[Path]) -> str:
    """Sizes and times of files, as make uses them: hashing would read terabytes on every run."""
    files = (file for path in paths for file in (sorted(path.rglob("*")) or [path]))
    states = ((file.name, file.stat()) for file in files if file.is_file())
    return _digest(f"{name} {state.st_size} {state.st_mtime_ns}" for name, state in states)


def is_recording(folder: Path) -> bool:
    saved = any((folder / name).is_file() for name in SAVED)
    return bool(saved or phy_folder(folder) or is_store(folder))


def _is_missing(one: Input) -> bool:
    return isinstance(one.source, str) and not (is_address(one.source) or Path(one.source).exists())


def _remote(source: str) -> Iterator[Input]:
    if not (location := dandi.locate(source)):
        yield Input(source, http.public(source), "")
        return
    location = location.pinned()
    single = location.file()
    for asset in [single] if single else location.contents():
        if single or NWB.search(asset.path):
            address = asset.provenance["address"]
            # An asset that changes gets a new id, and one that does not keeps it in a new version.
            identity = address.replace(f"@{location.version}/", "/", 1)
            state = _digest([asset.provenance["asset_id"], str(asset.size)])
            yield Input(source if location.asset else address, identity, state)


def _readable(source: str) -> list[Input]:
    try:
        return list(_local(Path(source).expanduser()))
    except PermissionError as error:
        raise NtmError(
            f"cannot read {error.filename}: {error.strerror}.\nName the folders that can be read."
        ) from None


def _local(path: Path) -> Iterator[Input]:
    runs: dict[Path, list[Path]] = {}
    for one in _recordings(path.absolute(), True):
        if RUN.search(one.name):
            runs.setdefault(one.with_name(re.sub(r"_run-[^_]+", "", one.name)), []).append(one)
        else:
            yield Input(str(one), str(one.resolve()), signature([one]))
    for whole, own in runs.items():
        own.sort(key=lambda run: (len(run.name), run.name))  # run-2 before run-10
        beside = sorted(file for file in whole.parent.iterdir() if file.suffix in (".tsv", ".json"))
        yield Input(list(map(str, own)), str(whole.resolve()), signature(own + beside))


def _recordings(path: Path, named: bool) -> Iterator[Path]:
    """A file that is named is a recording, to be reported if it is none; in a folder, NWB is."""
    if not path.is_dir():
        if named or ((NWB.search(path.name) or RUN.search(path.name)) and not _is_result(path)):
            yield path
    elif is_recording(path):
        yield path
    elif named or not path.is_symlink():  # a link may lead in a circle
        for member in sorted(path.iterdir()):
            if not member.name.startswith("."):
                yield from _recordings(member, False)


def _is_result(path: Path) -> bool:
    return path.name.endswith(".ntm.nwb") or store.holds_only_results(path)


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:32]
