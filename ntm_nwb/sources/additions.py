"""What any source can be given: LFP, events and series from files, clocks and metadata."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.sources.events import Outside
from ntm_nwb.sources.metadata import describe_session
from ntm_nwb.sources.opening import Opening
from ntm_nwb.sources.probes import lay_out, spans_of
from ntm_nwb.sources.sampled import add_series
from ntm_nwb.sources.sync import Clocks
from ntm_nwb.sources.timeline import Timeline
from ntm_nwb.sources.traces import Traces


def with_lfp(recording: Recording, lfp: Mapping[str, Traces], clocks: Clocks) -> Recording:
    signals, notes = dict(recording.signals), list(recording.notes)
    for name, traces in lfp.items():
        spans, offsets = spans_of(traces, clocks, name), recording.segments.offsets
        if len(spans) != len(offsets):
            if any(offsets) or any(lay_out(spans).offsets):
                raise NtmError(
                    f"{name} has {len(spans)} segments and {recording.name} has {len(offsets)}, "
                    "and their clocks restart.\nGive both the same segments, or set their times."
                )
            offsets = (0.0,) * len(spans)
        if name in signals:
            raise NtmError(f'{recording.name} already has a signal "{name}".\nRename the new one.')
        signals[name] = traces.signals(name, clocks.of_source(name), offsets)
        if not traces.scalable:
            notes.append(f"{name} has no gains, so its values are as stored and not microvolts.")
    source = {**recording.source, **({"lfp_recordings": list(lfp)} if lfp else {})}
    chosen = (*recording.chosen, *lfp)
    return replace(recording, signals=signals, chosen=chosen, source=source, notes=tuple(notes))


def with_files(recording: Recording, opening: Opening, clocks: Clocks) -> Recording:
    """Series and metadata, and the means to read events."""
    if opening.sync and any(recording.segments.offsets):
        raise NtmError(
            f"--sync maps one clock onto another, and that of {recording.name} restarts in each "
            "segment.\nSet the segments' times in SpikeInterface, or analyse one segment."
        )
    signals = tuple(recording.signals.values())
    timeline = Timeline(recording.spikes, signals, recording.segments, clocks)
    series, files = add_series(recording.series, opening.series, timeline)
    session, notes = describe_session(recording.session, opening)
    source = dict(recording.source)
    if files:
        source["series_files"] = [*source.get("series_files", []), *files]
    if opening.sync:
        source["sync"], notes = clocks.record, [*clocks.notes, *notes]
    if isinstance(opening.metadata, str | PathLike):
        source["metadata_file"] = Path(opening.metadata).name
    return replace(
        recording,
        series=series,
        session=session,
        source=source,
        notes=(*recording.notes, *notes),
        outside=Outside(timeline),
    )
