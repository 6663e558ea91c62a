"""Decoded labels beside the true ones, and whether they agree beyond chance."""

from collections.abc import Mapping

import dask
import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.stats.decoding import Column, chance, score
from ntm_nwb.stats.significance import q_values
from ntm_nwb.workflows.request import Labelling
from ntm_nwb.workflows.samples import label_names
from ntm_nwb.workflows.seeds import generator

FEWEST_SCORED = 2


def stored_labels(labels: xr.Dataset, prefix: str, like: Mapping) -> dict[str, xr.Variable]:
    """Those named in ``like``, with its attributes. Missing text is empty."""
    stored = {}
    for name, attrs in like.items():
        values = labels[name].values
        if values.dtype.kind not in "biuf":
            values = np.where(pd.isna(values), "", values.astype(object)).astype(str)
        flag = {"per_trial": int(attrs["per_trial"])}  # netCDF has no boolean attributes
        stored[prefix + name] = xr.Variable("window", values, attrs | flag)
    return stored


def decoding_scores(
    result: xr.Dataset,
    labels: xr.Dataset,
    control: xr.Dataset,
    settings: Labelling,
    notes: list[str],
) -> xr.Dataset:
    """A row for each label, and one more for each joint label, from the held-out windows.

    ``control`` has ``held_out``, the shuffled labels, and their ``decoded_`` variables.
    """
    names = label_names(labels)
    groups = {name: [name] for name in names}
    for name in names:
        joint = labels[name].attrs["joint"]
        members = [other for other in names if joint and labels[other].attrs["joint"] == joint]
        if len({labels[other].attrs["kind"] == "category" for other in members}) == 1:
            groups.setdefault(joint, members)
    rows, tests = [], []
    for number, (name, members) in enumerate(groups.items()):
        columns, attrs = _columns(result, result, labels, members), labels[members[0]].attrs
        count, category = len(columns[0].true), attrs["kind"] == "category"
        shuffled = _columns(result, control, control, members) if control else None
        if count < FEWEST_SCORED:
            notes.append(f'Too few held-out windows have a value of "{name}" to score it.')
        rows.append(
            {
                "decoding_measure": "accuracy" if category else "median error",
                "decoding_units": "" if category else attrs["units"],
                "decoding_count": count,
                "decoding_score": score(columns) if count else np.nan,
                "decoding_control": score(shuffled)
                if shuffled and len(shuffled[0].true)
                else np.nan,
            }
        )
        rng = generator(settings.seed, "chance", number)
        enough = count >= FEWEST_SCORED
        tests.append(
            dask.delayed(chance)(dask.delayed(columns, traverse=False), "fold" in result, rng)
            if enough
            else (np.nan, np.nan)
        )
    if not rows:
        return xr.Dataset()
    by_chance, p = np.array(dask.compute(*tests)).T
    scores = xr.Dataset({key: ("label", np.array([row[key] for row in rows])) for key in rows[0]})
    return scores.assign_coords(label=list(groups)).assign(
        decoding_chance=("label", by_chance),
        decoding_q=("label", q_values(p)),
        decodable=("label", q_values(p) < settings.fdr),
    )


def _columns(
    result: xr.Dataset, decoded: xr.Dataset, labels: xr.Dataset, names: list[str]
) -> list[Column]:
    """A label that holds for whole trials is scored once in each."""
    scored = decoded["held_out"].values.copy()
    for name in names:
        scored &= labels[name].notnull().values & decoded[f"decoded_{name}"].notnull().values
    rows = np.flatnonzero(scored)
    if all(result[f"decoded_{name}"].attrs["per_trial"] for name in names):
        rows = np.sort(rows[np.unique(result["trial"].values[rows], return_index=True)[1]])
    return [
        Column(
            labels[name].values[rows],
            decoded[f"decoded_{name}"].values[rows],
            labels[name].attrs["kind"] == "category",
            labels[name].attrs["period"],
        )
        for name in names
    ]
