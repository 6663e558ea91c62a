"""One Recording from the sortings of several probes, on one clock."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.segments import Segments
from ntm_nwb.recording.survey import Spikes
from ntm_nwb.recording.tables import Table, find
from ntm_nwb.sources.arrays import slice_trains
from ntm_nwb.sources.layouts import ALIASES, unit_table
from ntm_nwb.sources.pulses import Line
from ntm_nwb.sources.sorting import Sorting
from ntm_nwb.sources.sync import Clocks
from ntm_nwb.sources.traces import Traces

SAME_SPAN = 5.0  # seconds by which the first and last spikes of simultaneous probes may differ


def join_probes(
    sortings: Mapping[str, Sorting],
    lfp: Mapping[str, Traces],
    clocks: Clocks,
    chosen_columns: Mapping[str, str],
) -> Recording:
    """``lfp`` only takes part in laying out the segments, and names a Recording without units."""
    sources: dict[str, Sorting | Traces] = {**sortings, **lfp}
    spans = {name: spans_of(part, clocks, name) for name, part in sources.items()}
    _check_together({name: spans[name] for name in sortings})
    first = next(iter(spans.values()))
    alike = np.array([own for own in spans.values() if len(own) == len(first)])
    segments = lay_out(np.column_stack([alike[..., 0].min(0), alike[..., 1].max(0)]))
    name = "+".join(sortings or lfp)
    if not sortings:
        nothing = Spikes(partial(slice_trains, [], None), 0)
        units = Table.of("the units", {"id": np.arange(0)})
        source = {"name": name, "identifier": _digest([name, str(first.tolist())])}
        return Recording(name, units, nothing, source=source, segments=segments)
    # Without a duration, the core tells observed time from the spikes, as it does for NWB.
    stated = len(first) > 1 or any(sorting.spans[0] for sorting in sortings.values())
    stated |= bool(np.ptp([spans[probe] for probe in sortings], axis=0).max() > SAME_SPAN)
    offsets = np.array(segments.offsets)
    probes = [
        (sorting.trains, clocks.of_source(probe), spans[probe], len(sorting.columns["id"]))
        for probe, sorting in sortings.items()
    ]
    total = sum(
        one.outline(at)[:, 0].sum() for one in sortings.values() for at in range(len(first))
    )
    table, used = _units(sortings, chosen_columns)
    return Recording(
        name,
        table,
        Spikes(partial(_read, probes, offsets, stated), table.rows, total=int(total)),
        source={
            "name": name,
            "identifier": _digest([sorting.fingerprint for sorting in sortings.values()]),
            "formats": {probe: sorting.format for probe, sorting in sortings.items()},
            "columns": used,
            # Sorters work in micrometres, but a property named depth may be in any unit.
            "depth_units": "" if used.get("depth", "units.").startswith("units.") else "µm",
        },
        segments=segments,
        notes=tuple(dict.fromkeys(note for one in sortings.values() for note in one.notes)),
    )


def _read(
    probes: Sequence[tuple[Sequence[Any], Line, np.ndarray, int]],
    offsets: np.ndarray,
    stated: bool,
    first: int,
    last: int,
) -> tuple[list[np.ndarray], list[np.ndarray] | None]:
    """Each probe has its trains by segment, its clock, its spans and its number of units."""
    trains, observed = [], []
    for segments, line, spans, units in probes:
        for parts in zip(*(own[max(first, 0) : max(last, 0)] for own in segments), strict=True):
            placed = [line(part) + offset for part, offset in zip(parts, offsets, strict=True)]
            trains.append(np.sort(np.concatenate(placed), kind="stable"))
            observed.append(spans + offsets[:, None])
        first, last = first - units, last - units
    return trains, observed if stated else None


def spans_of(part: Sorting | Traces, clocks: Clocks, name: str) -> np.ndarray:
    """(segment, 2): the seconds of each segment, after --sync."""
    count = len(part.spans if isinstance(part, Sorting) else part.clocks)
    return clocks.of_source(name)(np.array([part.extent(segment) for segment in range(count)]))


def lay_out(spans: np.ndarray) -> Segments:
    """Segments that already follow each other keep their times; others are moved apart."""
    gaps = [(float(stop), float(start)) for (_, stop), (start, _) in pairwise(spans)]
    if all(stop <= start + 1e-6 for stop, start in gaps):
        borders = tuple((stop + start) / 2 - 1e-6 for stop, start in gaps)
        return Segments((0.0,) * len(spans), borders)
    return Segments.of([(float(start), float(stop)) for start, stop in spans])


def _check_together(spans: Mapping[str, np.ndarray]) -> None:
    if len({len(own) for own in spans.values()}) > 1:
        counts = listing(f"{name} has {len(own)}" for name, own in spans.items())
        raise NtmError(
            f"the sortings differ in their number of segments: {counts}.\n"
            "Several sources are probes of one recording; analyse other sessions on their own."
        )
    starts, stops = [own.min() for own in spans.values()], [own.max() for own in spans.values()]
    if len(spans) > 1 and max(starts) >= min(stops):
        times = (f"{name} {own.min():,.1f} to {own.max():,.1f} s" for name, own in spans.items())
        raise NtmError(
            f"the probes share no time: {listing(times)}.\n"
            "Map their clocks with --sync, or analyse other sessions on their own."
        )


def _units(
    sortings: Mapping[str, Sorting], chosen: Mapping[str, str]
) -> tuple[Table, dict[str, str]]:
    frames = []
    used: dict[str, str] = {}
    for probe, sorting in sortings.items():
        if not len(sorting.columns["id"]):
            raise NtmError(f"the sorting {probe} has no units.\nGive one that found some.")
        columns = dict(sorting.columns)
        own = {role: name for role, name in chosen.items() if find(name, columns)}
        # Without this, Phy's "group" of labels or a shank's would pass for the probe.
        divided = "probe" in own or find("probe", columns)
        if not divided:
            columns["probe"] = np.full(len(columns["id"]), probe, object)
        table, roles = unit_table(Table.of(probe, columns), None, own)
        frame = pd.DataFrame({column: table[column] for column in table.readers})
        if divided and len(sortings) > 1:
            frame["probe"] = f"{probe}:" + frame["probe"].astype(str)
        frames.append(frame)
        used |= {role: column for role, column in roles.items() if role != "probe" or divided}
        used |= {role: why for role, why in sorting.origins.items() if role not in own}
    joined = pd.concat(frames, keys=list(sortings))
    if joined["id"].astype(str).duplicated().any():  # ntm.transform matches units by id
        joined["cluster_id"] = joined["id"]
        joined["id"] = [f"{probe}:{unit}" for (probe, _), unit in joined["id"].items()]
    table = Table.of("the units", {str(name): _column(values) for name, values in joined.items()})
    for column in chosen.values():
        table[column]  # names the choices if no probe has such a column
    return table, {role: used[role] for role in ALIASES if role in used}


def _column(values: pd.Series) -> np.ndarray:
    if values.dtype.kind in "biuf":
        return values.to_numpy()
    return np.array(["" if pd.isna(value) else str(value) for value in values], object)


def _digest(parts: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]
