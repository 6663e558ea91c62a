"""Where the voxels of a grid lie."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ntm_nwb.recording.tables import Table


def voxel_table(grid: Mapping[str, Any], ids: np.ndarray) -> Table:
    """``ids`` count through the whole grid, with the last index running fastest."""
    indices, affine = np.array(np.unravel_index(ids, grid["shape"])), np.array(grid["affine"])
    positions = affine[:3, :3] @ indices + affine[:3, 3:]
    columns = dict(zip("xyzijk", [*positions, *indices], strict=True))
    return Table.of("the voxels", {"id": ids, **columns})
