"""The Recording: units, their spikes and observed time, interval tables and time series."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.recording import intervals
from ntm_nwb.recording.axes import conditions_on, describe_axis
from ntm_nwb.recording.segments import Segments
from ntm_nwb.recording.selection import explain_empty, matches
from ntm_nwb.recording.shelf import Shelf
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.spikes import UNITS_PER_BLOCK, Trains
from ntm_nwb.recording.survey import Spikes, Survey
from ntm_nwb.recording.tables import Series, Table, find
from ntm_nwb.recording.tally import Exposure, Tallies, Tally, compact
from ntm_nwb.recording.tasks import shared
from ntm_nwb.recording.windows import DEFAULT_BIN, Cut, Windows, cut_table, tile_time


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """A source, opened. Nothing large is read until it is needed, and spikes only once."""

    name: str
    unit_table: Table  # every row of the source: id, and region, depth, probe, quality if known
    spikes: Spikes
    tables: Mapping[str, Table] = field(default_factory=dict)
    series: Mapping[str, Series] = field(default_factory=dict)
    source: Mapping[str, Any] = field(default_factory=dict)  # for the provenance
    session: Mapping[str, Any] = field(default_factory=dict)  # start time and subject
    signals: Mapping[str, Signals] = field(default_factory=dict)  # all LFP and ROI series
    chosen: tuple[str, ...] = ()  # those of them that the user named
    segments: Segments = field(default_factory=Segments)
    notes: tuple[str, ...] = ()  # what opening the source left out or assumed
    # Gives the table that ``windows`` stands for, if it is a file or a DataFrame; else None.
    outside: Callable[[Any], Table | None] | None = None
    where: tuple[str, ...] = ()
    order: np.ndarray | None = None  # the rows to select from, if not all in their own order
    cache: dict[Any, Any] = field(default_factory=dict)  # shared with selections and nulls
    moved: list[Delayed] | None = None  # stands in for the spikes, in a shifted recording

    def __repr__(self) -> str:
        return f"<Recording {self.name}: {len(self.rows):,} units; tables: {listing(self.tables)}>"

    def select(self, where: str | Sequence[str]) -> "Recording":
        """The units that meet every condition, such as ``"region=VIS*"`` or ``"depth>100"``."""
        conditions = (where,) if isinstance(where, str) else tuple(where)
        if not conditions:
            return self
        chosen = replace(self, where=self.where + conditions)
        chosen.rows  # noqa: B018 (a mistake should show here)
        return chosen

    @cached_property
    def rows(self) -> np.ndarray:
        """The source's rows that are selected."""
        rows = np.arange(self.unit_table.rows) if self.order is None else self.order
        return (
            _selected(self.unit_table, rows, conditions_on("unit", self.where, plain=True))
            if len(rows)
            else rows
        )

    @cached_property
    def units(self) -> xr.Dataset:
        """The ``unit`` axis: ids, and as coordinates row, region, probe, quality and depth."""
        units = describe_axis("unit", self.unit_table, self.rows)
        if depth_units := self.source.get("depth_units"):
            units["unit_depth"].attrs["units"] = depth_units
        return units

    def columns(self, axis: str) -> list[tuple[Signals, np.ndarray]]:
        """The series that make up the axis ``channel`` or ``roi``, each with its selected rows."""
        present = [name for name, series in self.signals.items() if series.kind == axis]
        names = [name for name in self.chosen if name in present] or present
        if not names:
            raise NtmError(f"{self.name} has no {axis}s.\nGive a source with LFP or ROI traces.")
        if len(names) > 1 and not set(names) & set(self.chosen):
            option = {"channel": "--lfp", "roi": "--rois", "voxel": "--images"}[axis]
            raise NtmError(
                f"{self.name} has {len(names)} series of {axis}s: {listing(names)}.\n"
                f"Choose with {option} NAME, which can be repeated."
            )
        # Without units, a plain condition selects among channels or ROIs.
        where = conditions_on(axis, self.where, plain=not self.unit_table.rows)
        found = (self.signals[name] for name in names)
        return [(one, _selected(one.table, np.arange(one.table.rows), where)) for one in found]

    def axis(self, axis: str) -> xr.Dataset:
        """The axis ``unit``, ``channel`` or ``roi``, with its coordinates."""
        if axis == "unit" and all(one.kind != axis for one in self.signals.values()):
            return self.units
        parts = [
            describe_axis(axis, series.table, rows).assign_coords(
                {f"{axis}_series": (axis, np.full(len(rows), series.name))}
            )
            for series, rows in self.columns(axis)
        ]
        return xr.concat(parts, axis)

    @cached_property
    def survey(self) -> Survey:
        """What reading the spikes found. Refuses times that cannot be seconds on one clock."""
        survey = self.spikes.loaded[1]
        if survey.fault:
            raise NtmError(survey.fault)
        ids = self.unit_table["id"][self.rows]
        spikes = np.array(survey.spikes)[self.rows]
        if restarting := ids[np.array(survey.restarts)[self.rows]].tolist():
            raise NtmError(
                f"the spike times of unit {listing(restarting, 5)} in {self.name} run backwards: "
                "the clock restarts, or times are relative to each trial.\nStore them on the "
                f'session\'s clock, or leave such units out: --where "id!={restarting[0]}". If '
                "they are on one clock after all, add --sort-spikes."
            )
        if not spikes.any():
            raise NtmError(
                f"the {len(ids):,} selected units of {self.name} have no spikes in observed "
                "time.\nCheck the selection, and that obs_intervals and spike times share a clock."
            )
        return survey

    @property
    def resolution(self) -> float:
        """Seconds below which spike times say nothing: a coarse grid, or the step of an array."""
        return self.source.get("step") or self.survey.grid

    @cached_property
    def observed_by_unit(self) -> tuple[list[np.ndarray], np.ndarray]:
        """The distinct sets of observed intervals, and which of them each unit has."""
        keys = [self.survey.observed[row].tobytes() for row in self.rows]
        index = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        spans = [np.frombuffer(key).reshape(-1, 2) for key in index]
        return spans, np.array([index[key] for key in keys])

    @cached_property
    def observed(self) -> np.ndarray:
        """Intervals (n, 2) in which any selected unit was observed; without units, any signal."""
        if not len(self.rows):
            series = (self.signals[name] for name in self.chosen or self.signals)
            spans = intervals.union(
                np.vstack([intervals.NO_TIME, *(one.observed for one in series)])
            )
            return intervals.subtract(spans, self.spikes.invalid)
        spans = intervals.union(np.vstack(self.observed_by_unit[0]))
        if self.survey.stated and np.isfinite(spans).all():
            return spans
        first, last, _ = np.array(self.survey.extent).T
        return intervals.intersect(spans, np.array([[np.nanmin(first), np.nanmax(last)]]))

    @property
    def trains(self) -> list[tuple[slice, Delayed]]:
        """Blocks of selected units: their place on the unit axis, and their delayed ``Trains``."""
        if self.moved:
            chosen = self.moved
        else:
            stored, chosen = self.spikes.loaded[0], []
            for rows in (self.rows[place] for place in self._places):
                used = {block: stored[block] for block in set((rows // UNITS_PER_BLOCK).tolist())}
                chosen.append(dask.delayed(_take)(used, rows))
        return list(zip(self._places, chosen, strict=True))

    @property
    def _places(self) -> list[slice]:
        firsts = range(0, len(self.rows), UNITS_PER_BLOCK)
        return [slice(first, min(first + UNITS_PER_BLOCK, len(self.rows))) for first in firsts]

    def table(self, name: Any) -> Table:
        """An interval table, by name or from a file."""
        found = find(name, self.tables) if isinstance(name, str) else None
        if found is None and self.outside and (table := self.outside(name)):
            return table
        name = str(name)
        if found is None:
            tables = (f"{key} ({table.rows:,} rows)" for key, table in self.tables.items())
            raise NtmError(
                f'no interval table "{name}" in {self.name}.\nIt has: {listing(tables)}.'
                + (
                    suggestion(name, self.tables, "--windows")
                    or " Leave out --windows to tile time."
                )
            )
        return self.tables[found]

    def windows(self, windows: Any = None, **options: Any) -> Windows:
        """Cut windows; ``options`` are ``bin``, ``align``, ``length``, ``delay``, ``baseline``."""
        if isinstance(windows, Windows):
            return windows
        return self.cut(Cut.parse({"windows": windows, **options}))

    def cut(self, cut: Cut) -> Windows:
        found = (
            tile_time(self.observed, cut, self.usual_bin)
            if cut.windows is None
            else cut_table(self.table(cut.windows), cut)
        )
        return replace(found, segments=self.segments)

    @property
    def usual_bin(self) -> float:
        """Without units, whole frames of the slowest imaging: a shorter window adds nothing."""
        series = (self.signals[name] for name in self.chosen or self.signals)
        frames = [one.step for one in series if one.kind == "roi" and not len(self.rows)]
        return round(max([DEFAULT_BIN, *frames]), 6)  # as the width is stored

    def counts(self, windows: Any = None, **options: Any) -> xr.DataArray:
        """Spike counts (window, unit) on dask; NaN where a unit was not observed."""
        if not len(self.rows):
            raise NtmError(f"{self.name} has no sorted units to count.\nUse ntm.words instead.")
        windows = self.windows(windows, **options)
        edges, exposures = shared(windows.edges), self._exposures(windows)
        blocks = [
            dask.delayed(_masked)(trains, edges, exposure)
            for (_, trains), exposure in zip(self.trains, exposures, strict=True)
        ]
        return self._by_unit(blocks, windows).rename("counts")

    def exposure(self, windows: Windows) -> xr.DataArray:
        """Observed seconds (window, unit) on dask; 0 where ``counts`` is NaN."""
        blocks = [dask.delayed(_seconds)(exposure) for exposure in self._exposures(windows)]
        return self._by_unit(blocks, windows).rename("exposure")

    def tally(self, windows: Windows) -> Tallies:
        """The counts in compact form."""
        return Tallies.of(self.tally_blocks(windows), windows.start, len(self.rows))

    def tally_blocks(self, windows: Windows) -> list[Delayed]:
        """A delayed ``Tally`` for each block of units."""
        edges, shelf = shared(windows.edges), shared(Shelf(len(windows) * len(self.rows)))
        return [
            dask.delayed(_tally)(trains, edges, exposure, shelf)
            for (_, trains), exposure in zip(self.trains, self._exposures(windows), strict=True)
        ]

    def _exposures(self, windows: Windows) -> list[Delayed]:
        """A delayed ``Exposure`` for each block of units. Blocks that are alike share one."""
        spans, pattern = self.observed_by_unit
        inputs, found = (shared(windows.edges), shared(spans)), {}
        for own in (pattern[place] for place in self._places):
            if (key := own.tobytes()) not in found:
                found[key] = dask.delayed(Exposure.of)(*inputs, own)
        return [found[pattern[place].tobytes()] for place in self._places]

    def _by_unit(self, blocks: list[Delayed], windows: Windows) -> xr.DataArray:
        arrays = [
            da.from_delayed(block, (len(windows), place.stop - place.start), np.float32)
            for block, place in zip(blocks, self._places, strict=True)
        ]
        return self.labelled(da.concatenate(arrays, axis=1), windows)

    def shifted(self, windows: Windows, rng: np.random.Generator | None) -> "Recording":
        """The null: each unit moved by its own random number of windows, in a circle.

        Spikes stay inside the time in which their unit was observed, and keep their bursts
        and drift. Only what the units do together is lost. Without ``rng`` nothing moves,
        and just the spikes outside the windows are gone.
        """
        circles, width = self.circles(windows), float(np.median(np.diff(windows.edges)))
        lags: np.ndarray = np.zeros(len(circles))
        if rng is not None:
            pattern = self.observed_by_unit[1]
            distinct = (circles[unit] for unit in np.unique(pattern, return_index=True)[1])
            steps = np.array([round(np.diff(one).sum() / width) for one in distinct])
            lags = width * rng.integers(steps[pattern].clip(1))
        moved = [
            trains.rotate(shared(circles[place]), lags[place]) for place, trains in self.trains
        ]
        null = replace(self, moved=moved)
        null.__dict__.update(
            rows=self.rows, units=self.units, observed_by_unit=self.observed_by_unit
        )
        return null

    def circles(self, windows: Windows) -> list[np.ndarray]:
        """For each unit, the intervals that lie in a window and in which it was observed."""
        spans, pattern = self.observed_by_unit
        time = intervals.union(windows.edges) - intervals.tolerance(windows.edges)
        distinct = [intervals.intersect(time, observed) for observed in spans]
        return [distinct[own] for own in pattern]

    def labelled(self, values: Any, windows: Windows) -> xr.DataArray:
        """Put the coordinates of windows and units on a (window, unit) array."""
        return xr.DataArray(values, self.units.coords, ("window", "unit")).assign_coords(
            windows.coords
        )

    def observed_seconds(self, windows: Windows) -> Iterator[np.ndarray]:
        """Seconds (window,), for each of the ways in which units were observed."""
        for spans in self.observed_by_unit[0] if len(self.rows) else [self.observed]:
            yield Exposure.of(windows.edges, [spans], np.zeros(1, int)).seconds[:, 0]


def _selected(table: Table, rows: np.ndarray, where: list[str]) -> np.ndarray:
    for condition in where:
        rows = rows[matches(table, condition)[rows]]
    if where and not len(rows):
        raise NtmError(f"--where leaves no unit, channel or ROI.\n{explain_empty(table, where)}")
    return rows


def _take(blocks: Mapping[int, Trains], rows: np.ndarray) -> Trains:
    first = blocks[rows[0] // UNITS_PER_BLOCK]
    if len(blocks) == 1 and np.array_equal(rows % UNITS_PER_BLOCK, np.arange(len(first))):
        return first.fetched()
    return Trains([blocks[row // UNITS_PER_BLOCK][row % UNITS_PER_BLOCK] for row in rows])


def _masked(trains: Trains, edges: np.ndarray, exposure: Exposure) -> np.ndarray:
    counts = trains.count(edges)
    if not exposure.seconds.all():
        np.copyto(counts, np.nan, where=exposure.dense() == 0)
    return counts


def _seconds(exposure: Exposure) -> np.ndarray:
    return exposure.seconds[:, exposure.pattern]


def _tally(trains: Trains, edges: np.ndarray, exposure: Exposure, shelf: Shelf) -> Tally:
    return Tally(compact(trains.count(edges)), exposure, shelf)
