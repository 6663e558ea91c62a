"""Where different labs keep a unit's electrode, region, depth, probe and quality."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.recording.tables import Table, find
from ntm_nwb.sources.http import Unreachable

# In order of preference. A unit's own column wins over its electrode's.
ALIASES = {
    "region": ["region", "brain_region", "location", "ecephys_structure_acronym", "brain_area"],
    "depth": [
        "depth",
        "cluster_depths",
        "distance_from_probe_tip_um",
        "probe_vertical_position",
        "rel_y",
    ],
    "probe": ["probe", "probe_name", "electrode_group", "group_name", "probe_id", "group"],
    "quality": [
        "quality",
        "phy_annotations",
        "ibl_quality_score",
        "KSLabel",
        "kilosort2_label",
        "label",
    ],
}
IN_MICRONS = ALIASES["depth"][1:]  # a plain "depth" may be in any unit
BLANK = {"", "unknown", "nan", "none", "null", "n/a", "na"}
# Columns that name a unit's main electrode: by its id, or by its row counted from this number.
_LINKS = {"peak_channel_id": None, "max_electrode": 0, "peak_channel": 1, "electrodes": 0}


def unit_table(
    units: Table, electrodes: Table | None, chosen: Mapping[str, str]
) -> tuple[Table, dict[str, str]]:
    """The units with their electrode's columns and the standard names; and the columns used."""
    readers = {name: partial(units.__getitem__, name) for name in units.readers}
    origin = {name: f"units.{name}" for name in readers}
    # Only Steinmetz's peak_channel is known to count from 1, and across probes.
    steinmetz = "cluster_depths" in readers or "phy_annotations" in readers
    links = (name for name in _LINKS if name in readers and (name != "peak_channel" or steinmetz))
    if electrodes is not None and electrodes.rows and (link := next(links, None)):
        # A unit's own x is not to be completed by its electrode's y and z.
        taken = {*readers, *("xyz" if any(axis in readers for axis in "xyz") else "")}
        for name in electrodes.readers:
            key = f"electrode_{name}" if name in taken else name
            readers.setdefault(key, partial(_of_electrode, units, electrodes, link, name))
            origin.setdefault(key, f"electrodes.{name}")
    return with_roles(Table(units.name, units.rows, readers), origin, chosen)


def with_roles(
    table: Table, origin: Mapping[str, str], chosen: Mapping[str, str]
) -> tuple[Table, dict[str, str]]:
    """The table with the standard names added; and the ``origin`` of the column behind each."""
    for role, column in chosen.items():
        if role not in ALIASES:
            raise NtmError(f'--column cannot set "{role}".\nIt sets: {listing(ALIASES)}.')
        table[column]  # names the choices if there is no such column
    readers, used = dict(table.readers), {}
    for role, aliases in ALIASES.items():
        names = [*aliases, *(f"electrode_{alias}" for alias in aliases)]
        present = [match for name in names if (match := find(name, origin))]
        present.sort(key=lambda name: origin[name].startswith("electrodes"))
        filled = (name for name in present if _is_filled(table, name))
        if found := find(chosen[role], origin) if role in chosen else next(filled, None):
            readers[role], used[role] = partial(table.__getitem__, found), origin[found]
    return Table(table.name, table.rows, readers), used


def depth_units(used: Mapping[str, str]) -> str:
    """The unit of the depth column; empty where it is not known."""
    return "µm" if used.get("depth", "").partition(".")[2] in IN_MICRONS else ""


def _is_filled(table: Table, column: str) -> bool:
    try:
        values = table[column]
    except Unreachable:
        raise
    except NtmError:  # a damaged column is reported when it is asked for by name
        return False
    return any(str(value).strip().lower() not in BLANK for value in values)


def _of_electrode(units: Table, electrodes: Table, link: str, column: str) -> np.ndarray:
    """A column of the electrodes, for each unit. Blank where a unit has no electrode."""
    first = _LINKS[link]
    if link == "peak_channel" and (units[link] == 0).any():
        first = 0
    keys = electrodes["id"] if first is None else first + np.arange(electrodes.rows)
    values = pd.Series(electrodes[column], keys)
    values = values[~values.index.duplicated()].reindex(units[link])
    if electrodes[column].dtype == object:
        return values.fillna("").to_numpy(object)
    return values.to_numpy()
