"""A place for our libraries' caches where the home folder is read-only, as in many containers.

Without one, pynwb cannot be imported, numba refuses every kernel with ``cache=True`` in a
read-only install, and matplotlib indexes its fonts on every run.
"""

import atexit
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def settle_caches() -> None:
    """Changes nothing for a user who has a cache folder. Child processes inherit the choice."""
    if not hasattr(os, "geteuid") or _has_cache():  # on Windows, every user has one
        return
    folder = _private_folder()
    os.environ["XDG_CACHE_HOME"] = str(folder)
    os.environ.setdefault("NUMBA_CACHE_DIR", str(folder / "numba"))
    os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))


def _has_cache() -> bool:
    try:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        nearest = next(path for path in (cache, *cache.parents) if path.exists())
    except (OSError, RuntimeError):  # another user's home, or none at all
        return False
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def _private_folder() -> Path:
    """These caches hold pickles, so a folder that anyone else could have filled is never used."""
    folder = Path(tempfile.gettempdir(), f"ntm_nwb-cache-{os.geteuid()}")
    with suppress(OSError):
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if (
            stat.S_ISDIR(found.st_mode)
            and found.st_uid == os.geteuid()
            and not found.st_mode & 0o77
        ):
            return folder
    folder = Path(tempfile.mkdtemp(prefix="ntm_nwb-cache-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
