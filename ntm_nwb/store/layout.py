"""Where things lie in a result file, and opening one with h5py alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from ntm_nwb.errors import NtmError

NAMESPACE = "ndx-ntm"
FORMAT_VERSION = "0.1.0"
MODULE = "ntm"
RESULTS = f"processing/{MODULE}"
MARKER = "general/ntm"
SPECIFICATIONS = "specifications"


def results(file: h5py.File) -> dict[str, h5py.Group]:
    """The file's results by name, in the order saved."""
    # Not .items(), which hides a damaged group behind None.
    groups = {name: file[RESULTS][name] for name in file[RESULTS]} if RESULTS in file else {}
    ours = [name for name in groups if str(groups[name].attrs.get("neurodata_type")) == "NtmResult"]
    ours.sort(key=lambda name: groups[name].attrs["position"])
    return {name: groups[name] for name in ours}


@contextmanager
def opened(path: Path, remedy: str) -> Iterator[h5py.File]:
    """Open a file of a version that we know. Any failure to read it becomes one message."""
    try:
        with h5py.File(path, "r") as file:
            _check_version(file, path)
            yield file
    except NtmError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise NtmError(f"there is no file {path}. {remedy}") from None
    except IsADirectoryError:
        raise NtmError(f"{path} is a folder. {remedy}") from None
    except BlockingIOError:
        raise NtmError(f"{path} is being written by another program. Close it there.") from None
    except PermissionError:
        raise NtmError(f"you may not read {path}. Check its permissions.") from None
    # Damage can surface as any of these, from HDF5, JSON, NumPy or xarray.
    except (OSError, LookupError, RuntimeError, ValueError, TypeError, AttributeError) as error:
        if path.is_file() and h5py.is_hdf5(path):
            raise NtmError(f"{path} is damaged or cut short: {error}. {remedy}") from error
        raise NtmError(f"{path} is not a result file: it is not HDF5. {remedy}") from error


def _check_version(file: h5py.File, path: Path) -> None:
    versions = [group.attrs["format_version"] for group in results(file).values()]
    versions += file.get(f"{SPECIFICATIONS}/{NAMESPACE}", [])
    newest = max([FORMAT_VERSION, *versions], key=lambda text: [int(n) for n in text.split(".")])
    if newest != FORMAT_VERSION:
        raise NtmError(
            f"{path} has format version {newest}, and this ntm_nwb knows up to {FORMAT_VERSION}. "
            "Upgrade ntm_nwb."
        )
