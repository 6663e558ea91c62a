"""The results of several reducers side by side."""

import json
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb import store
from ntm_nwb.errors import NtmError, listing
from ntm_nwb.recording.axes import AXES

SCORES = ("measure", "units", "score", "control", "chance", "q")


def compare(results: str | PathLike[str] | Mapping[str, xr.Dataset]) -> pd.DataFrame:
    """A row for each result of ``ntm.reduce`` in a file, or among results by name.

    Columns: ``method``, ``components``, ``windows``, ``split``, ``variance_explained``; for each
    label L ``L_measure``, ``L_units``, ``L_score``, ``L_control``, ``L_chance`` and ``L_q``; and
    ``differs``, which names what a result does not share with the first. Its scores are
    comparable with the first's only where that is empty.
    """
    if isinstance(results, str | PathLike):
        results = store.load(results)
    elif isinstance(results, xr.Dataset) or not isinstance(results, Mapping):
        raise NtmError(
            f"results are compared by name, and this is a {type(results).__name__}.\n"
            'Give a result file, or a dict like {"pca": first, "fa": second}.'
        )
    found = with_latents(results)
    if not found:
        raise NtmError(
            f"no result has latents to compare; there are: {listing(results)}.\n"
            "Store results of ntm reduce in one file, each under its own --name."
        )
    first = next(iter(found.values()))
    table = pd.DataFrame([_row(one) for one in found.values()], pd.Index([*found], name="result"))
    return table.assign(differs=[", ".join(_differences(one, first)) for one in found.values()])


def with_latents(results: Mapping[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """The results that a reducer was fitted for."""
    return {
        name: result
        for name, result in results.items()
        if isinstance(result, xr.Dataset)
        and result.attrs.get("analysis") != "transform"
        and "latent" in result
        and set(result["latent"].dims) == {"window", "component"}
    }


def _split(result: xr.Dataset) -> str:
    """How windows were kept out of the fit, in a few words."""
    if "fold" in result.variables:
        return f"{len(np.unique(result['fold']))} folds"
    held = _values(result, "held_out")
    return f"{held.mean():.0%} held out" if held.dtype == bool and held.any() else "none"


def _row(result: xr.Dataset) -> dict[str, Any]:
    explained = _values(result, "variance_explained")
    row = {
        "method": ", ".join(plugin["name"] for plugin in _record(result).get("plugins", [])),
        "components": result.sizes["component"],
        "windows": result.sizes["window"],
        "split": _split(result),
        "variance_explained": explained[-1] if len(explained) else np.nan,
    }
    columns = {name: _values(result, f"decoding_{name}") for name in SCORES}
    for place, label in enumerate(_values(result, "label")):
        row |= {f"{label}_{name}": one[place] for name, one in columns.items() if place < len(one)}
    return row


def _differences(result: xr.Dataset, first: xr.Dataset) -> list[str]:
    def same(*names: str) -> bool:
        pairs = ((_values(result, name), _values(first, name)) for name in names)
        return all(xr.Variable("x", one).equals(xr.Variable("x", other)) for one, other in pairs)

    truths = [str(name) for name in result if name in first and str(name).startswith("true_")]
    sources = [_record(one).get("source", {}).get("name") for one in (result, first)]
    windows = same("start", "stop", "segment") and result.sizes["window"] == first.sizes["window"]
    agrees = {
        "source": sources[0] == sources[1],
        "units": same(*AXES),
        "windows": windows,
        "split": same("held_out", "fold") if windows else _split(result) == _split(first),
        "labels": not windows or same(*truths),
    }
    return [what for what, shared in agrees.items() if not shared]


def _values(result: xr.Dataset, name: str) -> np.ndarray:
    return result[name].values.ravel() if name in result.variables else np.empty(0)


def _record(result: xr.Dataset) -> dict[str, Any]:
    """The provenance. Empty where a stranger's has another form."""
    try:
        record = dict(json.loads(result.attrs["provenance"]))
    except (KeyError, TypeError, ValueError):
        return {}
    return record if "ntm_nwb" in record else {}
