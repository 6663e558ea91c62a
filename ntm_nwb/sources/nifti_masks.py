"""Which voxels to use: those of a given mask, or those that vary and lie inside the head."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.nifti_files import Image, is_nifti

AIR = 0.1  # of the brightness of tissue
STEADY = 10.0  # in raw images, tissue is brighter than this many times its own fluctuation


class Tally:
    """The mean and the spread of each voxel of a run, gathered block by block."""

    def __init__(self) -> None:
        self.count: Any = 0
        self.sum: Any = 0.0
        self.low: Any = np.inf
        self.high: Any = -np.inf
        self.squares: Any = 0.0

    def add(self, block: np.ndarray) -> None:
        known = np.isfinite(block)
        whole = known.all()
        marked, filled = (block if whole else np.where(known, block, one) for one in (np.nan, 0))
        self.count += known.sum(0)
        self.sum += filled.sum(0, dtype=np.float64)
        self.squares += np.einsum("tv,tv->v", filled, filled, dtype=np.float64)
        self.low = np.fmin(self.low, np.fmin.reduce(marked))
        self.high = np.fmax(self.high, np.fmax.reduce(marked))

    @property
    def varies(self) -> np.ndarray:
        return self.high > self.low

    @property
    def moments(self) -> np.ndarray:
        """(2, voxel): the mean and the variance."""
        mean, power = np.array([self.sum, self.squares]) / self.count.clip(1)
        return np.array([mean, (power - mean**2).clip(0)])


def air(moments: np.ndarray, live: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The dark voxels, if the image is a bright and steady head with darkness out to its rim.

    An image that is masked, z-scored or centred on zero is not, and so loses nothing.
    """
    mean, variance = moments
    tissue = np.percentile(mean[live], 98)
    dark = live & (mean < AIR * tissue)
    bright = live & ~dark
    rim = np.ones(shape, bool)
    rim[tuple(slice(1, -1) if size > 2 else slice(None) for size in shape)] = False
    raw = tissue > 0 and np.median(mean[bright]) > STEADY * np.sqrt(np.median(variance[bright]))
    surrounded = dark.sum() > 0.2 * live.sum() and dark[rim.ravel("F")].sum() > 0.25 * rim.sum()
    return dark & (raw and surrounded)


def read_mask(given: Any, run: Image) -> tuple[np.ndarray, str]:
    """For each voxel of a run, whether the mask holds it; and the mask's name."""
    if isinstance(given, np.ndarray) and given.dtype.kind in "biuf" and given.ndim == 3:
        mask = replace(run, name="the mask", path=None, array=given, shape=(*given.shape, 1))
    elif is_nifti(given):
        mask = Image.of(given, "the mask")
    else:
        named = given if isinstance(given, str | PathLike) else f"a {type(given).__name__}"
        raise NtmError(f"--mask cannot be {named}.\nGive a 3-D NIfTI image, .nii or .nii.gz.")
    if mask.volumes > 1:
        raise NtmError(
            f"the mask must be one volume, and {mask.name} has {mask.volumes:,}.\nGive a 3-D image."
        )
    mask = _turned_like(mask, run)
    if misfit := mask.misfit(run):
        raise NtmError(
            f"the mask does not fit the grid of the runs: {misfit}.\n"
            "Resample the mask onto that grid, or leave out --mask."
        )
    inside = next(mask.blocks())[0] > 0
    if not inside.any():
        raise NtmError(
            f"the mask is empty: no voxel of {mask.name} is above zero.\n"
            "Give another, or leave out --mask."
        )
    return inside, mask.name


def _turned_like(mask: Image, run: Image) -> Image:
    """The same mask with its axes in the order and the directions of the run's, if that fits."""
    from nibabel import orientations

    turn = orientations.ornt_transform(*map(orientations.io_orientation, (mask.affine, run.affine)))
    values = next(mask.blocks()).reshape(mask.shape[:3], order="F")
    array = orientations.apply_orientation(values, turn)
    affine = mask.affine @ orientations.inv_ornt_aff(turn, values.shape)
    return replace(mask, array=array, shape=(*array.shape, 1), affine=affine)
