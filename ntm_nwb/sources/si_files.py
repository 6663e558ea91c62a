"""The arrays and attributes of a folder that SpikeInterface saved, as .npy files or as Zarr.

Its own loader imports the classes that a file names and unpickles what it finds, so it is not used.
"""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.sorting import load_npy, reading


def read_json(*choices: Path) -> dict[str, Any]:
    """The first of these files that exists; empty if none does."""
    for path in filter(Path.is_file, choices):
        with reading(path):
            return dict(json.loads(path.read_bytes()))
    return {}


def attributes(group: Path) -> dict[str, Any]:
    return read_json(group / "zarr.json").get("attributes") or read_json(group / ".zattrs")


def open_array(path: Path) -> Any:
    """``path``.npy or the Zarr array there, not yet read; None if there is neither."""
    if (file := path.with_name(f"{path.name}.npy")).is_file():
        return load_npy(file)
    layout = read_json(path / "zarr.json", path / ".zarray")
    if "shape" not in layout:
        return None
    codecs = [layout.get(key) for key in ("codecs", "filters", "compressor")]
    if "pickle" in json.dumps(codecs).lower():
        raise NtmError(
            f"{path} holds pickled objects, and loading those could run any code.\n"
            "Save it again as plain numbers or text."
        )
    import zarr

    with reading(path), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Numcodecs codecs are not in")  # the writer's choice
        return zarr.open_array(str(path), mode="r")


def read_array(path: Path) -> np.ndarray:
    if (array := open_array(path)) is None:
        raise NtmError(f"{path} is missing.\nCheck that the folder was copied whole.")
    return np.array(array[:])


def read_arrays(folder: Path) -> tuple[dict[str, np.ndarray], list[str]]:
    """Every array in a folder, and the names of those that are pickled or damaged."""
    arrays, unread = {}, []
    for name in sorted(path.name.removesuffix(".npy") for path in folder.glob("*")):
        try:
            if (array := open_array(folder / name)) is not None and array.shape:
                arrays[name] = np.array(array[:])
        except NtmError:
            unread.append(name)
    return arrays, unread
