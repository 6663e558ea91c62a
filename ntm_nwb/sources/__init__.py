"""Every kind of source, opened as a Recording."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import Any

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.recording.recording import Recording
from ntm_nwb.sources.additions import with_files, with_lfp
from ntm_nwb.sources.arrays import from_counts, is_array
from ntm_nwb.sources.events import Outside
from ntm_nwb.sources.nifti import open_nifti
from ntm_nwb.sources.nifti_files import is_nifti
from ntm_nwb.sources.noise import with_noise, without_noise
from ntm_nwb.sources.nwb import open_nwb
from ntm_nwb.sources.opening import Opening
from ntm_nwb.sources.parts import names_of, read_part
from ntm_nwb.sources.probes import join_probes
from ntm_nwb.sources.sorting import Sorting
from ntm_nwb.sources.sync import read_clocks
from ntm_nwb.sources.traces import Traces

NWB_ONLY = ("units_table", "spike_unit", "lfp", "rois", "images")
NIFTI_ONLY = ("mask", "tr", "detrend")


def open(source: Any, **options: Any) -> Recording:
    """Open a source, or a list of runs, or of probes and LFP.

    A source is a path, an address, an ``NWBFile``, a SpikeInterface object, a nibabel image or an
    array of counts. The options are those of ``ntm inspect --help`` as keywords, and an array also
    takes ``step`` and ``labels``. A Recording without options is returned as it is.
    """
    if is_array(source):
        source = from_counts(source, options.pop("step", None), options.pop("labels", None))
    opening = Opening.parse(options)
    if isinstance(source, Recording) and source.outside and not options:
        return source
    given = list(source) if isinstance(source, list | tuple) else [source]
    if any(map(is_nifti, given)):
        _refuse(opening, NWB_ONLY, "applies only to NWB.\nLeave it out.")
        recording = open_nifti(given, opening)
        return with_files(recording, opening, read_clocks(opening.sync, [recording.name], []))
    _refuse(opening, NIFTI_ONLY, "applies only to NIfTI files, as they are opened.\nLeave it out.")
    sortings, lfp, others, opening = _sort_out(given, opening)
    if not given or len(others) > 1 or (others and sortings):
        raise NtmError(
            "several sources are the probes of one recording, and an NWB file or a Recording is "
            "analysed on its own.\nGive one such source, or sorted folders, one for each probe. "
            "For many recordings, use ntm run."
            if given
            else "no source is given.\nGive an NWB file, or a sorted folder for each probe."
        )
    if not others:
        _refuse(opening, NWB_ONLY, "applies only to NWB.\nLeave it out.")
        clocks = read_clocks(opening.sync, list(sortings), list(lfp))
        recording = join_probes(sortings, lfp, clocks, opening.column)
    else:
        recording = _open_whole(others[0], opening)
        clocks = read_clocks(opening.sync, [recording.name], list(lfp))
        if isinstance(recording.outside, Outside) and not opening.sync:
            clocks = recording.outside.timeline.clocks
    recording = with_files(with_lfp(recording, lfp, clocks), opening, clocks)
    if opening.keep_noise:
        return with_noise(recording)
    opened = bool(others) and isinstance(others[0], Recording)
    return recording if opened and "keep_noise" not in options else without_noise(recording)


def _sort_out(
    given: list[Any], opening: Opening
) -> tuple[dict[str, Sorting], dict[str, Traces], list[Any], Opening]:
    """Sortings and LFP by name, all other sources, and the options without that LFP."""
    sortings, lfp, others, series = [], [], [], []
    for source in given:
        if (part := read_part(source)) is None:
            others.append(source)
        elif isinstance(part, Sorting):
            sortings.append((source, part))
        else:
            lfp.append((source, part))
    for source in opening.lfp:
        if isinstance(part := read_part(source), Traces):
            lfp.append((source, part))
        elif isinstance(source, str):
            series.append(source)
        else:
            raise NtmError(
                f"cannot take LFP from this {type(source).__name__}.\nGive a SpikeInterface "
                "recording, the folder that it was saved to, or the name of a series in NWB."
            )
    probes = names_of([source for source, _ in sortings], "sorting", "probe")
    signals = names_of([source for source, _ in lfp], "lfp", "lfp")
    signals = [f"{name}_lfp" if name in probes else name for name in signals]
    return (
        {name: part for name, (_, part) in zip(probes, sortings, strict=True)},
        {name: part for name, (_, part) in zip(signals, lfp, strict=True)},
        others,
        opening.model_copy(update={"lfp": tuple(series)}),
    )


def _open_whole(source: Any, opening: Opening) -> Recording:
    if isinstance(source, str | PathLike) or _is_nwb_file(source):
        return open_nwb(source, opening)
    if not isinstance(source, Recording):
        raise NtmError(
            f"cannot open a {type(source).__name__}.\nGive a path, an address, an NWBFile, a "
            "SpikeInterface object, a Recording, or an array of counts (window, unit)."
        )
    late = ["units_table", "spike_unit", "column", "sort_spikes", "images"]
    late += ["sync"] * bool({"sync", "series_files", "lfp_recordings"} & source.source.keys())
    _refuse(opening, late, "comes too late for a source that is open.\nGive it to ntm.open.")
    for names, kind in ((opening.lfp, "channel"), (opening.rois, "roi")):
        known = [name for name, signal in source.signals.items() if signal.kind == kind]
        if unknown := [name for name in names if name not in known]:
            raise NtmError(f'no signal "{unknown[0]}" in {source.name}.\nIt has: {listing(known)}.')
        if names:
            kept = [name for name in source.chosen if name not in known]
            source = replace(source, chosen=(*kept, *names))
    return source


def _is_nwb_file(source: Any) -> bool:
    return any(base.__name__ == "NWBFile" for base in type(source).__mro__)


def _refuse(opening: Opening, names: Iterable[str], why: str) -> None:
    for name in names:
        value = getattr(opening, name)
        if value is not None and (name in NIFTI_ONLY or value):
            if name == "lfp":
                why = f"{value[0]} is no folder of a SpikeInterface recording.\nCheck the path."
            raise NtmError(f"--{name.replace('_', '-')} {why}")
