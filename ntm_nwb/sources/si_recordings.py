"""Recordings that SpikeInterface saved. Each read opens the files anew, so dask holds paths."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.si_files import attributes, open_array, read_array, read_arrays, read_json
from ntm_nwb.sources.si_tables import channel_columns
from ntm_nwb.sources.sorting import Clock, reading
from ntm_nwb.sources.traces import Traces

Opener = Callable[[], Any]


def is_recording(path: Path) -> bool:
    return (path / "binary.json").is_file() or (path / "traces_seg0").is_dir()


def read_recording(path: Path) -> Traces:
    path = path.resolve()  # workers may have another working folder
    properties, _ = read_arrays(path / "properties")
    traces: list[Opener]
    if (path / "binary.json").is_file():
        facts = read_json(path / "binary.json")["kwargs"]
        ids, starts = facts["channel_ids"], facts.get("t_starts")
        probes = read_json(path / "probegroup.json", path / "probe.json")
        layout = (facts["dtype"], len(ids), facts.get("file_offset", 0))
        traces = [partial(_raw, path / name, *layout) for name in facts["file_paths"]]
    else:
        facts, ids = attributes(path), read_array(path / "channel_ids")
        starts, probes = (
            open_array(path / "t_starts"),
            facts.get("probegroup") or facts.get("probe", {}),
        )
        traces = [
            partial(open_array, path / f"traces_seg{i}") for i in range(facts["num_segments"])
        ]
    clocks = [
        Clock(
            float(facts["sampling_frequency"]),
            0.0 if starts is None else float(np.nan_to_num(starts[segment] or 0)),
            opener().shape[0],
            _time_vector(path, segment),
        )
        for segment, opener in enumerate(traces)
    ]
    readers = [partial(_samples, path, opener) for opener in traces]
    return Traces(channel_columns(ids, properties, probes), clocks, readers)


def _time_vector(path: Path, segment: int) -> Opener | None:
    if (raw := path / f"times_cached_seg{segment}.raw").is_file():
        return partial(np.memmap, raw, np.float64, "r")
    stored = (path / f"times_cached_seg{segment}", path / f"times_seg{segment}")
    return next((partial(open_array, one) for one in stored if open_array(one) is not None), None)


def _raw(path: Path, kind: str, channels: int, offset: int) -> np.ndarray:
    if np.dtype(kind).kind not in "iuf":
        raise NtmError(f"the samples of {path} are no numbers.\nSave the recording again.")
    return np.memmap(path, kind, "r", offset).reshape(-1, channels)


def _samples(path: Path, opener: Opener, first: int, last: int) -> np.ndarray:
    with reading(path):
        return np.asarray(opener()[first:last])
