"""One NIfTI image, in a file or in memory: its grid, and its volumes a few at a time."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError

SUFFIXES = (".nii", ".nii.gz")
MILLIMETRES = {1: 1000.0, 3: 0.001}  # by NIfTI's code for the unit; the others are taken as mm
MOST_VOXELS = 100_000_000  # in one volume
VALUES_PER_READ = 8_000_000
SAME_PLACE = 0.05  # of a voxel; affines are stored in single precision


def is_nifti(source: Any) -> bool:
    if isinstance(source, str | PathLike):
        return str(source).lower().endswith(SUFFIXES)
    return any(base.__name__ == "Nifti1Pair" for base in type(source).__mro__)


def stem_of(name: str) -> str:
    return name[: name.lower().rindex(".nii")] if is_nifti(name) else name


@dataclass(frozen=True, eq=False)
class Image:
    name: str
    path: Path | None
    array: Any  # the values, unless they are read from the path
    shape: tuple[int, ...]  # (i, j, k, volume)
    affine: np.ndarray  # to millimetres
    step: float  # between volumes, as the header has it
    time_code: int  # NIfTI's code for the unit of that step

    @classmethod
    def of(cls, source: Any, name: str) -> "Image":
        """From a path, or a nibabel image, which gets this ``name`` if it has no file."""
        import nibabel

        image = _load(Path(source)) if isinstance(source, str | PathLike) else source
        # Links are not followed: DataLad's lead away from the sidecars.
        path = Path(file).absolute() if (file := image.get_filename()) else None
        name, header = path.name if path else name, image.header
        shape = (*image.shape, 1, 1, 1)[:4]
        if fifth := len(image.shape) == 5 and shape[3] == 1:  # where AFNI and ITK count volumes
            shape = (*shape[:3], image.shape[4])
        plain = image.dataobj.dtype.kind in "biuf" and min(image.shape) > 0
        if not (is_nifti(image) and plain and len(image.shape) <= 4 + fifth):
            raise NtmError(
                f"{name} is no plain volume or series of volumes: it has the shape {image.shape} "
                f"and the type {image.dataobj.dtype}.\nGive real values in x, y, z and time."
            )
        if np.prod(shape[:3], dtype=float) > MOST_VOXELS:
            raise NtmError(
                f"a volume of {name} has {shape[:3]} voxels, and the limit is {MOST_VOXELS:,}.\n"
                "Crop or resample it."
            )
        affine = np.array(header.get_best_affine() if image.affine is None else image.affine, float)
        units = int(header["xyzt_units"])
        affine[:3] *= MILLIMETRES.get(units & 7, 1.0)
        if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
            raise NtmError(
                f"the affine of {name} gives its voxels no size.\nRepair its sform or qform."
            )
        array = None if path and nibabel.is_proxy(image.dataobj) else np.asarray(image.dataobj)
        step = float(str(header["pixdim"][4]))  # as text, a float32 0.72 stays 0.72
        return cls(name, path, array, tuple(map(int, shape)), affine, step, units & 56)

    @property
    def volumes(self) -> int:
        return self.shape[3]

    @property
    def voxel_size(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def blocks(self) -> Iterator[np.ndarray]:
        """All volumes in one pass, as (volume, voxel) in float32, with ``i`` running fastest."""
        voxels = int(np.prod(self.shape[:3]))
        size = max(VALUES_PER_READ // voxels, 1)
        stored = _load(self.path).dataobj if self.path and self.array is None else self.array
        with _reading(self.name):
            for first in range(0, self.volumes, size):
                block = stored[..., first : first + size] if self.volumes > 1 else stored[...]
                yield np.array(block.T, np.float32, order="C").reshape(-1, voxels)

    def misfit(self, other: "Image") -> str:
        """How the grid differs from that of ``other``; empty if they are the same."""
        own, wanted = self.shape[:3], other.shape[:3]
        if own != wanted:
            return f"{self.name} has {times(own)} voxels and {other.name} has {times(wanted)}"
        corners = np.array(list(product(*((0, size) for size in own), [1])))
        apart = np.linalg.norm(corners @ (self.affine - other.affine).T, axis=1).max()
        if apart <= SAME_PLACE * other.voxel_size.min():
            return ""
        return (
            f"the affines of {self.name} and {other.name} differ, and put the same voxel up to "
            f"{apart:.3g} mm apart"
        )


def times(sizes: Any) -> str:
    """``40 × 20 × 1``"""
    return " × ".join(f"{round(size, 4):g}" for size in sizes)


def _load(path: Path) -> Any:
    import nibabel

    if not path.is_file():
        raise NtmError(f"{path} does not exist.\nGive the path of a NIfTI file on this computer.")
    with _reading(path.name):
        # Kept open, a compressed file is not unpacked from its start for every block.
        return nibabel.load(path, mmap=False, keep_file_open=True)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    try:
        yield
    except PermissionError as error:
        raise NtmError(f"cannot read {name}: {error.strerror}.\nCheck its owner.") from error
    except (OSError, EOFError, ValueError, zlib.error, ImageFileError, HeaderDataError) as error:
        raise NtmError(
            f"{name} is truncated, damaged or not NIfTI ({str(error).splitlines()[0]}).\n"
            "Copy or export it again."
        ) from error
