"""Labels as one value for each window, which is what can be decoded."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.labels import assumed_period, locate, series_shares, split, table_shares
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.scales import code
from ntm_nwb.recording.tables import Table, typed
from ntm_nwb.recording.windows import Windows

HALF = 0.5 - 1e-6  # of a window, for which a value must hold
TAKEN = (
    *("window", "start", "stop", "segment", "trial", "step", "stretch", "flank"),
    *("vector", "candidate", "feature"),
)


def label_values(
    recording: Recording,
    windows: Windows,
    specs: Sequence[str],
    periods: Mapping[str, float],
    training: np.ndarray,
) -> xr.Dataset:
    """A variable (window,) for each column of each label; NaN or None where it is missing.

    Only the ``training`` windows decide whether it is a category, a quantity or an angle.
    """
    periods = {name.lower(): period for name, period in periods.items()}
    labels = xr.Dataset(attrs={"notes": []})
    for spec in specs:
        parts, names = {}, []
        for place, name in (locate(recording, windows.table, part) for part in split(spec)):
            names.append(name)
            if isinstance(place, Table):
                applies, columns, unit = table_shares(place, windows), {name: place[name]}, ""
            else:
                (applies, columns), unit = series_shares(place, name, windows, True), place.unit
            for key, column in columns.items():
                period = periods.get(key.lower())
                values = _as_given(column) if "step" in recording.source else typed(column)
                parts[key] = _values(key, values, applies, unit, period, training, labels.notes)
                if parts[key].kind == "category" and column.dtype.kind in "biu":
                    parts[key].attrs["type"] = "bool" if column.dtype == bool else "int64"
        for key, part in parts.items():
            if apart(key) in labels:
                raise NtmError(f'the label "{key}" is given twice.\nGive it once.')
            labels[apart(key)] = part.assign_attrs(joint="_".join(names) if len(parts) > 1 else "")
    return labels


def apart(name: str) -> str:
    """The name of a label among the coordinates and axes that come with it."""
    return f"{name}_value" if name in TAKEN else name


def holding(applies: sparse.csr_array) -> np.ndarray:
    """For each window, the column that holds for most of it, or -1."""
    if not applies.shape[1]:
        return np.full(applies.shape[0], -1)
    longest = applies.max(axis=1).toarray().ravel()
    return np.where(longest >= HALF, np.ravel(applies.argmax(axis=1)), -1)


def _as_given(column: np.ndarray) -> np.ndarray:
    """Files often hold numbers as text, but the text that comes with an array is meant as such."""
    values = typed(column)
    if pd.api.types.infer_dtype(column) != "string":
        return values
    return np.where(pd.isna(values), np.array(None), column)


def _values(
    name: str,
    values: np.ndarray,
    applies: sparse.csr_array,
    unit: str,
    period: float | None,
    training: np.ndarray,
    notes: list[str],
) -> xr.DataArray:
    known = ~pd.isna(values) if values.dtype == object else np.isfinite(values)
    applies, values = applies[:, np.flatnonzero(known)], values[known]
    seen = values[np.unique(applies[np.flatnonzero(training)].indices)]
    scale = code(name, seen, unit, period)[0]
    # Few trials give few distinct values, but those of a measurement never repeat.
    unrepeated = values.dtype != object and len(scale.values) == len(seen) and (seen % 1).any()
    attrs = {"units": unit, "period": 0.0}
    if values.dtype == object or not (scale.continuous or unrepeated):
        codes, levels = pd.factorize(values)
        shares = applies @ sparse.csr_array(
            (np.ones(len(codes)), (np.arange(len(codes)), codes)), (len(codes), len(levels))
        )
        if ((shares >= HALF).sum(1) > 1)[training].mean() > 0.2:
            raise NtmError(
                f'several values of "{name}" hold at once in most windows, so no one value can '
                "be decoded.\nChoose another label, or find what is tuned to it with ntm topics."
            )
        missing = None if values.dtype == object else np.nan
        found = np.append(levels, np.array([missing], values.dtype))[holding(shares)]
        return xr.DataArray(
            xr.Variable("window", found, attrs | {"kind": "category"}, fastpath=True)
        )
    total = applies.sum(1)
    if scale.period:
        if period is None:
            notes.append(assumed_period(scale))
        turn, low = 2 * np.pi / scale.period, -scale.period / 2 if seen.min() < 0 else 0.0
        mean = (np.angle(applies @ np.exp(1j * turn * values)) / turn - low) % scale.period + low
    else:
        mean = applies @ values / total.clip(1e-9)
    # Averaging one value would round it, differently in each window.
    row = holding(applies)
    alone = (row >= 0) & (np.diff(applies.indptr) == 1)
    mean = np.where(alone & (not scale.period), values[row], mean)
    attrs |= {"kind": "circular" if scale.period else "continuous", "period": scale.period}
    return xr.DataArray(np.where(total >= HALF, mean, np.nan), dims="window", attrs=attrs)
