"""Activations and latents as ordinary time series, for pynapple and NWB viewers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from pynwb import TimeSeries

from ntm_nwb.store.names import claim, text_of
from ntm_nwb.store.streaming import prepared

COLUMN_AXES = ("topic", "component")


def time_series(
    result: xr.Dataset, name: str, taken: set[str]
) -> tuple[list[TimeSeries], dict[str, str]]:
    """The series, and the names of those that hold a variable exactly, by variable."""
    series, exact = [], {}
    for suffix, rows, centres in _timelines(result):
        whole = np.array_equal(rows, np.arange(result.sizes["window"]))
        for key, variable in result.variables.items():
            if not any(_is_numeric(variable, {"window", axis}) for axis in COLUMN_AXES):
                continue
            ordered = variable.transpose("window", ...)
            data = ordered.data if whole else ordered.data[rows]
            for part, columns, comment in _parts(str(ordered.dims[1]), *data.shape):
                label = claim(f"{name}_{key}{suffix}{part}", taken)
                series.append(
                    TimeSeries(
                        name=label,
                        data=prepared(data[:, columns]),
                        **_clock(centres, ordered.dims[1] == "component"),
                        unit=text_of(variable.attrs, "units") or "a.u.",
                        description=text_of(variable.attrs, "description") or str(key),
                        comments=f"{comment} Times are window centres.",
                    )
                )
                if whole and not part and ordered.dims == variable.dims:
                    exact[str(key)] = label
    return series, exact


def _clock(centres: np.ndarray, as_rate: bool) -> dict[str, Any]:
    """NWB asks for a rate where times are regular. Programs read those of topics as timestamps."""
    steps = np.diff(centres)
    if as_rate and len(steps) > 1 and np.ptp(steps) < 1e-8 < steps[0]:
        return {"starting_time": float(centres[0]), "rate": float(1 / steps.mean())}
    return {"timestamps": prepared(centres)}


def _parts(axis: str, rows: int, columns: int) -> Iterator[tuple[str, slice, str]]:
    """A suffix, the columns and a comment for each series that an array needs."""
    if columns <= rows:
        yield "", slice(None), f"One column for each {axis}."
        return
    # nwbinspector takes a series that is wider than long for transposed, and DANDI rejects it.
    for part, first in enumerate(range(0, columns, rows)):
        comment = f"One column for each {axis}, from place {first} on that axis."
        yield f"_part{part}", slice(first, first + rows), comment


def _timelines(result: xr.Dataset) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each segment, which has its own clock: a suffix, its rows by time, and their times."""
    start, stop, segment = (result.variables.get(key) for key in ("start", "stop", "segment"))
    if start is None or stop is None or not all(_is_numeric(v, {"window"}) for v in (start, stop)):
        return
    centres = (start.to_numpy().astype(float) + stop.to_numpy().astype(float)) / 2
    segments = np.zeros(centres.size)
    if segment is not None and _is_numeric(segment, {"window"}):
        segments = segment.to_numpy()
    # Windows sorted by start can have centres out of order, where a long one spans a short one.
    order = np.argsort(centres, kind="stable")
    order = order[np.isfinite(centres[order] + segments[order])]
    present = np.unique(segments[order])
    for each in present:
        rows = order[segments[order] == each]
        yield f"_segment{each}" if present.size > 1 else "", rows, centres[rows]


def _is_numeric(variable: xr.Variable, dims: set[str]) -> bool:
    numeric = isinstance(variable.dtype, np.dtype) and variable.dtype.kind in "iuf"
    return numeric and variable.size > 0 and sorted(map(str, variable.dims)) == sorted(dims)
