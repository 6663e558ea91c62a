"""The table ``events``: the BIDS events of all runs, on one clock."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ntm_nwb.recording.tables import Table, find
from ntm_nwb.sources.bids import companions
from ntm_nwb.sources.events import Events, is_start
from ntm_nwb.sources.headings import find_column
from ntm_nwb.sources.nifti_files import Image
from ntm_nwb.sources.sheets import Sheet, read_sheet
from ntm_nwb.sources.timeline import Timeline

EARLIEST = -100.0  # seconds; an event may come shortly before a run's first volume


class _Part(NamedTuple):
    run: int
    events: Events
    kept: np.ndarray
    offset: float
    end: float  # of the run, on its own clock


class RunEvents(Table):
    """Every run's columns, and ``run``, counted from 1. An instant lasts for one volume."""

    def __init__(self, parts: Sequence[_Part], tr: float) -> None:
        self.parts, self.tr = parts, tr
        readers = {
            "start_time": partial(self.times, "start_time"),
            "stop_time": partial(self.times, "stop_time"),
        }
        for name in (name for part in parts for name in part.events.readers):
            if not find(name, readers):
                readers[name] = partial(self._joined, name)
        sizes = [int(part.kept.sum()) for part in parts]
        if not find("run", readers):
            readers["run"] = partial(np.repeat, [part.run + 1 for part in parts], sizes)
        super().__init__("events", sum(sizes), readers)

    def times(self, column: str) -> np.ndarray:
        found = []
        for _, events, kept, offset, end in self.parts:
            times = events.times(column)
            if column == "stop_time":
                start = events["start_time"]
                instant = np.isnan(times) | (times == start)
                times = np.minimum(np.where(instant, start + self.tr, times), end)
            found.append(np.where(times <= end, times + offset, np.nan)[kept])
        return np.concatenate(found)

    def _joined(self, column: str) -> np.ndarray:
        """Text in all runs if it is in any, and blank in those that lack the column."""
        text = any(
            part.events[column].dtype == object for part in self.parts if column in part.events
        )
        found = []
        for _, events, kept, _, _ in self.parts:
            if name := find(column, events.readers):
                found.append((events.sheet.cells[name].to_numpy() if text else events[name])[kept])
            else:
                found.append(np.full(kept.sum(), "" if text else np.nan, object if text else float))
        return np.concatenate(found)


def run_events(
    runs: Sequence[Image], offsets: Sequence[float], tr: float, timeline: Timeline, notes: list[str]
) -> dict[str, Table]:
    """``timeline`` is that of a single run. No table if no run has events."""
    paths = [next(iter(companions(run, "events.tsv")), None) for run in runs]
    parts, instants = [], 0
    for place, (run, path) in enumerate(zip(runs, paths, strict=True)):
        blank = path is None or (path.is_file() and not path.stat().st_size)
        if blank or (sheet := read_sheet(path, is_start)).cells.empty:
            continue
        if paths.count(path) > 1 and _spans_runs(sheet):
            notes.append(
                f"{sheet.name} was not read, as it holds several runs. Give it with --windows, and "
                'number the runs from 0 in a column "segment".'
            )
            continue
        events, end = Events(sheet, timeline), run.volumes * tr
        start, stop = events["start_time"], events["stop_time"]
        if (outside := (start >= end) | (start < EARLIEST)).any():
            notes.append(
                f"Events of {sheet.name} left out for starting past the end of the run ({end:g} s) "
                f"or long before it: {outside.sum():,} of {len(start):,}."
            )
        if (cut := ~outside & (stop > end + 1e-6)).any():
            notes.append(f"Events of {sheet.name} cut at the end of the run: {cut.sum():,}.")
        instants += (~outside & np.isfinite(start) & (np.isnan(stop) | (stop == start))).sum()
        parts.append(_Part(place, events, ~outside, offsets[place], end))
    if instants:
        notes.append(f"Events without a duration, taken to last for one volume: {instants:,}.")
    if 0 < len(parts) < len(runs):
        have = {part.run for part in parts}
        bare = (run.name for place, run in enumerate(runs) if place not in have)
        notes.append(f"Runs without events: {', '.join(bare)}.")
    return {"events": RunEvents(parts, tr)} if parts else {}


def _spans_runs(sheet: Sheet) -> bool:
    column = find_column(sheet, ["run", "segment"])
    return column is not None and sheet.cells[column].nunique() > 1
