"""Open an NWB file: find its units, tables, series and signals, and read nothing large."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.recording import intervals
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.survey import Spikes
from ntm_nwb.recording.tables import Series, Table, find
from ntm_nwb.sources import layouts, nwb_clocks, nwb_images, nwb_series, nwb_signals
from ntm_nwb.sources.http import Unreachable
from ntm_nwb.sources.nwb_places import find_place
from ntm_nwb.sources.nwb_tables import read_units, table
from ntm_nwb.sources.opening import Opening
from ntm_nwb.sources.places import DAMAGE, Place, by_short_name, is_series, scalar, text, walk

ELECTRODES = "general/extracellular_ephys/electrodes"
PLACES = "units intervals events acquisition processing stimulus/presentation analysis"


def open_nwb(source: Any, opening: Opening) -> Recording:
    """Open a path, an address or a pynwb ``NWBFile``."""
    root, origin = find_place(source)
    notes: list[str] = []
    with root.open() as file:
        _check_version(root.name, file)
        groups = dict(item for place in PLACES.split() for item in walk(file, place))
        sampled = {
            key: nwb_signals.signal_kind(one) for key, one in groups.items() if is_series(one)
        }
        signals, chosen = _signals(root, file, groups, sampled, opening, notes)
        labels = [key for key, kind in sampled.items() if not kind]
        imaging = by_short_name({key: key for key in labels if nwb_images.is_imaging(groups[key])})
        tables, series = _tables_and_series(root, groups, labels, notes)
        invalid = intervals.NO_TIME
        if bad := tables.pop("invalid_times", None):
            invalid = np.column_stack([bad["start_time"], bad["stop_time"]]).astype(np.float64)
        about: dict[str, Any] = {"name": root.name, "identifier": scalar(file, "identifier")}
        if imaging:
            about["imaging"] = list(imaging)
        # Frames are many times the size of what was extracted from them, so that comes first.
        extracted = signals or any("spike_times_index" in group for group in groups.values())
        if opening.images:
            name = _named(root.name, "--images", opening.images, imaging)
            imaging, chosen = {name: imaging[name]}, (*chosen, name)
        if opening.images or not extracted:
            signals |= _images(root, groups, imaging, notes)
        if key := _choose_units(root.name, groups, opening.units_table, bool(signals), sampled):
            electrodes = (
                table(root, ELECTRODES, file[ELECTRODES]) if f"{ELECTRODES}/id" in file else None
            )
            units, used = layouts.unit_table(
                table(root, key, groups[key]), electrodes, opening.column
            )
            about |= {"units_table": f"/{key}", "columns": used}
            known = {"depth_units": layouts.depth_units(used), "spike_unit": opening.spike_unit}
            about |= {name: value for name, value in known.items() if value}
        else:
            units = Table.of("units", {"id": np.empty(0, np.int64)})
        session = _session(file)
        total = len(groups[key].get("spike_times", ())) if key else 0
    spikes = Spikes(
        partial(read_units, root.at(key) if key else root, nwb_clocks.per_second(opening)),
        units.rows,
        invalid,
        sort=opening.sort_spikes,
        judge=partial(
            nwb_clocks.fault,
            root.name,
            units,
            tables.get("trials"),
            opening.spike_unit,
            opening.sort_spikes,
        ),
        total=total,
    )
    return Recording(
        root.name,
        units,
        spikes,
        tables,
        series,
        about | origin,
        session,
        signals,
        chosen,
        notes=tuple(notes),
    )


@contextmanager
def _unless_malformed(key: str, notes: list[str]) -> Iterator[None]:
    """One malformed object must not keep the rest of the file from being read."""
    try:
        yield
    except Unreachable:
        raise
    except DAMAGE as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        notes.append(f"Left out as malformed: {key} ({reason}).")


def _check_version(name: str, file: Any) -> None:
    version = text(file.attrs.get("nwb_version", "")) or scalar(file, "nwb_version")
    if not version:
        raise NtmError(
            f"{name} is HDF5 or Zarr but not NWB: it has no nwb_version.\n"
            "Convert it to NWB first, for example with NeuroConv."
        )
    if version.removeprefix("NWB-").startswith("1."):
        raise NtmError(
            f"{name} is NWB {version}, and only NWB 2 can be read.\n"
            "Convert it to NWB 2, or look for a newer release of the data."
        )


def _tables_and_series(
    root: Place, groups: Mapping[str, Any], labels: list[str], notes: list[str]
) -> tuple[dict[str, Table], dict[str, Series]]:
    tables, series, stamped = {}, {}, {}
    for key, group in groups.items():
        with _unless_malformed(key, notes):
            if key in labels:
                series[key] = nwb_series.series(root, key, group)
                if "timestamps" in group and len(group["timestamps"]) == len(group["data"]) > 0:
                    stamped[key] = nwb_series.series_table(root, key, group)
            elif "id" in group and "start_time" in group:
                tables[key] = table(root, key, group)
            elif "id" in group and "timestamp" in group:
                tables[key] = nwb_series.events_table(table(root, key, group))
    named = by_short_name(tables)
    for name, key in by_short_name({key: key for key in series}).items():
        if key in stamped:
            named[key if name in named else name] = stamped[key]
    return named, by_short_name(series)


def _signals(
    root: Place,
    file: Any,
    groups: Mapping[str, Any],
    sampled: Mapping[str, str],
    opening: Opening,
    notes: list[str],
) -> tuple[dict[str, Signals], tuple[str, ...]]:
    """Every LFP and ROI series, with wide-band ones that the user named; and those named."""
    keys = by_short_name({key: key for key, kind in sampled.items() if kind})
    chosen = []
    for option, kind, wanted in (
        ("--lfp", "channel", opening.lfp),
        ("--rois", "roi", opening.rois),
    ):
        own = {name: key for name, key in keys.items() if sampled[key] == kind}
        chosen += [_named(root.name, option, one, own) for one in wanted if isinstance(one, str)]
    found = {}
    for name, key in keys.items():
        with _unless_malformed(key, notes):
            if name in chosen or sampled[key] == "roi" or nwb_signals.is_lfp(key, groups):
                found[name] = nwb_signals.signals(root, file, key, name)
        if name in chosen and name not in found:
            raise NtmError(
                f'cannot use "{name}" of {root.name}. {notes[-1]}\nChoose another series.'
            )
    return found, tuple(dict.fromkeys(chosen))


def _images(
    root: Place, groups: Mapping[str, Any], keys: Mapping[str, str], notes: list[str]
) -> dict[str, Signals]:
    found = {}
    for name, key in keys.items():
        with _unless_malformed(key, notes):
            found[name] = nwb_images.images(root, key, groups[key], name)
    if keys and not found:
        raise NtmError(f"cannot use the images of {root.name}. {notes[-1]}\nExport them again.")
    return found


def _named(file: str, option: str, wanted: str, keys: Mapping[str, str]) -> str:
    ending = f"/{wanted.strip('/ ').lower()}"
    alike = [name for name, key in keys.items() if f"/{key}".lower().endswith(ending)]
    if found := find(wanted, keys) or (alike[0] if len(alike) == 1 else None):
        return found
    raise NtmError(
        f'{file} has {"several series" if alike else "no series"} "{wanted}" for {option}.\n'
        f"It has: {listing(alike or keys)}.{suggestion(wanted, alike or keys, option)}"
    )


def _choose_units(
    name: str,
    groups: Mapping[str, Any],
    wanted: str | None,
    signals: bool,
    sampled: Mapping[str, str],
) -> str:
    """The path of the units table; empty for a file that has signals and no spikes."""
    tables = [
        key
        for key, group in groups.items()
        if "id" in group and (key == "units" or "spike_times" in group)
    ]
    filled = [
        key for key in tables if len(groups[key]["id"]) and "spike_times_index" in groups[key]
    ]
    if signals and not filled and wanted is None:
        return ""
    if not tables:
        if any(text(group.attrs.get("namespace", "")) == "ndx-ntm" for group in groups.values()):
            raise NtmError(
                f"{name} holds results, not spikes.\nGive the recording that they came from, or "
                "look at them with: ntm report FILE."
            )
        raw = next((key for key, kind in sampled.items() if kind == "channel"), None)
        raise NtmError(
            f"{name} has no units table"
            + ("" if signals else ", and no usable LFP or ROI traces")
            + ".\nGive a file with spike-sorted units"
            + (f", or take LFP from its raw data with --lfp {raw}." if raw else ".")
        )
    choices = [
        key for key in tables if wanted is None or f"/{key}".endswith(f"/{wanted.strip('/')}")
    ]
    if "units" not in choices and len(choices) != 1:
        cause = f'no single units table "{wanted}"' if wanted else "several units tables"
        raise NtmError(
            f"{name} has {cause}.\nChoose with --units-table among: {listing(tables)}."
            + suggestion(wanted or "", tables, "--units-table")
        )
    chosen = "units" if "units" in choices else choices[0]
    if chosen not in filled:
        raise NtmError(
            f"the table /{chosen} of {name} has no spike times.\n"
            + (f"Try --units-table {filled[0]}." if filled else "Give a file with sorted spikes.")
        )
    return chosen


def _session(file: Any) -> dict[str, Any]:
    group = file.get("general/subject", {})
    subject = {name: scalar(group, name) for name in group}
    if "age" in group and "reference" in group["age"].attrs:
        subject["age__reference"] = text(group["age"].attrs["reference"])
    return {
        "session_start_time": scalar(file, "session_start_time") or None,
        "timestamps_reference_time": scalar(file, "timestamps_reference_time") or None,
        "session_description": scalar(file, "session_description"),
        "subject": subject,
    }
