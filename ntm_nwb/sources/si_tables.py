"""The columns of SpikeInterface's channels and units, whether they are live or saved."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntm_nwb.recording.tables import find
from ntm_nwb.sources.layouts import ALIASES

METRICS = ("quality_metrics", "template_metrics", "spiketrain_metrics")
ON_PROBE = ("rel_x", "rel_y", "rel_z")


@dataclass(frozen=True, eq=False)
class Analysis:
    """What a SortingAnalyzer adds to its sorting."""

    channels: Mapping[str, np.ndarray]
    metrics: list[pd.DataFrame]
    locations: np.ndarray | None
    templates: Callable[[], np.ndarray | None]  # (unit, sample, channel)


def plain(ids: Any, properties: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The ids, and those properties that have one plain value for each."""
    columns = {}
    for name, given in {"id": ids, **{k: v for k, v in properties.items() if k != "id"}}.items():
        values = np.asarray(given)
        if values.shape == (len(ids),) and not values.dtype.names:
            text = values.dtype.kind in "OSTU"
            columns[name] = np.array(list(map(_text, values)), object) if text else np.array(values)
    return columns


def channel_columns(
    ids: Any, properties: Mapping[str, Any], probes: Mapping[str, Any] | None
) -> dict[str, np.ndarray]:
    """``probes`` is probeinterface's dictionary of a probe group."""
    columns = plain(ids, properties)
    places, probe = np.full((len(ids), 3), np.nan), np.full(len(ids), "", object)
    listed = (probes or {}).get("probes", [])
    for index, one in enumerate(listed):
        channel = np.asarray(one["device_channel_indices"], int)
        wired = (channel >= 0) & (channel < len(ids))
        contacts = np.asarray(one["contact_positions"], float)
        places[channel[wired], : contacts.shape[1]] = contacts[wired]
        probe[channel[wired]] = f"probe{index}"
    if not listed and np.ndim(properties.get("location", ())) == 2:
        places = np.asarray(properties["location"], float)
    if np.isfinite(places[:, 1]).any():
        columns.setdefault("depth", places[:, 1])
    for name, values in zip(ON_PROBE, places.T, strict=False):
        if np.isfinite(values).any():
            columns.setdefault(name, values)
    if len(listed) > 1:
        columns.setdefault("probe", probe)
    if region := _alias("region", columns):
        columns["region"] = columns[region]
    return columns


def analysed(columns: dict[str, np.ndarray], analysis: Analysis) -> dict[str, str]:
    """Adds metrics, locations and the main channel's anatomy; returns where each role came from."""
    ids, origins = columns["id"].astype(str), {}
    for metrics in analysis.metrics:
        for name, values in metrics.set_axis(metrics.index.astype(str)).reindex(ids).items():
            numbers = pd.to_numeric(values, errors="coerce")
            columns.setdefault(str(name), numbers.to_numpy(np.float64, na_value=np.nan))
    if analysis.locations is not None:
        columns["depth"], origins["depth"] = np.array(analysis.locations[:, 1]), "unit_locations"
        columns.update(zip(ON_PROBE, np.array(analysis.locations).T, strict=False))
    channels = analysis.channels
    known = {role: _alias(role, columns) for role in ("region", "depth")}
    known["probe"] = find("probe", columns)  # its alias "group" is a shank here
    known |= dict.fromkeys(ON_PROBE, find("rel_x", columns))
    wanted = [role for role, column in known.items() if role in channels and not column]
    if wanted and (main := _main_channels(columns, analysis)) is not None:
        for role in wanted:
            blank = "" if channels[role].dtype == object else np.nan
            columns[role] = np.where(main >= 0, channels[role][main], blank)
        origins |= {role: "the main channel" for role in wanted if role in ALIASES}
    return origins


def _main_channels(columns: Mapping[str, np.ndarray], analysis: Analysis) -> np.ndarray | None:
    ids = pd.Index(analysis.channels["id"].astype(str))
    if "main_channel_id" in columns:
        return ids.get_indexer(columns["main_channel_id"].astype(str))
    templates = analysis.templates()
    return None if templates is None else np.ptp(templates, axis=1).argmax(1)


def _alias(role: str, columns: Mapping[str, Any]) -> str | None:
    return next(filter(None, (find(alias, columns) for alias in ALIASES[role])), None)


def _text(value: Any) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
