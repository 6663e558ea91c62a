"""Recordings from what is in memory: spike trains, or an array of counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ntm_nwb.errors import NtmError
from ntm_nwb.recording import intervals
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.survey import Spikes
from ntm_nwb.recording.tables import Table
from ntm_nwb.recording.windows import DEFAULT_BIN
from ntm_nwb.sources.events import Outside
from ntm_nwb.sources.noise import without_noise
from ntm_nwb.sources.sync import Clocks
from ntm_nwb.sources.timeline import Timeline

ARRAY_TABLE = "steps"
MOST_SPIKES = 1_000_000_000


def is_array(source: Any) -> bool:
    return hasattr(source, "__array__")


def from_spikes(
    trains: Sequence[ArrayLike],
    *,
    units: Mapping[str, ArrayLike] | None = None,
    tables: Mapping[str, Mapping[str, ArrayLike]] | None = None,
    observed: Sequence[ArrayLike] | None = None,
    name: str = "spikes",
    keep_noise: bool = False,
) -> Recording:
    """A Recording of spike times in seconds, one array for each unit, in any order.

    ``units`` holds columns such as id, region, depth, probe and quality. Each of ``tables``
    has start_time and stop_time. ``observed`` gives each unit's intervals, (n, 2).
    Units whose quality is "noise" are left out, unless ``keep_noise``.
    """
    times = [np.asarray(train, np.float64).ravel() for train in trains]
    spans = (
        None if observed is None else [np.reshape(own, (-1, 2)).astype(float) for own in observed]
    )
    if not times or (spans is not None and len(spans) != len(times)):
        raise NtmError("give one array of spike times, and of observed intervals, for each unit.")
    recording = Recording(
        name,
        Table.of("the units", {"id": np.arange(len(times)), **(units or {})}),
        Spikes(
            partial(slice_trains, times, spans), len(times), sort=True, total=sum(map(len, times))
        ),
        {key: Table.of(key, columns) for key, columns in (tables or {}).items()},
        source={"name": name},
    )
    outside = Outside(Timeline(recording.spikes, (), recording.segments, Clocks()))
    recording = replace(recording, outside=outside)
    return recording if keep_noise else without_noise(recording)


def from_counts(
    array: Any, step: float | None = None, labels: Mapping[str, ArrayLike] | None = None
) -> Recording:
    """A Recording of counts (window, unit) or (condition, step, unit); NaN is unobserved.

    Its table ``steps`` has a row of ``step`` seconds for each window, with ``labels`` as columns.
    """
    flat, step, columns = _flatten(array, step, labels)
    whole = np.nan_to_num(flat)
    if (whole < 0).any() or (whole % 1).any() or whole.sum(dtype=float) > MOST_SPIKES:
        raise NtmError(
            "the array holds negative, fractional or huge values, and topics need spike counts.\n"
            "Pass counts as they were binned, not rates, z-scores or trial averages."
        )
    edges = step * (np.arange(len(flat))[:, None] + np.arange(2.0))
    trains, observed = [], []
    for seen, unit in zip(~np.isnan(flat.T), whole.T.astype(np.int64), strict=True):
        window, place = intervals.runs(unit)
        trains.append(step * (window + (place + 0.5) / unit[window]))
        observed.append(intervals.union(edges[seen]))
    recording = from_spikes(
        trains,
        units={"id": _ids(array)},
        tables={ARRAY_TABLE: {"start_time": edges[:, 0], "stop_time": edges[:, 1], **columns}},
        observed=observed,
        name="array",
    )
    return replace(recording, source={**recording.source, "step": step})


def from_values(
    array: Any, step: float | None = None, labels: Mapping[str, ArrayLike] | None = None
) -> Recording:
    """The same for any real values, such as rates. It holds them as a signal, and no spikes."""
    flat, step, columns = _flatten(array, step, labels)
    if np.isinf(flat := flat.astype(np.float32, copy=False)).any():
        raise NtmError("the array holds infinite values.\nMark what is missing with NaN.")
    # A gap of one step keeps temporal context inside each condition.
    start = step * (np.arange(len(flat)) + (columns["condition"] if np.ndim(array) == 3 else 0))
    given = array.coords if isinstance(array, xr.DataArray) else {}
    places = {
        short: given[name].values
        for short in ("x", "y", "z", "depth", "region", "probe")
        for name in (short, f"unit_{short}")
        if name in given and given[name].dims == array.dims[-1:]
    }
    signal = Signals(
        "array",
        "unit",
        Table.of("the units", {"id": _ids(array), **places}),
        len(flat),
        partial(slice_rows, start),
        partial(slice_rows, flat),
        interval=step,
    )
    whole = not (flat < 0).any() and not (np.nan_to_num(flat) % 1).any()
    return Recording(
        "array",
        Table.of("the units", {"id": np.empty(0, int)}),
        Spikes(partial(slice_trains, [], None), 0),
        {
            ARRAY_TABLE: Table.of(
                ARRAY_TABLE, {"start_time": start, "stop_time": start + step, **columns}
            )
        },
        source={"name": "array", "step": step, "counts": whole, "conditions": np.ndim(array) == 3},
        signals={"array": signal},
    )


def _flatten(
    array: Any, step: float | None, labels: Mapping[str, ArrayLike] | None
) -> tuple[np.ndarray, float, dict[str, Any]]:
    """(window, unit), the seconds of a window, and the columns that describe each window."""
    values = np.asarray(array)
    if values.ndim not in (2, 3) or not values.size or values.dtype.kind not in "biuf":
        raise NtmError(
            f"cannot use an array of shape {values.shape} and type {values.dtype}.\n"
            "Give spike counts as (window, unit) or (condition, step, unit)."
        )
    if step is not None and not (isinstance(step, Real) and 0 < float(step) < np.inf):
        raise NtmError(f"step cannot be {step!r}.\nGive the seconds from one row to the next.")
    columns: dict[str, Any] = {}
    if values.ndim == 3:
        columns["condition"], columns["step"] = np.indices(values.shape[:2]).reshape(2, -1)
    flat = values.reshape(-1, values.shape[-1])
    for name, given in (labels or {}).items():
        column = np.asarray(given)
        if values.ndim == 3 and column.shape == values.shape[:1]:
            column = column.repeat(values.shape[1])
        if column.size != len(flat):
            raise NtmError(
                f'label "{name}" has {column.size:,} values for {len(flat):,} windows.\n'
                "Give one for each window, or for each condition."
            )
        columns[name] = column.ravel()
    return flat, float(step or DEFAULT_BIN), columns


def _ids(array: Any) -> np.ndarray:
    named = isinstance(array, xr.DataArray) and array.dims[-1] in array.coords
    return array[array.dims[-1]].values if named else np.arange(np.shape(array)[-1])


def slice_rows(values: np.ndarray, first: int, last: int) -> np.ndarray:
    return values[first:last]


def slice_trains(
    trains: list[np.ndarray], observed: list[np.ndarray] | None, first: int, last: int
) -> tuple[list[np.ndarray], list[np.ndarray] | None]:
    return trains[first:last], observed and observed[first:last]
