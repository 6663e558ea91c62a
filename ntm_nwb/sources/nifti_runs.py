"""The masked and detrended volumes of several runs, unpacked as seldom as memory allows."""

from collections.abc import Iterable, Sequence
from threading import Lock
from typing import Any

import numpy as np

from ntm_nwb.sources.nifti_files import Image

HELD_BYTES = 600_000_000


class Runs:
    """Sample numbers run on from one run to the next. A worker is sent none of the values held."""

    def __init__(
        self, images: Sequence[Image], ids: np.ndarray, orders: Sequence[int | None]
    ) -> None:
        self.images, self.ids, self.orders = images, ids, orders
        shape = images[0].shape[:3]  # ids run fastest along k, and files along i
        self.voxels = np.ravel_multi_index(np.unravel_index(ids, shape), shape, order="F")
        self._held: dict[int, np.ndarray] = {}
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Runs, (self.images, self.ids, self.orders)

    def __call__(self, first: int, last: int) -> np.ndarray:
        parts = [np.empty((0, len(self.voxels)), np.float32)]
        for run, image in enumerate(self.images):
            if (low := max(first, 0)) < (high := min(last, image.volumes)):
                with self._lock:
                    if run not in self._held:
                        self.hold(run, image.blocks())
                    parts.append(self._held[run][low:high])
            first, last = first - image.volumes, last - image.volumes
        return np.concatenate(parts)

    def hold(self, run: int, blocks: Iterable[np.ndarray]) -> None:
        """Prepare a run from its volumes, in place of the earliest ones if there is no room."""
        values, filled = np.empty((self.images[run].volumes, len(self.voxels)), np.float32), 0
        # Tasks reach the border between two runs out of order, so the last one stays in any case.
        while len(self._held) > 1 and (
            sum(one.nbytes for one in (values, *self._held.values())) > HELD_BYTES
        ):
            del self._held[next(iter(self._held))]
        for block in blocks:
            values[filled : filled + len(block)] = block.take(self.voxels, axis=1)
            filled += len(block)
        values[np.isinf(values)] = np.nan
        if (order := self.orders[run]) is not None:
            for first in range(0, values.shape[1], 4096):
                _detrend(values[:, first : first + 4096], order)
        self._held[run] = values


def _detrend(values: np.ndarray, order: int) -> None:
    """Take each column's least-squares polynomial out, in place. NaN stays, and bends no fit."""
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(values)), order)
    known = ~np.isnan(values)
    if known.all():
        weights = np.linalg.pinv(basis) @ values
    else:
        products = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
        normal = (known.T @ products).reshape(-1, order + 1, order + 1)
        moments = np.where(known, values, 0).T @ basis
        weights = np.einsum("vab,vb->av", np.linalg.pinv(normal, hermitian=True), moments)
    values -= basis @ weights
