"""What a recording holds, and the analyses that would suit it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.scales import MOST_LEVELS
from ntm_nwb.recording.tables import Table, typed
from ntm_nwb.workflows.request import make_request
from ntm_nwb.workflows.topics import FEWEST_WINDOWS, TopicOptions

ENOUGH_WINDOWS = 150
MOST_EVENTS = 100_000
Command = tuple[str, dict[str, Any]]  # a verb, and its options
SAMPLED_UNITS = 8
FINE_ENOUGH = 0.002  # seconds between possible spike times, for a synapse to show
ENOUGH_SPIKES = 50  # in each of two units, for a correlogram
MOST_FOLDS = 12
MOST_LABELS = 3
# For each kind of signal: its words, and the option that chooses a series.
SIGNAL_WORDS = {"channel": ("lfp", "lfp"), "roi": ("calcium", "rois")}
POSITIONS = [("x", "y"), ("x_position", "y_position"), ("x_pos", "y_pos")]
# The cut-offs that the Allen Institute applies by default. Its ``quality`` column ignores them.
ALLEN_FILTER = {"isi_violations": "<0.5", "amplitude_cutoff": "<0.1", "presence_ratio": ">0.9"}
_BOOKKEEPING = ("id", "stimulus_index", "stimulus_block", "stimulus_name", "tags")
_BOOKKEEPING_OF_RUNS = ("onset", "duration", "run")


def levels(table: Table, column: str) -> pd.Series:
    """How often each value of a column occurs."""
    return pd.Series(typed(table[column])).value_counts()


def quality_filter(recording: Recording) -> list[str]:
    """Conditions that keep the well-sorted units, if the source says which they are."""
    table, conditions = recording.unit_table, []
    if "quality" in table and 0 < levels(table, "quality").get("good", 0) < table.rows:
        conditions.append("quality=good")
    if "phy_annotations" in table and typed(table["phy_annotations"]).dtype != object:
        conditions.append("phy_annotations>1")  # 1 is multi-unit activity
    if "ibl_quality_score" in table:
        conditions.append("ibl_quality_score=1")
    if all(column in table for column in ALLEN_FILTER):
        conditions += [column + rule for column, rule in ALLEN_FILTER.items()]
    with suppress(NtmError):
        if 2 <= len(recording.select(conditions).rows) < table.rows:
            return conditions
    return []


def is_remote(recording: Recording) -> bool:
    return "address" in recording.source


def suggestions(recording: Recording, most: int = 6) -> list[Command]:
    """Commands that suit a source. Their windows and labels have been tried."""
    where = quality_filter(recording)
    chosen = recording.select(where)
    if is_remote(recording):  # a few units tell when the recording ran
        some = chosen.rows[:: max(SAMPLED_UNITS, len(chosen.rows) // SAMPLED_UNITS)]
        chosen = replace(chosen, spikes=chosen.spikes.only(some))
    topics, found = _topics(recording, chosen, where, most), []
    if _could_show_synapses(chosen):
        found.append(("connectivity", {"where": where} if where else {}))
    elif not recording.unit_table.rows:
        calcium = [options for options in topics if options["words"] == ["calcium"]]
        found += [("connectivity", _only(options, "rois")) for options in calcium[:1]]
    if topics:
        found.append(("reduce", _reduction(topics)))
    found += [("reduce", options) for options in _of_images(recording)[:most]]
    return [*(("topics", options) for options in topics), *found]


def _could_show_synapses(recording: Recording) -> bool:
    if len(recording.rows) < 2 or recording.resolution > FINE_ENOUGH:
        return False
    if is_remote(recording):  # counting would fetch every spike
        return True
    return np.sort(np.take(recording.survey.spikes, recording.rows))[-2] >= ENOUGH_SPIKES


def _reduction(topics: list[dict[str, Any]]) -> dict[str, Any]:
    """The best windows for topics, which are of units if there are any, with all their labels."""
    cuts = [
        _only(options, "windows", "bin", "length", "where", "lfp", "rois") for options in topics
    ]
    alike = (options for options, cut in zip(topics, cuts, strict=True) if cut == cuts[0])
    labels = list(dict.fromkeys(name for options in alike for name in options.get("label", ())))
    return cuts[0] | ({"label": labels[:MOST_LABELS]} if labels else {})


def _only(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}


def _of_images(recording: Recording) -> list[dict[str, Any]]:
    """Sources for each imaging series; for runs, also with what their events say."""
    plain: dict[str, Any] = {"method": "tlsa"}
    if imaging := recording.source.get("imaging"):
        alone = list(recording.signals) == imaging and len(imaging) == 1
        named = alone or set(imaging) & set(recording.chosen)
        return [plain] if named else [plain | {"images": name} for name in imaging]
    if not (runs := len(recording.source.get("runs", ()))):
        return []
    with suppress(NtmError):
        if labels := _labels(recording.table("events"), _BOOKKEEPING_OF_RUNS, repeats=3):
            folds = {"folds": min(runs, MOST_FOLDS)} if runs > 1 else {}
            return [plain | {"label": labels} | folds, plain]
    return [plain]


def _topics(
    recording: Recording, chosen: Recording, where: list[str], most: int
) -> list[dict[str, Any]]:
    found = []
    if len(chosen.rows) >= 2:
        found = _accepted(chosen, {}, most)
        found = [options | ({"where": where} if where else {}) for options in found]
    for kind, (words, option) in SIGNAL_WORDS.items():
        names = [name for name, one in recording.signals.items() if one.kind == kind]
        named = [name for name in names if name in recording.chosen]
        # Neuropil is the background around cells, and its topics would pass for theirs.
        usable = [name for name in names if "neuropil" not in name.lower()]
        for series in [named] if named else [[name] for name in usable[:most]]:
            given = {"words": [words]} | ({option: series} if len(names) > 1 and not named else {})
            found += _accepted(replace(chosen, chosen=tuple(series)), given, 1)
    return found


def _accepted(recording: Recording, given: dict[str, Any], most: int) -> list[dict[str, Any]]:
    """The best options that pass, and without labels if there is room."""

    def passes(options: dict[str, Any]) -> bool:
        with suppress(NtmError):
            return bool(make_request(recording, TopicOptions.parse(options), FEWEST_WINDOWS))
        return False

    candidates = (given | options for options in _candidates(recording))
    labelled = islice(filter(passes, candidates), max(most - 1, 1))
    return list(islice(chain(labelled, filter(passes, [given])), most))


def _candidates(recording: Recording) -> Iterator[dict[str, Any]]:
    cuts = {}
    # Tables come before the series that can stand in for one, and long ones first.
    tables = recording.tables
    for name in sorted(tables, key=lambda name: (name in recording.series, -tables[name].rows)):
        with suppress(NtmError):
            if cut := _cut(recording, name):
                cuts[name] = cut
                if labels := _labels(tables[name]):
                    yield cut | {"label": labels}
    plain = [
        name
        for name, series in recording.series.items()
        if series.shape[1:] <= (2,) and 1000 <= series.shape[0] <= 10_000_000 and "," not in name
    ]
    trials = cuts["trials"] | {"bin": 0.1} if "trials" in cuts else {}
    for first in range(0, len(plain), 3):
        yield trials | {"label": plain[first : first + 3]}


def _cut(recording: Recording, name: str) -> dict[str, Any]:
    """The options that make windows of a table; none if its rows are samples, not events."""
    table = recording.tables[name]
    if not table.rows or (name in recording.series and table.rows > MOST_EVENTS):
        return {}
    cut = {"windows": name} | ({} if table.rows >= ENOUGH_WINDOWS else {"bin": 0.1})
    if "stop_time" in table and pd.notna(typed(table["stop_time"])).any():
        return cut
    gaps = np.diff(np.unique(typed(table["start_time"])))
    if len(gaps) < 2 or not (usual := np.nanmedian(gaps)) >= 0.1:
        return {}
    return cut | {"length": float(f"{min(usual, 0.5):.1g}")}


def _labels(
    table: Table, bookkeeping: tuple[str, ...] = _BOOKKEEPING, repeats: int = 5
) -> list[str]:
    """Up to three columns that look like conditions."""
    varied = []
    for column in table.readers:
        if column not in bookkeeping and not column.endswith("_time") and "," not in column:
            counts = levels(table, column)
            if 2 <= len(counts) <= MOST_LEVELS and np.median(counts) >= repeats:
                varied.append(column)
    for pair in POSITIONS:
        if set(pair) <= set(varied):
            return [",".join(pair)]
    return varied[:3]
