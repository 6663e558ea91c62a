"""When each unit was the one being stimulated."""

import numpy as np
import pandas as pd

import ntm_nwb as ntm
from ntm_netrate.activity import Activity, inside
from ntm_netrate.lags import SLACK

LONGEST_PAUSE = 2.0  # seconds between a driver's single cascades that count as its epoch


def driven_time(
    recording: ntm.Recording, windows: ntm.Windows, column: str, horizon: float
) -> list[np.ndarray]:
    """For each unit, the windows (n, 2) whose row names it, joined where they touch.

    Rows as short as a cascade are joined across the pauses between those of one driver, since
    the stimulation went on and the spikes in between hold most of the evidence.
    """
    if windows.table is None or windows.rows is None:
        raise ntm.NtmError(
            f'--netrate-driver names the column "{column}" of a table, and there is none.\n'
            "Add --windows TABLE, such as --windows trials."
        )
    window, row = windows.rows.nonzero()
    named = _ids(windows.table[column])[row]
    ids, every = _ids(recording.units["unit"].values), _ids(recording.unit_table["id"])
    given = pd.notna(named)
    if len(unknown := named[given & ~pd.Index(named).isin([*ids, *every])]):
        raise ntm.NtmError(
            f'the driver "{unknown[0]}" in column "{column}" of {windows.table.name} is no unit '
            f"of {recording.name}.\nThe column must hold units' ids, such as "
            f"{', '.join(map(str, ids[:5]))}; or leave such rows out with --trials."
        )
    if not given.any():
        raise ntm.NtmError(
            f'column "{column}" of {windows.table.name} names no driver, so there are no '
            "cascades.\nGive the column that holds the stimulated unit's id."
        )
    pause = LONGEST_PAUSE if windows.width <= 5 * horizon else 0
    spans = []
    for unit in ids:
        own = np.unique(window[named == unit])
        start, stop = windows.edges[own].T
        pauses = np.column_stack([stop[:-1], start[1:]])
        short = start[1:] - stop[:-1] <= SLACK + pause * (np.diff(own) == 1)
        spans.append(ntm.intervals.union(np.vstack([windows.edges[own], pauses[short]])))
    return spans


def driver_cascades(activity: Activity) -> np.ndarray:
    """Each spike of a unit while it is driven opens a cascade that lasts for the horizon."""
    pairs = zip(activity.trains, activity.driven, strict=True)
    start = np.unique(np.concatenate([one[inside(one, time - SLACK)] for one, time in pairs]))
    return np.column_stack([start, start + activity.lags.horizon])


def _ids(values: np.ndarray) -> np.ndarray:
    """As text, so that 7, 7.0 and "7" are one id; None where a row has none."""

    def text(value: object) -> str | None:
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        name = "" if pd.isna(value) else str(value).strip().removesuffix(".0")
        return None if name.lower() in ("", "nan", "none", "n/a") else name

    return np.array([text(value) for value in values], object)
