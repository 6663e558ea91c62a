"""Stored topics or a stored model in other windows, such as sleep after a maze."""

import json
from dataclasses import replace
from os import PathLike
from typing import Any

import pandas as pd
import xarray as xr

from ntm_nwb import store
from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.recording.activity import with_axis
from ntm_nwb.recording.axes import AXES, conditions_on
from ntm_nwb.recording.recording import Recording
from ntm_nwb.sources.arrays import is_array
from ntm_nwb.sources.nifti_fitted import as_fitted
from ntm_nwb.workflows.cluster import cluster
from ntm_nwb.workflows.reduce import signal_defaults
from ntm_nwb.workflows.request import Labelling, make_request, open_source
from ntm_nwb.workflows.transform_latents import apply_model
from ntm_nwb.workflows.transform_topics import apply_topics


def transform(result: xr.Dataset | str | PathLike[str], source: Any, **options: Any) -> xr.Dataset:
    """Activations of stored topics, or latents of a stored model, in other windows.

    ``result`` is what ``ntm.topics`` or ``ntm.reduce`` returned, or a file that holds one such
    result. Nothing is fitted again, and units are matched by id. The options choose windows and
    labels, as for ``ntm.topics``; without ``windows`` and ``bin``, time is tiled at the width
    that was fitted on, and so are the windows of a model that was fitted on bins.
    """
    if not isinstance(result, xr.Dataset):
        result = choose_result(result, None)[1]
    if not _is_fitted(result):
        raise NtmError(
            "this result holds no fitted topics or model.\n"
            "Give one that ntm.topics or ntm.reduce returned."
        )
    stored, topics = json.loads(result.attrs["provenance"]), "signal_filter" in result
    width = stored["time_scales"]["window"]
    if not topics and is_array(source):
        options.setdefault("step", width)
    recording = open_source(source, options, counts=topics)
    # A model of bins knows nothing of whole intervals; topics add up over any length.
    binned = not topics and (stored["options"]["bin"] or not stored["options"]["windows"])
    if options.get("bin") is None and (options.get("windows") is None or binned):
        options["bin"] = width
    if not topics:
        recording = with_axis(recording, stored["axis"])[0]
        if "grid" in result.attrs:
            grid, orders = json.loads(result.attrs["grid"]), stored["source"].get("detrend")
            recording = as_fitted(recording, grid, result["voxel"].values, orders)
        options = signal_defaults(recording, options)
    settings = Labelling.parse(options)
    if settings.where:
        raise NtmError("a stored result brings its own units.\nLeave out --where.")
    with cluster(settings.scheduler):
        matched = _same_columns(result, _same_units(result, recording), stored)
        if recording.source.get("identifier") != stored["source"].get("identifier"):
            note = (
                f"The {'topics come' if topics else 'model comes'} from another file, "
                f"{stored['source']['name']}; units with the same id are taken to be "
                "the same cells."
            )
            matched = replace(matched, notes=(*matched.notes, note))
        if topics:
            return apply_topics(result, stored, make_request(matched, settings), settings)
        return apply_model(result, stored, matched, settings)


def choose_result(path: str | PathLike[str], name: str | None) -> tuple[str, xr.Dataset]:
    """The named topics or model in a result file, or its only one."""
    fitted = {key: found for key, found in store.load(path).items() if _is_fitted(found)}
    if not fitted:
        raise NtmError(
            f"{path} holds no fitted topics or model.\nGive a result of ntm topics or ntm reduce."
        )
    if name is None and len(fitted) == 1:
        name = next(iter(fitted))
    if name is None or name not in fitted:
        cause = (
            f'no fitted topics or model named "{name}"'
            if name
            else f"{len(fitted)} sets of topics or models"
        )
        raise NtmError(
            f"{path} holds {cause}.\nChoose with --result among: {listing(fitted)}."
            + suggestion(name or "", fitted, "--result")
        )
    return name, fitted[name]


def _is_fitted(result: xr.Dataset) -> bool:
    return "signal_filter" in result or "training_mean" in result


def _same_units(result: xr.Dataset, recording: Recording) -> Recording:
    if "unit" not in result.dims or "counts" in recording.source:  # an array's are its columns
        return recording
    wanted, rows = result["unit"].values.astype(str), result["unit_row"].values
    ids = pd.Index(recording.unit_table["id"].astype(str))
    if rows.max(initial=-1) >= len(ids) or (ids[rows] != wanted).any():
        if missing := [unit for unit in wanted if unit not in ids]:
            raise NtmError(
                f"{len(missing):,} of the result's {len(wanted):,} units are not in "
                f"{recording.name}: {listing(missing, 5)}.\nGive a source with the same sorting."
            )
        if len(rows := ids.get_indexer_for(wanted)) > len(set(wanted)):
            raise NtmError(
                f"unit ids repeat in {recording.name}, so the result's units cannot be told apart."
                "\nGive a source with the same units table."
            )
    return replace(recording, order=rows)


def _same_columns(result: xr.Dataset, recording: Recording, stored: dict) -> Recording:
    where = stored["options"]["where"]
    if result.sizes.get("unit"):  # they are matched by id, so only conditions on the rest remain
        where = [f"{axis}.{one}" for axis in AXES[1:] for one in conditions_on(axis, where, False)]
    matched = replace(recording, where=tuple(where))
    for axis in set(AXES[1:]) & set(result.dims):
        present = [name for name, series in matched.signals.items() if series.kind == axis]
        if len(present) > 1 and not set(present) & set(matched.chosen):
            used = dict.fromkeys(result[f"{axis}_series"].values.tolist())
            matched = replace(
                matched, chosen=(*matched.chosen, *(one for one in used if one in present))
            )
        if not matched.axis(axis)[axis].variable.equals(result[axis].variable):
            raise NtmError(
                f"the {axis}s of {recording.name} are not those that the result was fitted on.\n"
                "Give a source with the same series."
            )
    return matched
