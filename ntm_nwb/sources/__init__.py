"""Every kind of source, opened as a Recording."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.sources.arrays import from_counts
from ntm_nwb.sources.nwb import open_nwb


def open(source: Any, **options: Any) -> Recording:
    """Open an NWB file or an array of spike counts. A Recording is returned as it is.

    A file takes ``units_table`` and ``columns``; an array takes ``step`` and ``labels``.
    """
    if isinstance(source, Recording):
        return source
    if isinstance(source, str | PathLike):
        return open_nwb(Path(source), **options)
    if isinstance(source, np.ndarray | xr.DataArray) or hasattr(source, "__array__"):
        return from_counts(source, **options)
    raise NtmError(
        f"cannot open a {type(source).__name__}.\n"
        "Give the path of an NWB file, a Recording, or an array of counts (window, unit)."
    )
