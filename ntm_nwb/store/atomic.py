"""Replace a file in one step, one writer at a time."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from ntm_nwb.errors import NtmError

AnyPath = str | os.PathLike[str]


def writable(path: AnyPath) -> Path:
    """The file that writing to ``path`` would replace, with links followed."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    folder = target.parent
    with _explained(path):
        if target.is_dir():
            problem = "it is a folder. Give the name of a file"
        elif not folder.is_dir():
            problem = f"there is no folder {folder}. Create it, or choose another path"
        elif not os.access(folder, os.W_OK | os.X_OK):
            problem = f"you may not write in {folder}. Choose another folder"
        elif target.is_symlink() or (target.exists() and not target.is_file()):
            problem = "it is not an ordinary file. Choose another path"
        elif target.exists() and not os.access(target, os.W_OK):
            problem = "it is read-only. Change its permissions, or choose another path"
        else:
            return target
    raise NtmError(f"cannot write {path}: {problem}.")


def part_of(target: Path) -> Path:
    """Where the replacement of ``target`` is written."""
    return target.with_name(f".{target.name}.ntm-part")


@contextmanager
def atomic_write(path: AnyPath) -> Iterator[Path]:
    """Yield a temporary path to write to; it replaces ``path`` if the block succeeds.

    Other writers of ``path`` wait meanwhile, so the block may read the old file and build on
    it. The temporary does not exist until the block creates it.
    """
    target = writable(path)
    temporary = part_of(target)
    with _explained(path), _locked(target):
        temporary.unlink(missing_ok=True)  # left by a writer that was killed
        try:
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())  # else a power cut could leave the new name empty
            _keep_access(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def write_text(path: AnyPath, text: str) -> Path:
    """Write ``text`` as UTF-8, wholly or not at all."""
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return Path(path).expanduser()


def _keep_access(old: Path, new: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # a new file, or a disk without modes
        status = old.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):  # members may give a file to a group; only root to a user
                os.chown(new, -1, status.st_gid)
                os.chown(new, status.st_uid, -1)
        shutil.copymode(old, new)


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    lock = target.with_name(f".{target.name}.ntm-lock")
    with FileLock(lock):
        try:
            yield
        finally:
            # Safe while held: filelock starts again if it wins a file that has been unlinked.
            with suppress(OSError):
                lock.unlink()


@contextmanager
def _explained(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NtmError(
            f"cannot write {path}: {error}. Check the free space and the permissions there, "
            "or choose another path."
        ) from error
