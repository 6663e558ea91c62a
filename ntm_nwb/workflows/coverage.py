"""Checks that the words which were asked for have something to work on."""

from collections.abc import Iterator, Sequence

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import WordEncoder
from ntm_nwb.recording import intervals
from ntm_nwb.recording.axes import conditions_on
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.windows import Windows
from ntm_nwb.workflows.request import Request

FEWEST_COMMON = 200  # windows
SLOWEST = {"channel": 10.0, "roi": 0.2}  # Hz, below which times cannot be seconds


def check_coverage(request: Request, encoders: Sequence[WordEncoder]) -> np.ndarray:
    """Refuse what cannot give a result, and add to the request's notes what a user should know.

    Gives the windows to fit on. Those that lack a series would make a second topic of the others.
    """
    recording, axes = request.recording, dict.fromkeys(encoder.reads for encoder in encoders)
    plain = conditions_on("unit", recording.where, plain=True)
    if plain and len(recording.rows) and "unit" not in axes:
        raise NtmError(
            f'--where "{plain[0]}" selects units, and these words are not about units.\n'
            f'Write --where "{next(iter(axes))}.{plain[0]}".'
        )
    windows, common = request.windows, np.ones(len(request.windows), bool)
    for axis in (axis for axis in axes if axis != "unit"):
        for series, rows in recording.columns(axis):
            _check_rate(series)
            seen = intervals.sampled(windows.edges, series.observed)
            request.notes.extend(_series_notes(series, rows, windows, seen))
            common &= seen
    if common.mean() > 0.95 or common.sum() < max(FEWEST_COMMON, 0.05 * len(common)):
        return np.ones_like(common)
    return common


def _check_rate(series: Signals) -> None:
    if series.rate < SLOWEST[series.kind]:
        raise NtmError(
            f'by its timestamps, the series "{series.name}" is sampled at {series.rate:g} Hz; they '
            "may be milliseconds.\nStore them in seconds."
        )


def _series_notes(
    series: Signals, rows: np.ndarray, windows: Windows, seen: np.ndarray
) -> Iterator[str]:
    spans = series.observed
    if seen.mean() < 0.05:
        raise NtmError(
            f'the series "{series.name}" covers {seen.sum():,} of the {len(windows):,} windows: it '
            f"runs from {spans[0, 0]:,.1f} to {spans[-1, 1]:,.1f} s, and they from "
            f"{windows.start[0]:,.1f} to {windows.stop.max():,.1f} s.\nCheck that both are on one "
            "clock, or choose --windows in which it was recorded."
        )
    if seen.mean() < 0.95:
        yield f'The series "{series.name}" covers {seen.mean():.0%} of the windows.'
    if "iscell" in series.table and (count := int((series.table["iscell"][rows] == 0).sum())):
        yield (
            f"ROIs of {series.name} that Suite2p does not count as cells: {count:,}. "
            "--where roi.iscell=1 leaves them out."
        )
