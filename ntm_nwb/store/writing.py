"""Save a result: build a fresh file around it, carry the other results over, swap the files."""

import os
import shutil
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import h5py
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.store import layout
from ntm_nwb.store.arrays import take_apart
from ntm_nwb.store.atomic import AnyPath, atomic_write
from ntm_nwb.store.names import is_name
from ntm_nwb.store.session import Session
from ntm_nwb.store.target import ELSEWHERE, plan

LARGEST_IN_MEMORY = 2**28


def save(
    result: xr.Dataset, path: AnyPath, name: str | None = None, *, overwrite: bool = False
) -> Path:
    """Store any Dataset in a result file, beside the results that it already holds.

    ``name`` is by default the attribute ``analysis``, else "result". A result of the same name is
    replaced only with ``overwrite``. If anything fails, the file stays as it was.
    """
    if not isinstance(result, xr.Dataset):
        raise NtmError(
            f"cannot save a {type(result).__name__}: a result is an xarray.Dataset. "
            "Call save(result, path), once for each result."
        )
    if name is None:
        analysis = result.attrs.get("analysis")
        name = str(analysis) if is_name(analysis) else "result"
    path = Path(path).expanduser()
    arrays, attrs = take_apart(result)

    from ntm_nwb.store.containers import write_nwb  # imports pynwb

    with atomic_write(path) as temporary:
        planned = plan(path, name, overwrite, Session.of_result(result.attrs.get("session")))
        size = result.nbytes + (path.stat().st_size if planned.kept else 0)
        with _draft(size, temporary.parent) as draft:
            with h5py.File(draft, "w") as file:
                write_nwb(file, name, result, arrays, attrs, planned)
            if planned.kept:
                _carry_over(planned.kept, path, draft)
            draft.seek(0)
            with temporary.open("xb") as output:
                shutil.copyfileobj(draft, output)
    return path


def _draft(size: int, folder: Path) -> IO[bytes]:
    """Somewhere without a name to build the file, so that a killed writer leaves nothing."""
    # HDF5 can crash when a write fails, so it gets a disk only where there proves to be room.
    if size > LARGEST_IN_MEMORY and hasattr(os, "posix_fallocate"):
        with suppress(OSError):
            with TemporaryFile(dir=folder) as probe:
                os.posix_fallocate(probe.fileno(), 0, size + size // 4)
            return TemporaryFile(dir=folder)
    return BytesIO()


def _carry_over(names: list[str], path: Path, draft: IO[bytes]) -> None:
    # HDF5 copies compressed chunks as they are. It would drop object references (a table region,
    # a ragged column), so results hold none.
    with h5py.File(draft, "r+") as new, layout.opened(path, ELSEWHERE) as old:
        for name in names:
            old.copy(old[layout.RESULTS][name], new[layout.RESULTS], name)
