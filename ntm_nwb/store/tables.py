"""Summary tables: the one-dimensional variables of a result, for people to read."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from hdmf.common import DynamicTable, VectorData

from ntm_nwb.store.edges import edge_list, has_edges
from ntm_nwb.store.names import claim, readable, text_of
from ntm_nwb.store.tagged import objects

TABLES = {
    "unit": "units",
    "channel": "channels",
    "roi": "rois",
    "topic": "topics",
    "component": "components",
}


def summary_tables(result: xr.Dataset, taken: set[str]) -> list[DynamicTable]:
    """One table for each axis in ``TABLES`` that has rows, and one of the edges if there are
    any. Their names join ``taken``."""
    listed = [
        (result, axis, name, f"One row for each {axis} of this result, in the order of that axis.")
        for axis, name in TABLES.items()
    ]
    if has_edges(result):
        about = "One row for each putative edge of this result, the clearest first."
        listed.append((edge_list(result), "row", "edges", about))
    return [
        DynamicTable(
            name=claim(name, taken),
            description=description,
            id=np.arange(rows.sizes[axis]),  # labels may be text, and may repeat
            columns=_columns(rows, axis),
        )
        for rows, axis, name, description in listed
        if rows.sizes.get(axis)
    ]


def _columns(result: xr.Dataset, axis: str) -> list[VectorData]:
    # pynwb warns of a column that hides a member of its table.
    taken = {*dir(DynamicTable), "meanings_tables"}
    columns = []
    for name in sorted(
        result.variables, key=lambda name: (name != axis, name not in result.coords)
    ):
        variable = result.variables[name]
        if variable.dims != (axis,) or (cells := _cells(variable.to_numpy())) is None:
            continue
        # NWB tools take these endings for event times and for the index of a ragged column.
        wanted = f"{name}_" if str(name).endswith(("_times", "_index")) else str(name)
        description = text_of(variable.attrs, "description") or str(name)
        if units := text_of(variable.attrs, "units"):
            description += f" [{units}]"
        columns.append(VectorData(name=claim(wanted, taken), description=description, data=cells))
    return columns


def _cells(values: np.ndarray) -> np.ndarray | None:
    """Numbers as they are and other scalars as text; nothing where a cell would need JSON."""
    if values.dtype.kind in "biuf":
        return values
    items: list[Any] = list(values)
    if not all(map(pd.api.types.is_scalar, items)):
        return None
    return objects(["" if pd.isna(item) else readable(item) for item in items])
