"""Topographic sources as a NIfTI image."""

import json
from pathlib import Path

import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.voxels import voxel_table
from ntm_nwb.store.atomic import AnyPath
from ntm_nwb.store.images import write_image

LONGEST_NIFTI_1 = 32_767  # along an axis


def save_maps(result: xr.Dataset, path: AnyPath) -> Path:
    """Write a result's sources as a 4-D NIfTI image, on the grid that they were fitted on.

    Volume k is exp(-distance² / width) of component k at the voxels that were analysed, and 0
    elsewhere. ``path`` ends in .nii or .nii.gz.
    """
    import nibabel

    if not isinstance(result, xr.Dataset) or not {"center", "width"} <= result.keys():
        raise NtmError(
            "only a result with the centres and widths of sources has maps to save.\nGive one "
            "result of reduce with --method tlsa; from a file, that is ntm.load(FILE)[NAME]."
        )
    if "grid" not in result.attrs:
        raise NtmError(
            "these sources lie among units, channels or ROIs, and NIfTI needs a grid of voxels.\n"
            'Take their places from result["center"] and result["width"].'
        )
    grid = json.loads(result.attrs["grid"])
    shape, size = grid["shape"], int(np.prod(grid["shape"]))
    voxels = voxel_table(
        grid, result["voxel"].values if "voxel" in result.dims else np.arange(size)
    )
    # A fit leaves out the axes along which nothing varies, as in a single slice.
    places = np.column_stack([voxels[axis] for axis in result["axis"].values.tolist()])
    centers = result["center"].transpose("component", "axis").values
    maps = np.zeros((*shape, len(centers)), np.float32, order="F")
    for component, (center, width) in enumerate(zip(centers, result["width"].values, strict=True)):
        values = np.exp(-np.square(places - center).sum(1) / width)
        maps[voxels["i"], voxels["j"], voxels["k"], component] = values
    kind = nibabel.Nifti1Image if max(maps.shape) <= LONGEST_NIFTI_1 else nibabel.Nifti2Image
    image = kind(maps, np.array(grid["affine"], float))
    image.header.set_xyzt_units("mm" if grid["units"] == "mm" else "unknown")
    return write_image(image, path)
