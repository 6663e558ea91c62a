"""``--windows events.csv``: an interval table from a file or a DataFrame."""

from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.recording.tables import Table, find
from ntm_nwb.sources.headings import Heading, find_column, seconds, words
from ntm_nwb.sources.sheets import WORKBOOKS, Sheet, read_sheet
from ntm_nwb.sources.timeline import Timeline

STARTS = ("start", "onset", "begin", "trialstart", "time", "times", "timestamp", "timestamps", "t")
STOPS = ("stop", "end", "offset", "trialstop", "trialend")
DURATIONS = ("duration", "dur")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)


class Events(Table):
    """Columns are as typed, except ``start_time`` and ``stop_time``, which are ``times``."""

    def __init__(self, sheet: Sheet, timeline: Timeline) -> None:
        if sheet.cells.empty:
            raise NtmError(f"{sheet.name} has a header and no rows.\nAdd a row for each event.")
        self.sheet, self.timeline = sheet, timeline
        self.start, self.stop = find_column(sheet, STARTS), find_column(sheet, STOPS)
        self.duration = find_column(sheet, DURATIONS)
        if self.duration and self.stop and words(self.stop) == ("offset",):
            self.stop = None  # next to a duration, it may as well be a stimulus' place
        timed = {"start_time": self._start_times, "stop_time": self._stop_times}
        labels = {
            header: partial(sheet.values, header)
            for header in sheet.headers
            if not find(header, timed)
        }
        super().__init__(sheet.name, len(sheet.cells), {**timed, **labels})

    def times(self, column: str) -> np.ndarray:
        """A column in seconds on the recording's clock: its unit, --sync and segment applied."""
        if find(column, ["start_time", "stop_time"]):
            return self[column]
        headers = self.sheet.headers
        header = find(column, headers) or find_column(self.sheet, [Heading.of(column).stem])
        if header is None:
            raise NtmError(
                f'no column "{column}" in {self.name}.\n'
                f"It has: {listing(headers, 60)}.{suggestion(column, headers)}"
            )
        return self._placed(header)

    @property
    def _unit(self) -> str:
        """That of the start, which holds for the time columns that name none."""
        return Heading.of(self.start or "").unit

    def _placed(self, header: str) -> np.ndarray:
        if not self._unit:
            self.timeline.check_unit(self.sheet, header)
        return self.timeline.place(self.sheet, seconds(self.sheet, header, self._unit))

    def _start_times(self) -> np.ndarray:
        if self.start is None:
            raise NtmError(
                f"{self.name} has no column of start times; it has: "
                f'{listing(self.sheet.headers)}.\nName one "start", "onset" or "time", or choose '
                "it with --align COLUMN."
            )
        return self._placed(self.start)

    def _stop_times(self) -> np.ndarray:
        if self.stop:
            return self._placed(self.stop)
        if not (self.start and self.duration):
            return np.full(self.rows, np.nan)  # --length gives such events their end
        start = seconds(self.sheet, self.start)
        length = seconds(self.sheet, self.duration, self._unit)
        self._check_durations(start, length)
        return self.timeline.place(self.sheet, start + length)

    def _check_durations(self, start: np.ndarray, length: np.ndarray) -> None:
        steps, known = np.diff(np.unique(start[np.isfinite(start)])), length[np.isfinite(length)]
        if Heading.of(self.duration or "").unit or len(steps) < 3 or not len(known):
            return
        if np.median(known) > max(20 * np.median(steps), 10):
            raise NtmError(
                f"the events of {self.name} last about {np.median(known):,.0f} s and come every "
                f"{np.median(steps):.3g} s, so their durations look like milliseconds.\nName the "
                f'unit in the header: "{self.duration} (ms)" or "{self.duration} (s)".'
            )


@dataclass(eq=False)
class Outside:
    """``Recording.outside``. Asked twice for the same file or frame, it gives the same table."""

    timeline: Timeline
    files: dict[tuple[Path, int, int], Events] = field(default_factory=dict)
    frames: list[tuple[pd.DataFrame, Events]] = field(default_factory=list)

    def __call__(self, given: Any) -> Table | None:
        if isinstance(given, pd.DataFrame):
            if not any(given.equals(frame) for frame, _ in self.frames):
                self.frames.append((given.copy(), self._read(given.copy())))
            return next(table for frame, table in self.frames if given.equals(frame))
        if not isinstance(given, str | PathLike):
            return self._read(given)
        path = Path(given)
        if not path.is_file():
            if isinstance(given, str) and path.suffix.lower() not in SUFFIXES:
                return None  # a table's name, mistyped
            return self._read(path)
        key = (path.resolve(), path.stat().st_mtime_ns, path.stat().st_size)
        if key not in self.files:
            self.files[key] = self._read(path)
        return self.files[key]

    def _read(self, given: Any) -> Events:
        return Events(read_sheet(given, is_start, "events"), self.timeline)


def is_start(cell: str) -> bool:
    return Heading.of(cell).stem in STARTS
