"""Which sources are sortings or SpikeInterface recordings, and what each is called."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.phy import phy_folder, read_phy
from ntm_nwb.sources.si_live import is_live, read_live
from ntm_nwb.sources.si_saved import read_saved
from ntm_nwb.sources.sorting import Sorting
from ntm_nwb.sources.traces import Traces

Part = Sorting | Traces


def read_part(source: Any) -> Part | None:
    """None for every other kind of source."""
    if is_live(source):
        return read_live(source)
    path = _path(source)
    if path is None:
        return None
    folder = phy_folder(path)
    return read_phy(folder) if folder else read_saved(path)


def names_of(sources: Sequence[Any], kind: str, stem: str) -> list[str]:
    """Distinct base names: a lone object is called ``kind``, and several are numbered ``stem``s.

    Folders of one name, as in imec0/kilosort4 and imec1/kilosort4, go by the parents that differ.
    """
    paths = {at: path for at, source in enumerate(sources) if (path := _path(source))}
    levels = {at: (phy_folder(path) or path).resolve().parts[::-1] for at, path in paths.items()}
    names = [kind if len(sources) == 1 else f"{stem}{at}" for at in range(len(sources))]
    for at, own in levels.items():
        others = [parts for place, parts in levels.items() if place != at]
        if own in others:
            raise NtmError(f"{paths[at]} is given twice.\nGive each probe once.")
        distinct = (
            name
            for up, name in enumerate(own)
            if all(one[up : up + 1] != (name,) for one in others)
        )
        names[at] = next(distinct, names[at]).removesuffix(".zarr").removesuffix(".npz")
    return names if len(set(names)) == len(names) else [f"{stem}{at}" for at in range(len(names))]


def _path(source: Any) -> Path | None:
    if not isinstance(source, str | PathLike) or "://" in str(source):
        return None
    try:
        return Path(source) if Path(source).exists() else None
    except OSError:  # a name too long for a file, or a folder that may not be entered
        return None
