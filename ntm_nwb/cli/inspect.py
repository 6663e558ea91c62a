import shlex
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from ntm_nwb import report, sources, store
from ntm_nwb.cli.flags import flags, given, with_flags
from ntm_nwb.cli.terminal import say, show_table
from ntm_nwb.errors import listing
from ntm_nwb.recording.recording import Recording
from ntm_nwb.sources.opening import Opening
from ntm_nwb.workflows.overview import levels, suggestions


@with_flags(flags(Opening))
@click.command("inspect")
@click.argument("source")
def command(source: str, **values: Any) -> None:
    """Show what a source holds, and the commands that would suit it."""
    if store.holds_only_results(source):
        for name, result in store.load(source).items():
            say(f'Result "{name}"', "bold")
            say("\n".join(report.findings(result) or [listing(result.data_vars)]) + "\n")
        say(f"To look at it: {shlex.join(['ntm', 'report', source])}")
        return
    options = given(values)
    recording = sources.open(source, **options)
    _units(recording)
    _tables(recording)
    found = suggestions(recording)
    say("\nCommands to try" if found else "\nThere is too little here for topics.", "bold")
    for place, suggestion in enumerate(found):
        # Each gets a name of its own, so that all can go into one file.
        named = suggestion | ({"name": f"topics{place + 1}"} if place else {})
        path = str(Path(source).absolute()) if source.startswith("-") else source
        say("  " + shlex.join(["ntm", "topics", path, *_arguments(options | named)]))


def _units(recording: Recording) -> None:
    table, used = recording.unit_table, recording.source.get("columns", {})
    say(f"{recording.name}: {table.rows:,} units", "bold")
    for role in ("region", "probe", "quality", "depth"):
        if role not in used:
            say(f"  {role}: unknown (--column {role}=COLUMN says where it is)")
            continue
        counts = levels(table, role)
        if counts.index.dtype.kind == "f" and len(counts) > 8:
            shown = f"{counts.index.min():g} to {counts.index.max():g}"
        else:
            shown = listing(f"{value} ({count:,})" for value, count in counts.items())
        say(f"  {role}, from {used[role]}: {shown}")
    say(f"  columns for --where: {listing(table.readers, 60)}")
    spans = recording.observed
    say(
        f"  {sum(recording.survey.spikes):,} spikes in {np.diff(spans).sum():,.1f} s of observed "
        f"time, from {spans[0, 0]:,.1f} to {spans[-1, 1]:,.1f} s"
        + (f", in {len(spans):,} stretches" if len(spans) > 1 else "")
    )
    for note in recording.survey.notes:
        say(f"  Note: {note}", "dim")


def _tables(recording: Recording) -> None:
    plain = ("id", "start_time", "stop_time")
    tables = [
        (name, f"{table.rows:,}", listing(key for key in table.readers if key not in plain))
        for name, table in recording.tables.items()
    ]
    series = [
        (name, " × ".join(f"{size:,}" for size in one.shape), one.unit)
        for name, one in recording.series.items()
    ]
    for rows, columns in (
        (tables, ["table for --windows", "rows", "columns for --label"]),
        (series, ["time series for --label", "samples", "unit"]),
    ):
        if rows:
            say()
            show_table(pd.DataFrame(rows, columns=columns))


def _arguments(options: dict[str, Any]) -> list[str]:
    return [
        part
        for name, values in options.items()
        for value in (values if isinstance(values, list | tuple) else [values])
        for part in (f"--{name.replace('_', '-')}", str(value))
    ]
