"""Time series as labels, and events as interval tables."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.tables import Series, Table, typed
from ntm_nwb.sources.nwb_tables import decoded
from ntm_nwb.sources.places import Place, kind, text

MOST_COLUMNS = 8  # of a series whose values become the columns of a table


def series(root: Place, key: str, group: Any) -> Series:
    data = group["data"]
    return Series(data.shape, text(data.attrs.get("unit", "")), partial(_read, root.at(key), key))


def series_table(root: Place, key: str, group: Any) -> Table:
    """A row for each timestamp, with the values as ``NAME`` or ``NAME_0``, ``NAME_1``, …"""
    name, shape, place = key.rpartition("/")[2], group["data"].shape, root.at(key)
    if kind(group) == "IntervalSeries":
        return _marked_intervals(name, *_read(place, key))
    columns: dict[str, Callable[[], np.ndarray]] = {
        "start_time": partial(read_times, place, 0, shape[0]),
        "stop_time": partial(np.full, shape[0], np.nan),
    }
    width = int(np.prod(shape[1:]))
    for column in range(width if width <= MOST_COLUMNS else 0):
        columns[f"{name}_{column}" if width > 1 else name] = partial(_column, place, key, column)
    return Table(name, shape[0], columns)


def events_table(events: Table) -> Table:
    """An EventsTable as intervals. An event without a duration has NaN for its stop."""
    rest = {name: read for name, read in events.readers.items() if name != "timestamp"}
    times: dict[str, Any] = {
        "start_time": events.readers["timestamp"],
        "stop_time": partial(_stop, events),
    }
    return Table(events.name, events.rows, times | rest)


def read_times(place: Place, first: int, last: int) -> np.ndarray:
    with place.open() as group:
        return times_of(group, first, last)


def times_of(group: Any, first: int, last: int | None) -> np.ndarray:
    """Seconds of the samples [first, last) of a series."""
    if "timestamps" in group:
        return np.asarray(group["timestamps"][first:last], np.float64).ravel()
    start = group["starting_time"]
    samples = np.arange(first, len(group["data"]) if last is None else last)
    return float(np.ravel(start[()])[0]) + samples / float(start.attrs["rate"])


def _read(place: Place, key: str) -> tuple[np.ndarray, np.ndarray]:
    """Times in seconds, and values with conversion and offset applied."""
    with place.open() as group:
        values, attrs = decoded(group["data"][()]), group["data"].attrs
        conversion, offset = attrs.get("conversion", 1.0), attrs.get("offset", 0.0)
        if values.dtype != object and (conversion != 1 or offset != 0):
            values = values * np.float64(conversion) + offset
        times = times_of(group, 0, None)
    if len(times) != len(values):
        raise NtmError(
            f'time series "{key}" in {place.name} has {len(values):,} values and '
            f"{len(times):,} timestamps.\nRepair the file, or choose another label."
        )
    return times, values


def _column(place: Place, key: str, column: int) -> np.ndarray:
    values = _read(place, key)[1]
    return values.reshape(len(values), -1)[:, column]


def _stop(events: Table) -> np.ndarray:
    duration = typed(events["duration"]) if "duration" in events else np.nan
    return typed(events["timestamp"]) + duration


def _marked_intervals(name: str, times: np.ndarray, marks: np.ndarray) -> Table:
    """A positive mark opens an interval, and the next mark of the opposite sign closes it."""
    marks, opens = marks.ravel().astype(np.int64), np.flatnonzero(marks > 0)
    stops = np.full(len(opens), np.nan)
    for mark in np.unique(marks[opens]):
        own, closes = marks[opens] == mark, np.flatnonzero(marks == -mark)
        stops[own] = np.r_[times[closes], np.nan][np.searchsorted(closes, opens[own])]
    return Table.of(name, {"start_time": times[opens], "stop_time": stops, name: marks[opens]})
