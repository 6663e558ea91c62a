"""The latents and decoded labels of a stored model in other windows."""

from functools import partial

import dask
import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.label_values import apart, label_values
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import stage
from ntm_nwb.workflows import models
from ntm_nwb.workflows.cluster import check_workers
from ntm_nwb.workflows.decoding import decoding_scores
from ntm_nwb.workflows.glossary import annotate
from ntm_nwb.workflows.latents import as_given, window_variables, with_words
from ntm_nwb.workflows.layout import Layout, trials_of
from ntm_nwb.workflows.reduce import reducer_memory
from ntm_nwb.workflows.request import Labelling, Request, cut_request
from ntm_nwb.workflows.samples import Samples, label_names
from ntm_nwb.workflows.states import stored_state
from ntm_nwb.workflows.validation import in_order


def apply_model(
    result: xr.Dataset, stored: dict, recording: Recording, settings: Labelling
) -> xr.Dataset:
    """Every label that the model knows is decoded; those among the options are also scored."""
    reducer, axis = registry().restore(stored["plugins"][0]), stored["axis"]
    check_workers([reducer])
    request = cut_request(recording, settings, 1, partial(reducer_memory, reducer))
    windows, width = request.windows, stored["time_scales"]["window"]
    if abs(windows.width / width - 1) > 0.1:
        request.notes.append(
            f"The model was fitted on windows of {width:g} s and is applied to windows of "
            f"{windows.width:g} s, as if time ran at another speed."
        )
    if "decodable" in result and not result["decodable"].all():
        weak = result["label"].values[~result["decodable"].values]
        request.notes.append(
            f"The model was not shown to decode {listing(weak)}, so those values may mean nothing."
        )
    known = (str(name)[5:] for name in result.data_vars if str(name).startswith("true_"))
    like = {apart(name): dict(result[f"decoded_{name}"].attrs) for name in known}
    everywhere = np.ones(len(windows), bool)
    labels = _labels(request, settings, like)
    trial = trials_of(recording, windows, settings.label)
    with stage("Applying the model"):
        layout = Layout.of(recording, axis, windows, trial, reducer.context)
        samples = Samples.read(recording, axis, layout, labels, width)
        if (columns := samples.activity.sizes["unit"]) != result.sizes[axis]:
            raise NtmError(
                f"the model was fitted on {result.sizes[axis]:,} {axis}s, and {recording.name} "
                f"has {columns:,}.\nGive the same ones, in the same order."
            )
        part = samples.part(everywhere, result["training_mean"].values)
        (applied,) = dask.compute(models.apply(reducer, stored_state(result, "model_"), part))
        decoded = models.decoded_by(stored_state(result, "decoder_"), applied)
        applied, decoded = (in_order([one], [part.windows]) for one in (applied, decoded))
        found = window_variables(applied, decoded, labels, like, _new(result, stored, request))
        found.update(decoding_scores(found, labels, xr.Dataset(), settings, request.notes))
    if "vector" in result and (words := result["vector"].attrs["label"]) in labels:
        fitted_on = result[f"true_{words}"].values[_fitted_on(result)]
        seen = np.isin(found[f"true_{words}"].values, fitted_on)
        vector = result["vector"]
        if "category" in result:
            vector = vector.assign_coords(candidate_category=result["category"].variable)
        found = with_words(found, vector, seen)
    found.coords.update(result["training_mean"].coords)
    return annotate(
        as_given(found).assign_attrs(request.attrs("transform", [], fitted=stored, axis=axis))
    )


def _labels(request: Request, settings: Labelling, like: dict) -> xr.Dataset:
    periods = {name: attrs["period"] for name, attrs in like.items()}
    everywhere = np.ones(len(request.windows), bool)
    labels = label_values(request.recording, request.windows, settings.label, periods, everywhere)
    for name in label_names(labels):
        if name not in like:
            raise NtmError(
                f'the model was not fitted on a label "{name}".\nIts labels: {listing(like)}.'
            )
        labels[name].attrs = like[name]
    return labels.drop_attrs(deep=False)


def _fitted_on(result: xr.Dataset) -> np.ndarray:
    return ~result["held_out"].values | ("fold" in result)


def _new(result: xr.Dataset, stored: dict, request: Request) -> np.ndarray:
    """Whether each window lies outside the time that the model was fitted on."""
    windows, source = request.windows, request.recording.source
    same = all(source.get(key) == stored["source"].get(key) for key in ("identifier", "name"))
    if not same or "counts" in source:  # an array has no clock to tell by
        return np.ones(len(windows), bool)
    fitted = result[["start", "stop", "segment"]].isel(window=_fitted_on(result))
    segment = fitted["segment"].values.clip(max=len(windows.segments.offsets) - 1)
    edges = np.column_stack([fitted["start"], fitted["stop"]])
    return windows.outside(edges + np.array(windows.segments.offsets)[segment, None])
