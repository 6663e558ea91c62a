import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from rich.filesize import decimal

from ntm_nwb import report, sources, store
from ntm_nwb.cli.export import MAPS, contents
from ntm_nwb.cli.flags import flags, given, with_flags
from ntm_nwb.cli.terminal import say, show_table
from ntm_nwb.errors import NtmError, command_line, listing
from ntm_nwb.pipeline.inputs import find_inputs, is_recording
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.signals import Signals
from ntm_nwb.report.wording import counted
from ntm_nwb.sources import dandi
from ntm_nwb.sources.http import public
from ntm_nwb.sources.nifti_files import times
from ntm_nwb.sources.nwb_places import is_address
from ntm_nwb.sources.opening import Opening
from ntm_nwb.store import layout
from ntm_nwb.workflows.overview import is_remote, levels, suggestions

ROLES = ("region", "probe", "quality", "depth")
RESULT_NAMES = {"reduce": "latents"}  # the other verbs name their results after themselves


@with_flags(flags(Opening))
@click.command("inspect")
@click.argument("source", nargs=-1, required=True)
def command(source: tuple[str, ...], **values: Any) -> None:
    """Show what a source holds, and the commands that would suit it.

    \b
    ntm inspect session.nwb
    ntm inspect sub-01_*_bold.nii.gz
    ntm inspect sessions/
    ntm inspect DANDI:000409
    """
    if len(source) == 1 and (_results(source[0]) or _dandiset(source[0]) or _folder(source[0])):
        return
    options = given(values)
    recording = sources.open(list(source) if len(source) > 1 else source[0], **options)
    if "runs" in recording.source:
        _runs(recording)
    else:
        say(f"{recording.name}: {_size(recording)}", "bold")
    if recording.unit_table.rows:
        _units(recording)
    for note in recording.notes:
        say(f"  Note: {note}", "dim")
    _tables(recording)
    if len(source) == 1 and (stored := _stored(source[0])):
        say(f"\nResults in this file: {listing(stored)}", "bold")
        say("  " + command_line("ntm", "report", _shown(source[0])))
    found = suggestions(recording)
    if found and not recording.tables:
        say("\nNo table of trials. For an analysis by trials, add --windows FILE.csv.")
    say("\nCommands to try" if found else "\nThere is too little here to analyse.", "bold")
    shown = [_shown(one) for one in source]
    before: Counter[str] = Counter()
    for verb, suggestion in found:
        before[verb] += 1
        # Each gets a name of its own, so that all can go into one file.
        name = f"{RESULT_NAMES.get(verb, verb)}{before[verb]}"
        named = suggestion | ({"name": name} if before[verb] > 1 else {})
        say("  " + _command(verb, shown, *_arguments(options | named)))
    if found and any(
        is_address(one) and public(one) == own != one
        for one, own in zip(source, shown, strict=True)
    ):
        say("Any password or query of the address is not shown; add it again.", "dim")


def _shown(source: str) -> str:
    """The source as an argument, without the secrets of an address."""
    if not is_address(source):
        return str(Path(source).absolute()) if source.startswith("-") else source
    location = dandi.locate(source)
    return str(location) if location and not location.asset else public(source)


def _command(verb: str, paths: list[str], *options: str) -> str:
    """Runs become a pattern, if the shell would make the same list of it."""
    typed, pattern = command_line(*paths), Path(re.sub(r"(?<=_run-)\d+", "*", paths[0]))
    if len(paths) > 2 and command_line(paths[0]) == paths[0]:  # in quotes, * is no pattern
        matched = sorted(pattern.parent.glob(pattern.name))
        typed = str(pattern) if matched == list(map(Path, paths)) else typed
    return f"ntm {verb} {typed} {command_line(*options)}".rstrip()


def _size(recording: Recording) -> str:
    if recording.unit_table.rows or not recording.signals:
        return counted(recording.unit_table.rows, "unit")
    return f"{len(recording.signals):,} series of signals, and no spikes"


def _folder(source: str) -> bool:
    """List the recordings in a folder, if it is not itself one."""
    folder = Path(source).expanduser()
    if is_address(source) or not folder.is_dir() or is_recording(folder):
        return False
    try:
        inputs = find_inputs([folder])
    except NtmError:  # saved LFP, or else opening it will say what is wrong
        return False
    say(f"{source}: {counted(len(inputs), 'recording')}", "bold")
    for one in inputs:
        paths = [one.source] if isinstance(one.source, str) else one.source
        typed = (str(folder / Path(path).relative_to(folder.absolute())) for path in paths)
        say("  " + _command("inspect", list(map(_shown, typed))))
    if len(inputs) > 1:
        say("\nTo analyse them all", "bold")
        say("  " + command_line("ntm", "run", "PIPELINE.toml", _shown(source), "-o", "results"))
    return True


def _results(source: str) -> bool:
    """Sum up a result file, if this is one."""
    if is_address(source) or not store.holds_only_results(source):
        return False
    exports = []
    for name, result in store.load(source).items():
        if kinds := contents(result):
            file = f"{name}.nii.gz" if MAPS in kinds and "grid" in result.attrs else f"{name}.csv"
            exports.append(command_line("ntm", "export", source, "--result", name, "-o", file))
        say(f'Result "{name}"', "bold")
        say("\n".join(report.findings(result) or [listing(result.data_vars)]) + "\n")
    say(f"To look at it: {command_line('ntm', 'report', source)}")
    for export in exports:
        say(f"For other tools: {export}")
    return True


def _stored(source: str) -> list[str]:
    """The names of the results that ``--into`` has written."""
    if not is_address(source):
        with suppress(NtmError), layout.opened(Path(source).expanduser(), "") as file:
            return list(layout.results(file))
    return []


def _dandiset(source: str) -> bool:
    """List the files of a dandiset or of a folder in one, if this is one."""
    location = dandi.locate(source)
    if location is None or (location := location.pinned()).file():
        return False
    assets = location.contents()
    say(f"{location}: {len(assets):,} files, {decimal(sum(one.size for one in assets))}", "bold")
    say("\n".join(f"  {decimal(one.size):>10}  {one.path}" for one in assets))
    if example := location.example(assets):
        say("\nCommand to try", "bold")
        say("  " + command_line("ntm", "inspect", example))
    return True


def _runs(recording: Recording) -> None:
    source, (signal,) = recording.source, recording.signals.values()
    grid, tr = signal.grid or {}, source["repetition_time"]
    say(f"{recording.name}: {signal.table.rows:,} voxels, {signal.samples:,} volumes", "bold")
    sizes = np.linalg.norm(np.array(grid["affine"])[:3, :3], axis=0)
    say(f"  grid: {times(grid['shape'])} voxels of {times(sizes)} mm; mask: {source['mask']}")
    say(f"  runs: {len(source['runs'])}; repetition time: {tr:g} s; delay: {signal.delay:g} s")
    orders = dict.fromkeys("off" if one is None else f"order {one}" for one in source["detrend"])
    say(f"  detrending: {listing(orders)}")
    say(f"  columns for --where: {listing(signal.table.readers)}")


def _units(recording: Recording) -> None:
    table, used = recording.unit_table, recording.source.get("columns", {})
    for role in (role for role in ROLES if role in used):
        counts = levels(table, role)
        if counts.index.dtype.kind == "f" and len(counts) > 8:
            shown = f"{counts.index.min():g} to {counts.index.max():g}"
        else:
            shown = listing(f"{value} ({count:,})" for value, count in counts.items())
        say(f"  {role}, from {used[role]}: {shown}")
    if unknown := [role for role in ROLES if role not in used]:
        say(f"  unknown: {listing(unknown)} (if a column holds one: --column {unknown[0]}=COLUMN)")
    say(f"  columns for --where: {listing(table.readers, 60)}")
    if is_remote(recording):
        say("  spikes: not counted, which would fetch them all")
        return
    spans = recording.observed
    say(
        f"  {sum(recording.survey.spikes):,} spikes in {np.diff(spans).sum():,.1f} s of observed "
        f"time, from {spans[0, 0]:,.1f} to {spans[-1, 1]:,.1f} s"
        + (f", in {len(spans):,} stretches" if len(spans) > 1 else "")
    )
    if recording.survey.grid:
        say(f"  spike times lie on a grid of {recording.survey.grid * 1000:g} ms")
    for note in recording.survey.notes:
        say(f"  Note: {note}", "dim")


def _tables(recording: Recording) -> None:
    plain = ("id", "start_time", "stop_time")
    tables = [
        (name, f"{table.rows:,}", listing(key for key in table.readers if key not in plain))
        for name, table in recording.tables.items()
        if name not in recording.series
    ]
    imaging = recording.source.get("imaging", [])
    images = [
        (name, f"{one.shape[0]:,}", times(one.shape[1:]))
        for name, one in recording.series.items()
        if name.rpartition("/")[2] in imaging or name in imaging
    ]
    series = [
        (
            name,
            " × ".join(f"{size:,}" for size in one.shape),
            one.unit,
            "yes" * (name in recording.tables),
        )
        for name, one in recording.series.items()
        if name not in (row[0] for row in images)
    ]
    lfp, rois = (
        [_signal(name, one) for name, one in recording.signals.items() if one.kind == kind]
        for kind in ("channel", "roi")
    )
    for rows, columns in (
        (tables, ["table for --windows", "rows", "columns for --label"]),
        (series, ["time series for --label", "samples", "unit", "also for --windows"]),
        (lfp, ["LFP for --lfp", "channels", "samples", "rate", "regions"]),
        (rois, ["ROI traces for --rois", "ROIs", "samples", "rate", "regions"]),
        (images, ["imaging for --images", "frames", "pixels"]),
    ):
        if rows:
            say()
            show_table(pd.DataFrame(rows, columns=columns))


def _signal(name: str, signals: Signals) -> tuple[str, ...]:
    table, steps = signals.table, np.diff(signals.times(0, min(signals.samples, 100)))
    rate = f"{1 / np.median(steps[steps > 0]):,.5g} Hz" if (steps > 0).any() else "unknown"
    regions = listing(levels(table, "region").index, 8) if "region" in table else "unknown"
    return name, f"{table.rows:,}", f"{signals.samples:,}", rate, regions


def _arguments(options: dict[str, Any]) -> list[str]:
    arguments = []
    for name, values in options.items():
        for value in values if isinstance(values, list | tuple) else [values]:
            arguments += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return arguments
