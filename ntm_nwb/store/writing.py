"""Save a result: build a fresh file around it, join that with the old file, and swap them."""

import os
import shutil
from contextlib import ExitStack, suppress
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
from ntm_nwb.store.grafting import graft
from ntm_nwb.store.names import is_name
from ntm_nwb.store.session import Session
from ntm_nwb.store.source import check_file
from ntm_nwb.store.target import ELSEWHERE, plan, plan_into

LARGEST_IN_MEMORY = 2**28


def save(
    result: xr.Dataset,
    path: AnyPath,
    name: str | None = None,
    *,
    overwrite: bool = False,
    into: bool = False,
) -> Path:
    """Store any Dataset in a result file, beside the results that it already holds.

    ``name`` is by default the attribute ``analysis``, else "result". A result of the same name is
    replaced only with ``overwrite``. If anything fails, the file stays as it was.

    With ``into``, ``path`` is the NWB file that the result came from. The result is added to it,
    linked to its units table.
    """
    if not isinstance(result, xr.Dataset):
        raise NtmError(
            f"cannot save a {type(result).__name__}: a result is an xarray.Dataset. "
            "Call save(result, path), once for each result."
        )
    if name is None:
        analysis = result.attrs.get("analysis")
        name = str(analysis) if is_name(analysis) else "result"
    if into:
        check_file(path)  # before the lock, which would follow a link
    path = Path(path).expanduser()
    arrays, attrs = take_apart(result)

    from ntm_nwb.store.containers import write_nwb  # imports pynwb

    with ExitStack() as readers, atomic_write(path) as temporary:
        if into:
            planned = plan_into(path, name, overwrite, result)
            if os.name == "posix":  # Windows replaces no open file
                # A reader's lock keeps other programs from making changes that the swap would lose.
                readers.enter_context(h5py.File(path, "r"))
        else:
            planned = plan(path, name, overwrite, Session.of_result(result.attrs.get("session")))
        size = result.nbytes + (path.stat().st_size if planned.kept else 0)
        with _draft(size, temporary.parent) as draft:
            with h5py.File(draft, "w") as file:
                write_nwb(file, name, result, arrays, attrs, planned)
            if into:
                graft(draft, name, planned.units_table, path, temporary)
            else:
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
    # a ragged column), so the results in a result file hold none.
    if not names:
        return
    with h5py.File(draft, "r+") as new, layout.opened(path, ELSEWHERE) as old:
        for name in names:
            old.copy(old[layout.RESULTS][name], new[layout.RESULTS], name)
