"""The table that opens a page with several results of reducers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ntm_nwb.report.blocks import Block, Download, Prose, Section, Table, Tag
from ntm_nwb.report.latents.labels import score_text
from ntm_nwb.report.palette import FAINT
from ntm_nwb.report.wording import MISSING, joined, percent, q_text, shorten, when
from ntm_nwb.workflows.comparison import compare, with_latents

MOST_LABELS = 4


def comparison(results: Mapping[str, xr.Dataset], anchors: Mapping[str, str]) -> list[Section]:
    """Nothing unless there are two or more. ``anchors`` are the keys of the results' chapters."""
    if len(with_latents(results)) < 2:
        return []
    table = compare(results)
    labels = [name.removesuffix("_score") for name in table if name.endswith("_score")]
    rows: list[dict[str, str | Tag]] = [
        {
            "Result": Tag(shorten(name, 24), FAINT, anchors[name]),
            "Method": shorten(row["method"], 20) or MISSING,
            "Components": f"{row['components']:,}",
            "Split": row["split"],
            "Variance": percent(max(row["variance_explained"], 0)),
        }
        | {f"“{shorten(label, 24)}”": _cell(row, label) for label in labels[:MOST_LABELS]}
        for name, row in zip(table.index, table.to_dict("records"), strict=True)
    ]
    caption = (
        "Variance is the share of the activity that the latents explain linearly; a method "
        "that follows labels need not explain much."
        + when(labels, " Labels have their accuracy (%) or median error on held-out data.")
        + when(len(labels) > MOST_LABELS, f" The first {MOST_LABELS} of {len(labels)} are shown.")
        + " Differences between results were not tested."
    )
    blocks: list[Block] = [Table(rows, caption)]
    if len(apart := table["differs"][table["differs"] != ""]):
        others = (f"“{shorten(name)}” (other {what})" for name, what in apart.items())
        text = f"Not comparable with “{shorten(table.index[0])}”: {joined(others)}."
        blocks.append(Prose(text, "caution"))
    blocks.append(Download("comparison", "The same, with every label.", table.reset_index()))
    return [Section("comparison", "Results side by side", blocks)]


def _cell(row: Mapping[Any, Any], label: str) -> str:
    score, control, q = (row.get(f"{label}_{part}", np.nan) for part in ("score", "control", "q"))
    if not np.isfinite(score):
        return MISSING
    measure, units = (row.get(f"{label}_{part}", "") for part in ("measure", "units"))
    beside = when(np.isfinite(control), f"control {score_text(measure, control, '')}; ")
    return f"{score_text(measure, score, units)} ({beside}{q_text(q)})"
