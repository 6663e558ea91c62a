"""Where units, channels, ROIs and voxels lie."""

from contextlib import suppress

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.tables import Table, typed

# Sets of columns for x, y and z, in order of preference. They are never mixed.
FRAMES = (
    ("x", "y", "z"),
    ("electrode_x", "electrode_y", "electrode_z"),
    ("rel_x", "rel_y", "rel_z"),
    ("probe_horizontal_position", "probe_vertical_position"),
)


def positions(table: Table) -> dict[str, np.ndarray]:
    """``x``, ``y`` and ``z`` of every row, as far as they are known.

    Files often give all electrodes of a probe one place, or zeros. Then places on the probe count.
    """
    probes = len(set(table["probe"].astype(str))) if "probe" in table else 1
    coarse: dict[str, np.ndarray] = {}
    for frame in FRAMES:
        columns = zip("xyz", (numbers(table, column) for column in frame), strict=False)
        known = {axis: values for axis, values in columns if np.isfinite(values).any()}
        points = np.column_stack([np.zeros(table.rows), *known.values()])
        places = len(np.unique(points[np.isfinite(points).all(1)], axis=0))
        if places > probes:
            return known
        if places > 1:
            coarse = coarse or known
    return coarse


def numbers(table: Table, column: str) -> np.ndarray:
    """A column as floats; NaN if it is absent, text or damaged."""
    with suppress(NtmError):
        if column in table and (values := typed(table[column])).dtype != object:
            return values
    return np.full(table.rows, np.nan)
