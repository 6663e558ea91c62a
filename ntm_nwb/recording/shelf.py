"""Large arrays wait in a temporary file, and are read back a few rows at a time."""

from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any
from weakref import finalize

import numpy as np

MOST_HELD = 100_000_000  # bytes, up to which data stay in memory
FEWEST = 50_000  # bytes of an array that are worth putting away


class Shelf:
    """A file without a name, for about ``size`` bytes. It goes with the last array on it.

    In another process it keeps nothing, since the workers of a cluster spill by themselves.
    """

    def __init__(self, size: float = 0) -> None:
        self._large, self._lock = size > MOST_HELD, Lock()
        self._file: IO[bytes] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Shelf, ()

    def put(self, array: np.ndarray) -> Any:
        """What stands in for the array. It has ``shape``, and gives slices of its rows."""
        if not self._large or array.nbytes < FEWEST:
            return array
        with self._lock:
            try:
                if self._file is None:
                    self._file = TemporaryFile(buffering=0)  # noqa: SIM115
                    finalize(self, self._file.close)
                place = self._file.seek(0, 2)
                if self._file.write(np.ascontiguousarray(array).data) == array.nbytes:
                    return Shelved(self, place, array)
            except OSError:
                pass
            self._large = False  # the disk is full, and memory may yet do
            return array

    def read(self, place: int, out: np.ndarray) -> None:
        assert self._file is not None
        with self._lock:
            self._file.seek(place)
            self._file.readinto(out.data)  # type: ignore[attr-defined]


class Shelved:
    def __init__(self, shelf: Shelf, place: int, array: np.ndarray) -> None:
        self._shelf, self._place = shelf, place
        self.shape, self.dtype = array.shape, array.dtype
        self.nbytes, self._row = array.nbytes, array[0].nbytes

    def __getitem__(self, rows: slice) -> np.ndarray:
        first, last, _ = rows.indices(self.shape[0])
        out = np.empty((last - first, *self.shape[1:]), self.dtype)
        self._shelf.read(self._place + first * self._row, out)
        return out

    def __reduce__(self) -> tuple[Any, tuple[np.ndarray]]:
        return np.asarray, (self[:],)
