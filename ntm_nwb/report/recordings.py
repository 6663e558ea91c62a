"""The page that compares the recordings of a run."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ntm_nwb.report.blocks import Picture
from ntm_nwb.report.canvas import WIDTH, Sheet, extent, name_axes, padded
from ntm_nwb.report.page import fill
from ntm_nwb.report.palette import INK
from ntm_nwb.report.wording import MISSING, counted, number, shorten

SIGNALS = ["units", "rois", "voxels", "channels"]
SIZES = [*SIGNALS, "windows", "tested pairs"]
ACROSS = 3


class Compared(NamedTuple):
    """One analysis of one recording. Without a ``summary`` it failed, for that ``reason``."""

    name: str
    source: str
    link: str
    analysis: str
    summary: dict[str, float]
    reason: str


def render_recordings(compared: Sequence[Compared], tables: Sequence[str]) -> str:
    """``tables`` are the names of files beside the page."""
    parts = []
    for analysis in dict.fromkeys(one.analysis for one in compared):
        done = [one for one in compared if one.analysis == analysis and one.summary]
        values = pd.DataFrame([one.summary for one in done], dtype=float)
        values = values[sorted(values, key=lambda name: (name not in SIGNALS, name not in SIZES))]
        caption = "A dot for each recording. Larger recordings tend to show more."
        drawn = len(done) > 2 and len(_measures(values))
        parts.append(
            {
                "name": analysis,
                "columns": list(values),
                "rows": list(zip(done, values.map(_cell).to_numpy().tolist(), strict=True)),
                "picture": drawn and Picture(analysis, "Compared", caption, partial(_draw, values)),
            }
        )
    failed: dict[tuple[str, str, str], list[str]] = {}
    for one in compared:
        if not one.summary:
            failed.setdefault((one.name, one.source, one.reason), []).append(one.analysis)
    finished = f"{sum(bool(one.summary) for one in compared):,} of {len(compared):,}"
    title = counted(len({one.source for one in compared}), "recording")
    return fill(
        "recordings.html", title=title, parts=parts, failed=failed, finished=finished, tables=tables
    )


def _cell(value: float) -> str:
    return MISSING if pd.isna(value) else number(value)


def _measures(values: pd.DataFrame) -> list[str]:
    """Those that tell the recordings apart."""
    varied = [name for name in values if values[name].nunique() > 1]
    return [name for name in varied if name not in SIZES and not name.endswith(": chance")]


def _draw(values: pd.DataFrame) -> Sheet:
    kinds = [name for name in SIGNALS if name in values]
    x, measures = values[kinds].sum(axis=1).to_numpy(), _measures(values)[: 3 * ACROSS]
    sheet = Sheet.of(0.1 + 2.3 * -(-len(measures) // ACROSS))
    for place, name in enumerate(measures):
        row, column = divmod(place, ACROSS)
        axes = sheet.panel(0.75 + column * WIDTH / ACROSS, 0.15 + 2.3 * row, 2.5, 1.7)
        y = values[name].to_numpy()
        axes.plot(x, y, "o", color=INK, alpha=0.45, markersize=4, markeredgewidth=0)
        axes.set(xlim=padded(extent(x)), ylim=padded(extent(y, 0)))
        for axis, own in ((axes.xaxis, x), (axes.yaxis, y)):
            axis.set_major_locator(MaxNLocator(4, integer=not np.nansum(own % 1)))
        name_axes(axes, ", ".join(kinds), shorten(name, 28), 0.5)
    return sheet
