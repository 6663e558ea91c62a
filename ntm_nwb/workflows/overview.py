"""What a recording holds, and the analyses that would suit it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.scales import MOST_LEVELS
from ntm_nwb.recording.tables import Table, typed
from ntm_nwb.workflows.request import Labelling, make_request
from ntm_nwb.workflows.topics import FEWEST_WINDOWS

ENOUGH_WINDOWS = 150
POSITIONS = [("x", "y"), ("x_position", "y_position"), ("x_pos", "y_pos")]
# The cut-offs that the Allen Institute applies by default. Its ``quality`` column ignores them.
ALLEN_FILTER = {"isi_violations": "<0.5", "amplitude_cutoff": "<0.1", "presence_ratio": ">0.9"}
_BOOKKEEPING = ("id", "stimulus_index", "stimulus_block", "stimulus_name", "tags")


def levels(table: Table, column: str) -> pd.Series:
    """How often each value of a column occurs."""
    return pd.Series(typed(table[column])).value_counts()


def quality_filter(recording: Recording) -> list[str]:
    """Conditions that keep the well-sorted units, if the source says which they are."""
    table, conditions = recording.unit_table, []
    if "quality" in table and 0 < levels(table, "quality").get("good", 0) < table.rows:
        conditions.append("quality=good")
    if all(column in table for column in ALLEN_FILTER):
        conditions += [column + rule for column, rule in ALLEN_FILTER.items()]
    with suppress(NtmError):
        if 2 <= len(recording.select(conditions).rows) < table.rows:
            return conditions
    return []


def suggestions(recording: Recording, most: int = 6) -> list[dict[str, Any]]:
    """Options for ``topics``. Each set has passed the checks that a run begins with."""
    where = quality_filter(recording)
    chosen = recording.select(where)

    def accepted(options: dict[str, Any]) -> bool:
        with suppress(NtmError):
            return bool(make_request(chosen, Labelling.parse(options), FEWEST_WINDOWS))
        return False

    if len(chosen.rows) < 2:
        return []
    found = [*islice(filter(accepted, _candidates(chosen)), most - 1), *filter(accepted, [{}])]
    return [options | ({"where": where} if where else {}) for options in found]


def _candidates(recording: Recording) -> Iterator[dict[str, Any]]:
    cuts = {
        name: {"windows": name} | ({} if table.rows >= ENOUGH_WINDOWS else {"bin": 0.1})
        for name, table in sorted(recording.tables.items(), key=lambda item: -item[1].rows)
    }
    for name, cut in cuts.items():
        if labels := _labels(recording.tables[name]):
            yield cut | {"label": labels}
    plain = [
        name
        for name, series in recording.series.items()
        if series.shape[1:] <= (2,) and 1000 <= series.shape[0] <= 10_000_000 and "," not in name
    ]
    trials = cuts["trials"] | {"bin": 0.1} if "trials" in cuts else {}
    for first in range(0, len(plain), 3):
        yield trials | {"label": plain[first : first + 3]}


def _labels(table: Table) -> list[str]:
    """Up to three columns that look like conditions."""
    varied = []
    for column in table.readers:
        if column not in _BOOKKEEPING and not column.endswith("_time") and "," not in column:
            counts = levels(table, column)
            if 2 <= len(counts) <= MOST_LEVELS and np.median(counts) >= 5:
                varied.append(column)
    for pair in POSITIONS:
        if set(pair) <= set(varied):
            return [",".join(pair)]
    return varied[:3]
