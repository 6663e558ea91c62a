"""Sortings, analyzers and recordings that SpikeInterface saved."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.sources.si_files import attributes, open_array, read_array, read_arrays, read_json
from ntm_nwb.sources.si_live import NO_START
from ntm_nwb.sources.si_recordings import is_recording, read_recording
from ntm_nwb.sources.si_tables import METRICS, Analysis, analysed, channel_columns, plain
from ntm_nwb.sources.sorting import Clock, Sorting, by_unit, reading
from ntm_nwb.sources.traces import Traces

# The ids, the sampling rate, and for each segment its spikes' samples and their units' rows.
Spiking = tuple[np.ndarray, float, list[tuple[np.ndarray, np.ndarray]]]


def read_saved(path: Path) -> Sorting | Traces | None:
    """None if SpikeInterface did not write ``path``."""
    with reading(path):
        if (path / "recording_info").is_dir() and _spike_reader(path / "sorting"):
            return _analyzer(path)
        if _spike_reader(path):
            return _sorting(path, None)
        if is_recording(path):
            return read_recording(path)
    marks = ("si_folder.json", "spikeinterface_info.json", "spikeinterface_log.json")
    dumped = path.suffix in (".pkl", ".pickle", ".json") and path.is_file()
    if dumped or any((path / mark).exists() for mark in marks):
        raise NtmError(
            f"{path} holds no saved sorting, analyzer or recording that can be read without "
            "running code.\nLoad it with SpikeInterface; pass the object, or save it to a folder."
        )
    return None


def _spike_reader(path: Path) -> Callable[[], Spiking] | None:
    if path.suffix == ".npz":
        return partial(_npz, path)
    if (path / "sorting_cached.npz").is_file():
        return partial(_npz, path / "sorting_cached.npz")
    if (path / "numpysorting_info.json").is_file():
        return partial(_numpy_folder, path)
    return partial(_zarr, path) if (path / "spikes" / "sample_index").is_dir() else None


def _npz(path: Path) -> Spiking:
    with np.load(path, allow_pickle=False) as file:
        if "unit_ids" not in file:
            raise NtmError(
                f"{path.name} is no sorting of SpikeInterface; it holds: {listing(file)}.\n"
                "Load its arrays in Python, and pass them to ntm.reduce, ntm.topics or from_spikes."
            )
        ids, segments = file["unit_ids"], []
        for i in range(int(file["num_segment"][0])):
            rows = pd.Index(ids).get_indexer(file[f"spike_labels_seg{i}"].astype(ids.dtype))
            segments.append((file[f"spike_indexes_seg{i}"], rows))
        return ids, float(file["sampling_frequency"][0]), segments


def _numpy_folder(path: Path) -> Spiking:
    info, spikes = read_json(path / "numpysorting_info.json"), read_array(path / "spikes")
    parts = (spikes[spikes["segment_index"] == i] for i in range(info["num_segments"]))
    segments = [(part["sample_index"], part["unit_index"]) for part in parts]
    return np.array(info["unit_ids"]), float(info["sampling_frequency"]), segments


def _zarr(path: Path) -> Spiking:
    names = ("sample_index", "unit_index", "segment_slices")
    samples, rows, slices = (read_array(path / "spikes" / name) for name in names)
    segments = [(samples[first:last], rows[first:last]) for first, last in slices]
    return read_array(path / "unit_ids"), float(attributes(path)["sampling_frequency"]), segments


def _sorting(path: Path, clocks: list[Clock] | None) -> Sorting:
    read = _spike_reader(path)
    assert read is not None
    ids, rate, segments = read()
    clocks = clocks or [Clock(rate)] * len(segments)
    trains = [
        by_unit(clock(samples), rows, len(ids))
        for clock, (samples, rows) in zip(clocks, segments, strict=True)
    ]
    properties, unread = read_arrays(path / "properties")
    notes = (f"Pickled or damaged properties, not read: {listing(unread)}.",) if unread else ()
    spans = [clock.span for clock in clocks]
    return Sorting("SpikeInterface", plain(ids, properties), trains, spans, notes)


def _analyzer(path: Path) -> Sorting:
    info, extensions = path / "recording_info", path / "extensions"
    stored = attributes(info)
    facts = stored.get("recording_attributes") or read_json(info / "recording_attributes.json")
    probes = stored.get("probegroup") or read_json(info / "probegroup.json")
    clocks = _recording_clocks(path, facts["num_samples"])
    from_zero = [Clock(facts["sampling_frequency"], 0.0, count) for count in facts["num_samples"]]
    found = _sorting(path / "sorting", clocks or from_zero)
    analysis = Analysis(
        channel_columns(facts["channel_ids"], facts.get("properties") or {}, probes),
        [table for name in METRICS if (table := _metrics(extensions / name)) is not None],
        _optional(extensions / "unit_locations" / "unit_locations"),
        partial(_optional, extensions / "templates" / "average"),
    )
    columns, notes = dict(found.columns), found.notes + (() if clocks else (NO_START,))
    return replace(found, columns=columns, origins=analysed(columns, analysis), notes=notes)


def _recording_clocks(path: Path, samples: list[int]) -> list[Clock] | None:
    """Only the recording knows when it starts. It may lie beneath steps of preprocessing."""
    link: Any = read_json(path / "recording.json")
    if not link and attributes(path / "recording").get("encoding") == "json":
        link = json.loads(read_array(path / "recording").tobytes())
    while isinstance(link, dict) and isinstance(arguments := link.get("kwargs"), dict):
        if "folder_path" in arguments and is_recording(folder := path / arguments["folder_path"]):
            clocks = list(read_recording(folder).clocks)
            return clocks if [clock.samples for clock in clocks] == samples else None
        link = arguments.get("recording") or arguments.get("parent_recording")
    return None


def _metrics(extension: Path) -> pd.DataFrame | None:
    if (file := extension / "metrics.csv").is_file():
        table = pd.read_csv(file, converters={0: str})
        return table.set_index(table.columns[0])
    arrays, _ = read_arrays(extension / "metrics")
    index = arrays.pop("index", None)
    return None if index is None else pd.DataFrame(arrays, index.tolist())


def _optional(path: Path) -> np.ndarray | None:
    return None if open_array(path) is None else read_array(path)
