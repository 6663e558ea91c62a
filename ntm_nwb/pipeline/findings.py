"""A result boiled down to what compares recordings, and to a row for each finding."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

from ntm_nwb import report
from ntm_nwb.recording.axes import AXES
from ntm_nwb.workflows.edges import edge_table

COLUMNS = ["finding", "name", "q", "measure", "value", "detail"]


def summarise(result: xr.Dataset) -> dict[str, Any]:
    """Plain values, for JSON. What is found follows from the variables present."""
    sizes = {f"{axis}s": result.sizes[axis] for axis in AXES if result.sizes.get(axis)}
    summary: dict[str, Any] = dict(sizes)
    if "window" in result.dims:
        summary["windows"] = result.sizes["window"]
    rows: list[tuple] = []
    if "reliable" in result:
        rows += _topics(result)
        summary["reliable topics"] = int(result["reliable"].sum())
    if "edge" in result:
        rows += _edges(result)
        summary["tested pairs"] = int(result["tested"].sum())
        if summary["tested pairs"]:  # else a zero would say that there are none
            summary["putative edges"] = int((result["edge"] != 0).sum())
    if "latent" in result:
        summary["components"] = result.sizes["component"]
        summary["variance explained"] = float(result["variance_explained"][-1])
    if "decodable" in result:
        summary["decodable labels"] = int(result["decodable"].sum())
    for label in result["label"].values if "decodable" in result else ():
        one = result.sel(label=label)
        measure, score = one["decoding_measure"].item(), one["decoding_score"].item()
        summary[f"{label}: {measure}"] = score
        summary[f"{label}: chance"] = one["decoding_chance"].item()
        if one["decodable"]:
            chance = f"chance {one['decoding_chance'].item():.3g} {one['decoding_units'].item()}"
            q = one["decoding_q"].item()
            rows.append(("decodable label", str(label), q, measure, score, chance.strip()))
    return {"summary": summary, "findings": rows}


def _topics(result: xr.Dataset) -> Iterator[tuple]:
    texts = report.topic_table(result).set_index("topic")
    members = [name for name in ("member", "roi_member", "channel_member") if name in result]
    for topic in result["topic"].values[result["reliable"].values]:
        one, text = result.sel(topic=topic), texts.loc[str(topic)]
        size = sum(int((one[name] != 0).sum()) for name in members)
        detail = "; ".join(f"{key}: {text[key]}" for key in ("where", "codes for") if text[key])
        yield "reliable topic", str(topic), one["reliable_q"].item(), "members", size, detail


def _edges(result: xr.Dataset) -> Iterator[tuple]:
    for edge in edge_table(result).itertuples():
        detail = "excitatory" if edge.sign > 0 else "inhibitory"
        name = f"{edge.source} to {edge.target}"
        yield "putative edge", name, float(edge.q), "weight", float(edge.weight), detail
