"""Where different labs keep a unit's electrode, region, depth, probe and quality."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.recording.tables import Table, find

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
    "probe": ["probe", "probe_name", "electrode_group", "group_name", "probe_id"],
    "quality": ["quality", "phy_annotations", "ibl_quality_score", "KSLabel", "label"],
}


def unit_table(
    units: Table, electrodes: Table | None, chosen: Mapping[str, str]
) -> tuple[Table, dict[str, str]]:
    """The units with their electrode's columns and the standard names; and the columns used."""
    readers = dict(units.readers)
    origin = {name: f"units.{name}" for name in readers}
    link = next((name for name in _LINKS if name in units.readers), None)
    if electrodes is not None and electrodes.rows and link:
        for name in electrodes.readers:
            key = f"electrode_{name}" if name in readers else name
            readers.setdefault(key, partial(_of_electrode, units, electrodes, link, name))
            origin.setdefault(key, f"electrodes.{name}")
    joined = Table(units.name, units.rows, readers)
    for role, column in chosen.items():
        if role not in ALIASES:
            raise NtmError(f'--column cannot set "{role}".\nIt sets: {listing(ALIASES)}.')
        joined[column]  # names the choices if there is no such column
    used = {}
    for role, aliases in ALIASES.items():
        present = [match for alias in aliases if (match := find(alias, origin))]
        present.sort(key=lambda name: origin[name].startswith("electrodes"))
        if found := find(chosen[role], origin) if role in chosen else next(iter(present), None):
            readers[role], used[role] = joined.readers[found], origin[found]
    return Table(units.name, units.rows, readers), used


# Columns that name a unit's main electrode, and whether they hold its id instead of its row.
_LINKS = {"peak_channel_id": True, "max_electrode": False, "electrodes": False}


def _of_electrode(units: Table, electrodes: Table, link: str, column: str) -> np.ndarray:
    """A column of the electrodes, for each unit. Blank where a unit has no electrode."""
    keys = electrodes["id"] if _LINKS[link] else np.arange(electrodes.rows)
    values = pd.Series(electrodes[column], keys)
    values = values[~values.index.duplicated()].reindex(units[link])
    if electrodes[column].dtype == object:
        return values.fillna("").to_numpy(object)
    return values.to_numpy()
