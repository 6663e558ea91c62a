"""``--series position.csv``: a time column, and a label for each other column."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.recording.tables import Series, find
from ntm_nwb.sources.headings import Heading, find_column, seconds
from ntm_nwb.sources.sheets import Sheet, read_sheet
from ntm_nwb.sources.timeline import Timeline

TIMES = ("time", "times", "timestamp", "timestamps", "t", "seconds")
WITH_UNIT = re.compile(r"(.+?)\s*[(\[](.*)[)\]]")  # speed (cm/s)


def add_series(
    known: Mapping[str, Series], files: Sequence[Any], timeline: Timeline
) -> tuple[dict[str, Series], list[str]]:
    """``known`` and the files' series, keyed FILE/COLUMN; and the names of the files."""
    series, names = dict(known), []
    for file in files:
        sheet = read_sheet(file, lambda cell: Heading.of(cell).stem in TIMES, "series")
        time = find_column(sheet, TIMES)
        labels = [header for header in sheet.headers if header != time]
        if time is None or not labels or sheet.cells.empty:
            raise NtmError(
                f"{sheet.name} is no time series; it has {len(sheet.cells):,} rows and the "
                f'columns: {listing(sheet.headers)}.\nIt needs a column "time", a column for each '
                "label, and a row for each sample."
            )
        for header in labels:
            parts = WITH_UNIT.fullmatch(header)
            label, unit = parts.groups() if parts else (header, "")
            key = f"{Path(sheet.name).stem}/{label.replace('/', '_')}"
            if find(key, series):
                raise NtmError(f'two series are named "{key}".\nRename a file or a column.')
            read = partial(_read, sheet, time, header, timeline)
            series[key] = Series((len(sheet.cells),), unit, read)
        names.append(sheet.name)
    return series, names


def _read(sheet: Sheet, time: str, label: str, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    timeline.check_unit(sheet, time)
    times = timeline.place(sheet, seconds(sheet, time))
    begin, end = np.fmin.reduce(times), np.fmax.reduce(times)
    if span := timeline.span_if(lambda first, last: begin > last or end < first):
        first, last = span
        raise NtmError(
            f"{sheet.name} misses the recording: it runs from {begin:,.1f} to {end:,.1f} s, and "
            f"the recording from {first:,.1f} to {last:,.1f} s.\nCheck the unit of its times, or "
            "map its clock with --sync."
        )
    return times, sheet.values(label)
