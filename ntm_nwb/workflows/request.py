"""What every analysis does first: check its options, open the source, cut windows, read labels."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from importlib.metadata import version
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ntm_nwb import sources
from ntm_nwb.errors import NtmError, listing
from ntm_nwb.plugin.bases import Plugin
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording import intervals
from ntm_nwb.recording.labels import Label, locate, read_label, split
from ntm_nwb.recording.options import Pairs, Several
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import stage
from ntm_nwb.recording.windows import Cut, Windows, beats
from ntm_nwb.sources.arrays import ARRAY_TABLE, from_counts, from_values, is_array
from ntm_nwb.sources.opening import Opening
from ntm_nwb.workflows.memory import Need, Size, check_memory, foreseen, size_of

MANY_SPIKES = 20_000_000  # fewer are read at once, before it is known whether the rest fits


class Reading(Opening, Cut):
    """Options of everything that reads a source."""

    where: Annotated[tuple[str, ...], Several] = ()
    """Select units by a column: COLUMN=A,B or with !=, <, > and patterns like VIS*."""
    scheduler: str | None = None
    """Address of a dask.distributed scheduler. By default, this computer's cores."""

    def memory(self, size: Size) -> float:
        """Bytes at the peak of the analysis, beyond those of the process."""
        return size.reading + 1000 * size.windows + 0.2 * size.values


class Testing(Reading):
    """Options of everything that makes a claim."""

    seed: int = Field(0, ge=0)
    """The same seed gives the same result."""
    fdr: float = Field(0.05, gt=0, lt=1)
    """False discovery rate for every claim."""


class Labelling(Testing):
    """Options of everything that tests activity against labels."""

    label: Annotated[tuple[str, ...], Several] = ()
    """What happened in each window: a table column or a time series. X,Y is one joint label."""
    period: Annotated[dict[str, Annotated[float, Field(ge=0)]], Pairs] = Field({})
    """The period of an angle, as in orientation=180. 0 says that it is no angle."""


@dataclass(frozen=True)
class Request:
    """A recording cut into windows in which something was observed, with their labels."""

    recording: Recording
    windows: Windows
    labels: list[Label]
    options: Reading
    notes: list[str]

    def attrs(self, analysis: str, plugins: Sequence[Plugin], **more: Any) -> dict[str, str]:
        """A result's attributes. JSON text survives any format that a Dataset is saved in."""
        recording, windows = self.recording, self.windows
        # How the source was opened is in its own record, without objects or folders.
        left_out = {
            "scheduler",
            "words",
            "method",
            "windows",
            "truth",
            "vectors",
            *Opening.model_fields,
        }
        options = self.options.model_dump(mode="json", exclude=left_out)
        provenance = {
            "ntm_nwb": version("ntm_nwb"),
            "plugins": [registry().describe(plugin) for plugin in plugins],
            "options": options
            | {"where": list(recording.where), "windows": windows.table and windows.table.name},
            "source": {**recording.source, "units": recording.unit_table.rows},
            "time_scales": {"window": windows.width, "baseline": windows.baseline},
            "notes": list(dict.fromkeys(self.notes)),
            **more,
        }
        return {
            "analysis": analysis,
            "provenance": json.dumps(provenance, ensure_ascii=False),
            "session": json.dumps(dict(recording.session), ensure_ascii=False),
        }


def open_source(source: Any, keywords: dict[str, Any], counts: bool = True) -> Recording:
    """Open a source with those of the ``keywords`` that say how, which are taken away.

    An array must hold spike ``counts``, or else may hold any values.
    """
    if not is_array(source):
        opening = {name: keywords.pop(name) for name in keywords.keys() & Opening.model_fields}
        return sources.open(source, **opening)
    # An array brings its windows and labels along.
    labels = keywords.get("label")
    if isinstance(labels, Mapping):
        keywords["label"] = list(labels)
    elif labels is not None and np.size(labels) >= np.shape(source)[0]:  # values, not names
        labels, keywords["label"] = {"label": labels}, "label"
    else:
        labels = None
    if labels:
        parts = [_columns(name, given, np.shape(source)[:-1]) for name, given in labels.items()]
        keywords["label"] = [",".join(own) for own in parts]
        labels = {name: column for own in parts for name, column in own.items()}
    keywords.setdefault("windows", ARRAY_TABLE)
    return (from_counts if counts else from_values)(source, keywords.pop("step", None), labels)


def _columns(name: str, given: Any, windows: tuple[int, ...]) -> dict[str, Any]:
    """Two or three columns are one joint label, named as those of a time series are."""
    if np.shape(given) not in ((*windows, 2), (*windows, 3)):
        return {name: given}
    columns = np.moveaxis(np.asarray(given), -1, 0)
    return {f"{name}_{axis}": column for axis, column in zip("xyz", columns, strict=False)}


def make_request(recording: Recording, options: Reading, fewest_windows: int = 1) -> Request:
    """Windows, and the share of each during which each value of each label applied."""
    request = cut_request(recording, options, fewest_windows, options.memory)
    periods, specs = getattr(options, "period", {}), dict.fromkeys(getattr(options, "label", ()))
    labels = [read_label(request.recording, request.windows, spec, periods) for spec in specs]
    check_periods(periods, [scale.name for label in labels for scale in label.scales])
    request.notes.extend(dict.fromkeys(note for label in labels for note in label.notes))
    return replace(request, labels=labels)


def cut_request(recording: Recording, options: Reading, fewest_windows: int, need: Need) -> Request:
    """Windows, with no label read yet. Mistakes in names come out before any spike is read."""
    recording = recording.select(options.where)
    specs = list(dict.fromkeys(getattr(options, "label", ())))
    table = recording.table(options.windows) if options.windows is not None else None
    for part in (part for spec in specs for part in split(spec)):
        locate(recording, table, part)
    with stage("Reading"):
        if not options.counted or (table is None and recording.spikes.total > MANY_SPIKES):
            check_memory(foreseen(recording, options), need, options.bin or recording.usual_bin)
        windows = recording.cut(options)
        if options.counted:
            check_memory(size_of(recording, len(windows)), need, windows.width)
            seen = reduce(np.maximum, recording.observed_seconds(windows)) > 0
        else:
            seen = intervals.covered(windows.edges, recording.observed) > 0
    notes = [*recording.notes, *windows.notes]
    if len(recording.rows):
        notes += recording.survey.notes
        if grid := recording.survey.grid:
            notes.append(f"Spike times lie on a grid of {grid * 1000:g} ms.")
            if options.counted:
                _check_grid(grid, windows)
    span = recording.observed[[0, -1], [0, 1]] if len(recording.observed) else np.zeros(2)
    far = seen.mean() < 0.05 and windows.stop.max() - span[0] > 100 * (span[1] - span[0])
    if far or not seen.any():
        raise NtmError(
            f"{'hardly any' if seen.any() else 'no'} window lies in observed time: they run from "
            f"{windows.start[0]:,.1f} to {windows.stop.max():,.1f} s, and the recording from "
            f"{span[0]:,.1f} to {span[1]:,.1f} s.\nCheck --delay and --length, and that both are "
            "in seconds, not milliseconds or samples, and on one clock."
        )
    if not seen.all():
        notes.append(f"Windows left out because nothing was observed in them: {(~seen).sum():,}.")
        windows = windows.take(seen)
    if len(windows) < fewest_windows:
        raise NtmError(
            f"too few windows: {len(windows):,}, and {fewest_windows} are needed.\n"
            f"Cut them finer, as with --bin {windows.width * len(windows) / 500:.1g}, or use a "
            "table with more rows."
        )
    return Request(recording, windows, [], options, notes)


def check_periods(periods: Mapping[str, float], labels: Sequence[str]) -> None:
    for name in periods:
        if name.lower() not in map(str.lower, labels):
            raise NtmError(
                f'--period names "{name}", which is no label.\nLabels: {listing(labels)}.'
            )


def _check_grid(grid: float, windows: Windows) -> None:
    if beats(grid, windows.width):
        raise NtmError(
            f"spike times lie on a grid of {grid * 1000:g} ms, and windows of "
            f"{windows.width * 1000:g} ms would beat against it.\nUse a multiple of the grid, such "
            f"as {max(round(windows.width / grid), 1) * grid:g} s."
        )
