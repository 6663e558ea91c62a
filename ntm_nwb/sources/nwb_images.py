"""The frames of an NWB file's imaging planes, as Signals of voxels."""

from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.signals import Signals
from ntm_nwb.sources.nifti_files import MOST_VOXELS
from ntm_nwb.sources.nwb_signals import sampled
from ntm_nwb.sources.places import Place, is_array, kind, text
from ntm_nwb.sources.voxels import voxel_table

MILLIMETRES = {
    **dict.fromkeys(["m", "meter", "metre"], 1e3),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 10.0),
    **dict.fromkeys(["mm", "millimeter", "millimetre"], 1.0),
    **dict.fromkeys(["um", "μm", "micron", "micrometer", "micrometre"], 1e-3),
}


def is_imaging(group: Any) -> bool:
    """Whether a series holds frames from a microscope, and not of a stimulus or a camera."""
    return kind(group) in ("TwoPhotonSeries", "OnePhotonSeries") or "imaging_plane" in group


def images(root: Place, key: str, group: Any, name: str) -> Signals:
    """Frames are stored as (time, x, y) or (time, x, y, z)."""
    frames, *shape = map(int, group["data"].shape)
    stamps = len(group["timestamps"]) if "timestamps" in group else frames
    if len(shape) not in (2, 3) or not 0 < np.prod(shape) <= MOST_VOXELS or stamps != frames:
        raise NtmError(f"its data have the shape {(frames, *shape)}, for {stamps:,} times")
    plane, affine = group.get("imaging_plane", {}), np.eye(4)
    spacing, origin = (_in_mm(plane, one) for one in ("grid_spacing", "origin_coords"))
    axes = np.flatnonzero(np.array(shape) > 1)
    if placed := bool((spacing[axes] > 0).all()):
        affine[:3, :3] = np.diag(np.where(spacing > 0, spacing, spacing[axes].min(initial=1.0)))
        affine[:3, 3] = origin
    grid = {
        "affine": affine.tolist(),
        "shape": [*shape, 1][:3],
        "units": "mm" if placed else "pixels",
    }
    table = voxel_table(grid, np.arange(np.prod(shape)))
    return Signals(name, "voxel", table, frames, *sampled(root.at(key), group, frames), grid=grid)


def _in_mm(plane: Any, name: str) -> np.ndarray:
    """Along x, y and z; 0 where the file does not say."""
    stored = plane.get(name)
    if not is_array(stored):
        return np.zeros(3)
    unit = text(stored.attrs.get("unit", "meters")).casefold().strip().removesuffix("s")
    values = np.ravel(stored[()]).astype(str).astype(float) * MILLIMETRES.get(unit, 0.0)
    return np.nan_to_num(np.r_[values, 0, 0, 0][:3], posinf=0, neginf=0)
