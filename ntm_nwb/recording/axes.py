"""The axes ``unit``, ``channel``, ``roi`` and ``voxel`` of a result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from ntm_nwb.recording.positions import numbers, positions
from ntm_nwb.recording.tables import Table

AXES = ("unit", "channel", "roi", "voxel")
_TEXT = {"unit": ("region", "probe", "quality"), "channel": ("region", "probe"), "roi": ("region",)}
_NUMBERS = {"unit": ("depth",), "channel": ("depth",), "roi": ("x", "y"), "voxel": ("x", "y", "z")}
_INDICES = {"voxel": ("i", "j", "k")}


def describe_axis(axis: str, table: Table, rows: np.ndarray) -> xr.Dataset:
    """Ids, and as coordinates the source's row and what is known of where each lies."""
    coords: dict[str, Any] = {axis: table["id"][rows], f"{axis}_row": (axis, rows)}
    for name in _TEXT.get(axis, ()):
        values: Sequence = table[name][rows].tolist() if name in table else [""] * len(rows)
        text = [str(value).strip() or "unknown" for value in values]
        coords[f"{axis}_{name}"] = (axis, np.array(text, str))
    known = {name: numbers(table, name) for name in _NUMBERS[axis]}
    known |= {} if axis == "voxel" else positions(table)
    for name, column in known.items():
        coords[f"{axis}_{name}"] = (axis, column[rows])
    for name in _INDICES.get(axis, ()):
        coords[f"{axis}_{name}"] = (axis, table[name][rows])
    return xr.Dataset(coords=coords)


def conditions_on(axis: str, where: Sequence[str], plain: bool) -> list[str]:
    """Those written for an axis, as ``roi.iscell=1`` is, and if ``plain``, those that name none."""
    parts = (condition.strip().partition(".") for condition in where)
    return [
        rest if head in AXES else head + dot + rest
        for head, dot, rest in parts
        if head == axis or (plain and head not in AXES)
    ]
