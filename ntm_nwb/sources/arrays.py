"""Recordings from what is in memory: spike trains, or an array of counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ntm_nwb.errors import NtmError
from ntm_nwb.recording import intervals
from ntm_nwb.recording.recording import Recording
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
        Spikes(partial(slice_trains, times, spans), len(times), sort=True),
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
    counts, step = np.asarray(array), step or DEFAULT_BIN
    if counts.ndim not in (2, 3) or not counts.size or counts.dtype.kind not in "biuf":
        raise NtmError(
            f"cannot use an array of shape {counts.shape} and type {counts.dtype}.\n"
            "Give spike counts as (window, unit) or (condition, step, unit)."
        )
    columns: dict[str, Any] = {}
    if counts.ndim == 3:
        columns["condition"], columns["step"] = np.indices(counts.shape[:2]).reshape(2, -1)
    flat = counts.reshape(-1, counts.shape[-1])
    for name, given in (labels or {}).items():
        values = np.asarray(given)
        if counts.ndim == 3 and values.shape == counts.shape[:1]:
            values = values.repeat(counts.shape[1])
        if values.size != len(flat):
            raise NtmError(
                f'label "{name}" has {values.size:,} values for {len(flat):,} windows.\n'
                "Give one for each window, or for each condition."
            )
        columns[name] = values.ravel()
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
    named = isinstance(array, xr.DataArray) and array.dims[-1] in array.coords
    recording = from_spikes(
        trains,
        units={"id": array[array.dims[-1]].values} if named else None,
        tables={ARRAY_TABLE: {"start_time": edges[:, 0], "stop_time": edges[:, 1], **columns}},
        observed=observed,
        name="array",
    )
    return replace(recording, source={**recording.source, "step": step})


def slice_trains(
    trains: list[np.ndarray], observed: list[np.ndarray] | None, first: int, last: int
) -> tuple[list[np.ndarray], list[np.ndarray] | None]:
    return trains[first:last], observed and observed[first:last]
