"""Activity in compact blocks of units, and its covariance as something to multiply by."""

from __future__ import annotations

from typing import TYPE_CHECKING

import dask
import numpy as np
from dask.delayed import Delayed

if TYPE_CHECKING:
    import dask.array as da

UNITS = 128  # in a block, however the activity was chunked, so that chunks change no digit
ROWS = 1024  # windows unpacked at a time, which fit in the processor's cache
SHARE = 8  # blocks that one task multiplies


def signed_root(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.sqrt(np.abs(values)), values)


class Block:
    """(window, unit) values that are read many times. Counts take one byte each."""

    def __init__(self, values: np.ndarray, counts: bool, root: bool) -> None:
        self.root, self.windows = root, len(values)
        self.tiles = [_pack(values[at : at + ROWS], counts) for at in range(0, len(values), ROWS)]
        # Sums about a value of the data's own are exact for constant units, and keep their
        # digits beside a large mean.
        self.origin = np.zeros(values.shape[1], np.float32)
        self.origin = np.sort(self.tile(0)[:9], axis=0)[min(len(values), 9) // 2]
        sums, squares = np.zeros((2, values.shape[1]))
        for place in range(len(self.tiles)):
            tile = self.tile(place)
            sums += np.ones(len(tile), np.float32) @ tile
            squares += np.einsum("wu,wu->u", tile, tile)
        self.mean = self.origin + sums / len(values)
        self.variance = (squares / len(values) - (sums / len(values)) ** 2).clip(0)
        self.origin = self.mean.astype(np.float32)

    def tile(self, place: int) -> np.ndarray:
        """``ROWS`` windows, centred."""
        packed, where, exact = self.tiles[place]
        values = packed.astype(np.float32, order="C")
        values.ravel()[where] = exact
        if self.root:
            values = signed_root(values)
        values -= self.origin
        return values


def _pack(values: np.ndarray, counts: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values as bytes, with the places and values of those that a byte does not hold."""
    if counts:
        with np.errstate(invalid="ignore"):
            small = values.astype(np.uint8)
        where = np.flatnonzero(small != values)
        if len(where) < values.size / 8:
            return small, where, values.flat[where]
    return values, np.empty(0, int), np.empty(0, np.float32)


def split(values: da.Array) -> list[Delayed]:
    """The (all windows, ``UNITS``) blocks of an array."""
    return list(values.rechunk((-1, UNITS)).to_delayed().ravel())


def covariance(blocks: list[Block]) -> np.ndarray:
    """(unit, unit), for few units."""
    units = sum(len(block.mean) for block in blocks)
    total = np.zeros((units, units))
    for place in range(len(blocks[0].tiles)):
        tile = np.hstack([block.tile(place) for block in blocks])
        total += tile.T @ tile
    return total / blocks[0].windows


def covariance_times(blocks: list[Delayed], directions: Delayed) -> Delayed:
    """The covariance times ``directions`` (unit, direction), without forming it."""
    shares = {at * UNITS: blocks[at : at + SHARE] for at in range(0, len(blocks), SHARE)}
    scores = dask.delayed(sum)(
        [dask.delayed(_scores)(share, directions, first) for first, share in shares.items()]
    )
    return dask.delayed(np.vstack)(
        [dask.delayed(_covariances)(share, scores) for share in shares.values()]
    )


def _scores(blocks: list[Block], directions: np.ndarray, first: int) -> np.ndarray:
    own = directions[first : first + UNITS * len(blocks)].astype(np.float32)
    parts = list(zip(blocks, np.split(own, range(UNITS, len(own), UNITS)), strict=True))
    places = range(len(blocks[0].tiles))
    return np.vstack([sum(block.tile(place) @ part for block, part in parts) for place in places])


def _covariances(blocks: list[Block], scores: np.ndarray) -> np.ndarray:
    parts = np.split(scores, range(ROWS, len(scores), ROWS))
    sums = [sum(part.T @ block.tile(at) for at, part in enumerate(parts)) for block in blocks]
    return np.hstack(sums, dtype=np.float64).T / len(scores)
