"""NWB in HDF5, on disk or behind an address."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import h5py

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.http import Address
from ntm_nwb.sources.places import DAMAGE
from ntm_nwb.sources.streaming import Stream


@dataclass(frozen=True)
class Hdf5:
    name: str
    file: Path | Address
    key: str = ""

    def at(self, key: str) -> Self:
        return replace(self, key=f"{self.key}/{key}")

    @contextmanager
    def open(self) -> Iterator[Any]:
        try:
            with ExitStack() as stack:
                source: Any = self.file
                if isinstance(source, Address):
                    source = stack.enter_context(Stream(source))
                yield stack.enter_context(h5py.File(source, "r"))[self.key or "/"]
        except NtmError:
            raise
        except DAMAGE as error:
            raise NtmError(_explain(self.file, error)) from error

    def expect(self, column: Any, first: int, last: int) -> None:
        """Tell the stream which chunks come next, so that it fetches many in one request."""
        if isinstance(self.file, Address) and column.chunks:
            chunks: list[Any] = []
            column.id.chunk_iter(chunks.append)
            needed = (
                one for one in chunks if first - column.chunks[0] < one.chunk_offset[0] < last
            )
            Stream(self.file).expect(
                (one.byte_offset, one.byte_offset + one.size) for one in needed
            )


def _explain(file: Path | Address, error: Exception) -> str:
    reason = str(error)
    if isinstance(error, PermissionError):
        return f"no permission to read {file}.\nChange its permissions, or work on a copy."
    if "unable to lock" in reason.lower() or "already open" in reason:
        return f"{file} is locked: a program is writing to it.\nClose it there and try again."
    if "truncated" in reason:
        return f"{file} is truncated: its end is missing.\nDownload or copy it again."
    if "signature not found" in reason and str(file).lower().endswith(".zip"):
        return f"{file} is a zip archive.\nUnzip it, and give the NWB file or Zarr folder inside."
    if "signature not found" in reason:
        return f"{file} is not an HDF5 file, so it cannot be NWB.\nCheck that it is the right file."
    return f"{file} is damaged and cannot be read ({reason}).\nDownload or export it again."
