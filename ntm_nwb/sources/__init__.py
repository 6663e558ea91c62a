"""Every kind of source, opened as a Recording."""

from os import PathLike
from typing import Any

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.sources.arrays import from_counts, is_array
from ntm_nwb.sources.nwb import open_nwb
from ntm_nwb.sources.opening import Opening


def open(source: Any, **options: Any) -> Recording:
    """Open a source; the options are the fields of ``Opening``. An array takes ``step`` and
    ``labels`` instead, and a Recording is returned as it is."""
    if is_array(source):
        return from_counts(source, **options)
    opening = Opening.parse(options)
    if isinstance(source, Recording):
        return source
    if isinstance(source, str | PathLike):
        return open_nwb(source, opening)
    raise NtmError(
        f"cannot open a {type(source).__name__}.\n"
        "Give the path of an NWB file, a Recording, or an array of counts (window, unit)."
    )
