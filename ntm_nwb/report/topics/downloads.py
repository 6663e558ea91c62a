"""The tables behind the figures, with numbers as numbers."""

import re

import numpy as np
import pandas as pd

from ntm_nwb.report.blocks import Download
from ntm_nwb.report.topics.labels import Label
from ntm_nwb.report.topics.origins import Origins
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import when

MOST_MEMBERSHIPS = 200_000
MOST_TUNING_ROWS = 15_000
_BY_TOPIC = [
    *("reliable", "reliable_q", "evidence", "time_scale", "stability", "region", "region_q"),
    *("probe", "depth", "depth_span", "depth_q", "population_r2", "time_r2", "frequency_r2"),
    "order_similarity",
]
_ABOUT: dict[str, dict[str, type]] = {
    "unit": {"region": str, "probe": str, "depth": float},
    "roi": {"series": str, "region": str, "x": float, "y": float},
    "channel": {"series": str, "region": str, "probe": str, "depth": float},
}


def downloads(topics: Topics) -> list[Download]:
    tables = [Download("topics", "Every topic, with its exact p and q values.", _topics(topics))]
    tables += [_membership(topics, kind) for kind in topics.origins.values()]
    if topics.has("top_word"):
        tables.append(Download("top_words", "Each topic's heaviest words.", _top_words(topics)))
    return tables + [_tuning(topics, label) for label in topics.labels]


def _topics(topics: Topics) -> pd.DataFrame:
    columns = {"topic": topics.names} | {n: topics[n] for n in _BY_TOPIC if topics.has(n)}
    for kind in topics.origins.values():
        columns[f"{_prefix(kind)}members"] = kind.member.any(2).sum(1)
    for name, variable in topics.variables.result.data_vars.items():
        of_label = str(name).startswith(("tuning_", "field_")) and topics.has(str(name))
        if of_label and variable.dims == ("topic",):
            columns[str(name)] = variable.values
    columns |= {f"tuning_{label.key}": _verdicts(topics, label) for label in topics.labels}
    return pd.DataFrame(columns)


def _verdicts(topics: Topics, label: Label) -> np.ndarray:
    return np.where(
        label.q < topics.fdr, "tuned", "untestable" if label.untestable else "not found"
    )


def _leading(topics: Topics, most: int) -> tuple[np.ndarray, str]:
    """As many topics as a page has room for, and a remark if that is not all."""
    order = np.r_[topics.reliable, topics.unreliable][: max(most, 1)]
    remark = f" Only the first {len(order)} topics; the result itself holds all."
    return order, remark * (len(order) < len(topics.names))


def _prefix(kind: Origins) -> str:
    return when(kind.axis != "unit", f"{kind.axis}_")


def _membership(topics: Topics, kind: Origins) -> Download:
    """A row for each unit or ROI, or for each channel and band."""
    order, remark = _leading(topics, MOST_MEMBERSHIPS // kind.z[0].size)
    origin, band = np.indices(kind.z.shape[1:]).reshape(2, -1)
    columns = {kind.axis: kind.names[origin]}
    for name, form in _ABOUT[kind.axis].items():
        values = topics.variables.read(f"{kind.axis}_{name}", form, kind.axis)
        columns[name] = values[kind.places[origin]]
    if banded := kind.axis == "channel":
        columns["band"] = kind.bands[band]
    member = kind.member[topics.reliable].reshape(-1, len(origin)) != 0
    columns["member_of"] = np.array([" ".join(topics.names[topics.reliable[t]]) for t in member.T])
    columns |= {f"topic_{topics.names[t]}": kind.z[t].ravel().round(2) for t in order}
    about = (
        f"Each {kind.noun}'s reliable topics, and its z in all{when(banded, ', by band')}.{remark}"
    )
    return Download(f"{_prefix(kind)}membership", about, pd.DataFrame(columns))


def _top_words(topics: Topics) -> pd.DataFrame:
    topic, rank = np.indices(topics["top_word"].shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "topic": topics.names[topic],
            "reliable": topics["reliable"][topic],
            "rank": rank + 1,
            "word": topics["top_word"].ravel(),
            "weight": topics["top_word_weight"].ravel(),
        }
    ).query("weight != 0")


def _tuning(topics: Topics, label: Label) -> Download:
    order, remark = _leading(topics, MOST_TUNING_ROWS // label.windows.size)
    row, *places = np.indices(label.mean[order].shape).reshape(label.mean.ndim, -1)
    cells = (order[row], *places)
    # Pairs, because a label may be called "mean".
    columns = [
        ("topic", topics.names[order[row]]),
        ("reliable", topics["reliable"][order[row]]),
        ("tuning", _verdicts(topics, label)[order[row]]),
        *((axis.dim, axis.values[place]) for axis, place in zip(label.axes, places, strict=True)),
        ("mean", label.mean[cells].round(4)),
        ("sem", label.sem[cells].round(4)),
        ("windows", label.windows[tuple(places)].round(2)),
    ]
    if label.fields:
        columns.append(("field", label.fields.maps[cells].round(4)))
    frame = pd.concat([pd.Series(values, name=name) for name, values in columns], axis=1)
    name = re.sub(r"\W+", "_", f"tuning_{label.key}")[:40]
    return Download(name, f"Mean activation under each value of {label.name}.{remark}", frame)
