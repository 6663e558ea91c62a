"""Activity (window, unit) for reducers: spike counts, or the means of a sampled signal."""

from dataclasses import replace
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.recording import intervals
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.tables import Table
from ntm_nwb.recording.tasks import shared
from ntm_nwb.recording.windows import Windows

VALUES_PER_READ = 32_000_000
PREFERRED = ("unit", "roi", "voxel", "channel")


def with_axis(recording: Recording, axis: str | None) -> tuple[Recording, str]:
    """The axis to analyse, and the recording without the others, whose observed time differs."""
    kinds = {name: series.kind for name, series in recording.signals.items()}
    present = {*kinds.values(), *["unit"] * bool(recording.unit_table.rows)}
    named = {kinds[name] for name in recording.chosen}
    axis = axis or next((one for one in PREFERRED if one in (named or present)), "unit")
    if axis not in present:
        raise NtmError(
            f"{recording.name} has no {axis}s.\nChoose --axis among: {listing(sorted(present))}."
        )
    if axis == "unit" and recording.unit_table.rows:
        return recording, axis
    alone = replace(recording, unit_table=Table.of("the units", {"id": np.empty(0, int)}))
    return replace(alone, chosen=tuple(series.name for series, _ in alone.columns(axis))), axis


def read_activity(recording: Recording, axis: str, windows: Windows, width: float) -> xr.DataArray:
    """On dask, and NaN where unobserved. Counts are scaled to ``width`` observed seconds.

    The second axis is called ``unit`` whatever it holds, so that a reducer needs one spelling.
    """
    attrs: dict[str, Any] = {"axis": axis, "width": width, "counts": True}
    # Flanks and overlapping trials go back in time, and counting only goes forward.
    order = np.argsort(windows.start, kind="stable")
    windows = replace(windows, edges=windows.edges[order])
    if len(recording.rows):
        values = recording.counts(windows).data
        seconds = recording.observed_seconds(windows)
        # A frame's jitter is no reason to turn counts into fractions.
        if any((abs(one[one > 0] / width - 1) > 0.02).any() for one in seconds):
            values = values * (np.float32(width) / recording.exposure(windows).data.clip(1e-9))
        attrs |= {"scale": 1 / width, "units": "Hz"}
    else:
        columns = recording.columns(axis)
        values = da.concatenate([_means(*one, windows.edges) for one in columns], axis=1)
        attrs |= {"scale": 1.0, "units": "a.u.", "counts": recording.source.get("counts", False)}
        if grid := columns[0][0].grid:
            attrs |= {"affine": grid["affine"], "grid": grid["shape"], "space_units": grid["units"]}
    if values.numblocks[0] > 1:
        values = values.rechunk((-1, "auto"))
    if (np.diff(order) < 0).any():
        values = values[np.argsort(order)]
    coords = recording.axis(axis)
    coords = coords.rename({name: str(name).replace(axis, "unit", 1) for name in coords.coords})
    return xr.DataArray(values, coords.coords, ("window", "unit"), "activity", attrs)


def _means(series: Signals, rows: np.ndarray, edges: np.ndarray) -> da.Array:
    """Each task reads a run of samples, and averages it into the windows that start there."""
    # A sample without a time is placed with the one before it, only to find what to read.
    times = np.fmax.accumulate(np.nan_to_num(series.times(0, series.samples), nan=-np.inf))
    first = (np.searchsorted(times, edges[:, 0], side="right") - 1).clip(0)
    last = np.searchsorted(times, edges[:, 1]).clip(first + 1)
    task = first // max(VALUES_PER_READ // series.table.rows, 1)
    node, blocks = shared(series), []
    for own in (np.flatnonzero(task == one) for one in np.unique(task)):
        means = dask.delayed(_average)(node, rows, edges[own], first[own].min(), last[own].max())
        blocks.append(da.from_delayed(means, (len(own), len(rows)), np.float32))
    return da.concatenate(blocks)


def _average(
    series: Signals, rows: np.ndarray, edges: np.ndarray, first: int, last: int
) -> np.ndarray:
    times, values = series.times(first, last), series.read(first, last)
    if len(rows) < values.shape[1]:
        values = values[:, rows]
    spans = np.nan_to_num(np.column_stack([times, times + series.step]))
    share = intervals.overlap(edges, spans).multiply(1 / np.diff(edges)).tocsr()
    share.data = share.data.round(5)  # or a clock's rounding would mix in the next sample
    share, known = share.astype(np.float32), np.isfinite(values)
    whole = known.all()
    seen = share.sum(1)[:, None] if whole else share @ known.astype(np.float32)
    sums = share @ (values if whole else np.where(known, values, 0))
    return sums / np.where(seen > 0.25, seen, np.float32(np.nan))
