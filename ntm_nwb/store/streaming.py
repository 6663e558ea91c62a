"""Hand arrays to hdmf compressed, and lazy ones a piece at a time."""

import math
from typing import Any

import numpy as np
from hdmf.backends.hdf5 import H5DataIO
from hdmf.data_utils import GenericDataChunkIterator

PIECE_BYTES = 2**26
# The index of a compressed dataset takes about this much, so smaller arrays would only grow.
SMALLEST_COMPRESSED = 2048


def prepared(data: Any) -> Any:
    """A NumPy or dask array of numbers or strings, as the ``data`` of an NWB container."""
    if data.nbytes < SMALLEST_COMPRESSED or data.dtype == object:
        return np.asarray(data)
    stream = data if isinstance(data, np.ndarray) else _Pieces(data)
    # gzip is the one filter that every HDF5 reader has; higher levels gain little on our arrays.
    return H5DataIO(stream, chunks=True, compression="gzip", compression_opts=1, shuffle=True)


class _Pieces(GenericDataChunkIterator):
    """Computes several whole dask chunks at a time: in parallel, and each only once."""

    def __init__(self, array: Any) -> None:
        self._array = array
        piece = list(array.chunksize)
        for axis in reversed(range(array.ndim)):
            room = max(1, PIECE_BYTES // (math.prod(piece) * array.dtype.itemsize))
            piece[axis] = min(piece[axis] * room, array.shape[axis])
        super().__init__(buffer_shape=tuple(piece), chunk_shape=tuple(piece))

    def _get_data(self, selection: tuple[slice, ...]) -> np.ndarray:
        return np.asarray(self._array[selection])

    def _get_maxshape(self) -> tuple[int, ...]:
        return self._array.shape

    def _get_dtype(self) -> np.dtype:
        return self._array.dtype
