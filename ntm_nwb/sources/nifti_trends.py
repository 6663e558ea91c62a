"""Which polynomial is taken out of each run."""

from collections.abc import Sequence

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.nifti_files import Image

VOLUMES_PER_ORDER = 50  # each term of a trend takes one volume's worth of the signal with it
USUAL, COMPARED = 2, 8  # orders
CLEARLY = 2.0  # times the power of the faster terms, which a trend has to reach


class Terms:
    """Each voxel's share in the slowest polynomials of a run, gathered block by block."""

    def __init__(self, volumes: int) -> None:
        shapes = np.polynomial.legendre.legvander(np.linspace(-1, 1, volumes), COMPARED)
        self._basis = np.linalg.qr(shapes)[0][:, 1:].astype(np.float32)
        self._done = 0

    def add(self, block: np.ndarray) -> None:
        if not self._done:
            self._level = block[0].copy()  # without which rounding would look like a trend
            self._sums = np.zeros((self._basis.shape[1], block.shape[1]), np.float32)
        with np.errstate(invalid="ignore"):
            change = np.nan_to_num(block - self._level, copy=False, posinf=0, neginf=0)
        self._sums += self._basis[self._done : self._done + len(block)].T @ change
        self._done += len(block)

    def drift(self, voxels: np.ndarray) -> bool:
        """Whether these voxels show a slope or a curve beyond their other slow changes."""
        power = np.square(self._sums[:, voxels], dtype=float).sum(1)
        return len(power) > USUAL and power[:USUAL].max() > CLEARLY * power[USUAL:].mean()


def trend_orders(
    images: Sequence[Image], wanted: int | str | None, drift: bool
) -> list[int | None]:
    """None takes nothing out, and 0 the mean. If one run has a ``drift``, all are detrended."""
    if wanted is None:
        return [min(image.volumes // VOLUMES_PER_ORDER, USUAL * drift) for image in images]
    if isinstance(wanted, str):
        return [None] * len(images)
    for image in images:
        if wanted + 2 > image.volumes:
            raise NtmError(
                f"--detrend {wanted} would leave nothing of the {image.volumes} volumes of "
                f"{image.name}.\nUse a lower order, or --detrend off."
            )
    return [wanted] * len(images)
