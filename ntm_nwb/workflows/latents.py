"""The fits of a reducer, put together as one result."""

from collections.abc import Iterable, Mapping
from typing import Any

import dask
import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.errors import listing
from ntm_nwb.recording.label_values import TAKEN, apart
from ntm_nwb.stats.variance import explained, orthonormal
from ntm_nwb.workflows import models
from ntm_nwb.workflows.decoding import decoding_scores, stored_labels
from ntm_nwb.workflows.request import Labelling
from ntm_nwb.workflows.samples import Samples, label_names
from ntm_nwb.workflows.states import prefixed
from ntm_nwb.workflows.validation import Fit, Fits, in_order
from ntm_nwb.workflows.word_ranks import word_ranks


def assemble(samples: Samples, fits: Fits, settings: Labelling, notes: list[str]) -> xr.Dataset:
    final, labels = fits.final, samples.labels
    training = final.parts[0]
    like = {name: training.labels[name].attrs for name in label_names(labels)}
    applied, decoded = final.joined(final.applied), final.joined(final.decoded)
    held_out, fold = final.fold.held_out, None
    if len(fits.tests) > 1:
        # Each window is decoded by the fit that never saw it.
        own = [test.fold.held_out for test in fits.tests]
        pieces = [
            test.joined(test.decoded).isel(window=mask, missing_dims="ignore")
            for test, mask in zip(fits.tests, own, strict=True)
        ]
        decoded = in_order(pieces, [np.flatnonzero(mask) for mask in own])
        held_out, fold = np.any(own, axis=0), np.argmax(own, axis=0).astype(np.int32)
    result = window_variables(applied, decoded, labels, like, held_out)
    if fold is not None:
        result["fold"] = "window", fold
    control = _control(fits.control, like)
    if fits.control and final.reducer.uses_labels:
        latent = fits.control.joined(fits.control.applied)["latent"].values
        # Its fold may have chosen another dimension.
        axis = "component" if latent.shape == result["latent"].shape else "control_component"
        result["control_latent"] = ("window", axis), latent
        result.update(stored_labels(control, "control_label_", like))
    result.update(decoding_scores(result, labels, control, settings, notes))
    seen = {name: _seen(labels[name], fits.tests) for name in like}
    notes += _unseen(labels, seen)
    if "vector" in labels:
        result = with_words(result, labels["vector"], seen[labels["vector"].attrs["label"]])

    described = models.call(
        final.reducer, "describe", final.state, training.activity, training.labels
    )
    described, variance = dask.compute(described, _variance(final))
    result["variance_explained"] = "component", variance
    result["training_mean"] = "unit", final.mean
    result.coords.update(samples.units)
    for part in (final.choice, final.state, described):
        notes += [] if part is None else part.attrs.get("notes", [])
    if described is not None:
        result.update(described.drop_vars(result.coords, errors="ignore"))
    for part in (
        final.choice,
        prefixed(final.state, "model_"),
        prefixed(final.decoder, "decoder_"),
    ):
        result.update(part)
    return result


def window_variables(
    applied: xr.Dataset,
    decoded: xr.Dataset,
    labels: xr.Dataset,
    like: Mapping[str, Any],
    held_out: np.ndarray,
) -> xr.Dataset:
    """``like`` has the attributes of each label that was decoded."""
    result = applied.drop_vars(["stretch", "flank"]).rename(step="trial_step")
    result.coords["component"] = np.arange(result.sizes["component"])
    result["held_out"] = "window", held_out
    result.update(stored_labels(decoded, "decoded_", like))
    result.update(stored_labels(labels, "true_", {k: v for k, v in like.items() if k in labels}))
    result.update(decoded.drop_vars(like))
    return result


def with_words(result: xr.Dataset, vector: xr.DataArray, seen: np.ndarray) -> xr.Dataset:
    """The word vectors, and how the true words rank among the candidates."""
    if "posterior" not in result:
        return result
    vector = vector.sel(candidate=result["candidate"].values)
    result = result.assign(vector=vector.reset_coords(drop=True))
    if "candidate_category" in vector.coords:
        result = result.drop_vars("candidate_category", errors="ignore")
        result["category"] = vector["candidate_category"].variable
    return result.merge(word_ranks(result, seen))


def as_given(result: xr.Dataset) -> xr.Dataset:
    """Labels with their own names, and their own types where no value is missing."""
    prefixes = ("true_", "decoded_", "control_label_")
    for name, label in result.data_vars.items():
        if str(name).startswith(prefixes) and "type" in label.attrs and label.dtype == float:
            cast = label.copy(data=np.nan_to_num(label.values).astype(label.attrs["type"]))
            result = result.assign({name: cast if cast.equals(label) else label})
    # Behind a prefix, a label needs no ending to keep it apart from a coordinate.
    names = {prefix + apart(name): prefix + name for prefix in prefixes for name in TAKEN}
    result = result.rename({old: new for old, new in names.items() if old in result})
    if "label" in result.dims:
        plain = {apart(name): name for name in TAKEN}
        result["label"] = [plain.get(name, name) for name in result["label"].values.tolist()]
    return result


def _control(control: Fit | None, like: Mapping[str, Any]) -> xr.Dataset:
    """Its shuffled labels, beside what it decodes."""
    if control is None:
        return xr.Dataset()
    real = [part.labels[list(like)].isel(window=part.real) for part in control.parts]
    decoded = stored_labels(control.joined(control.decoded), "decoded_", like)
    return control.joined(real).assign(decoded | {"held_out": ("window", control.fold.held_out)})


def _seen(label: xr.DataArray, tests: Iterable[Fit]) -> np.ndarray:
    """Whether each window's value occurs among those that its decoder was fitted on."""
    seen, values = np.ones(len(label), bool), pd.Series(label.values)
    for training, held_out in (test.fold for test in tests if label.attrs["kind"] == "category"):
        seen[held_out] = (values.isin(values[training]) | values.isna())[held_out]
    return seen


def _unseen(labels: xr.Dataset, seen: Mapping[str, np.ndarray]) -> list[str]:
    words = labels["vector"].attrs["label"] if "vector" in labels else None
    return [
        f'Values of "{name}" that occur only in held-out windows cannot be decoded, and count as '
        f"errors: {listing(map(str, pd.unique(labels[name].values[~own])), 8)}."
        for name, own in seen.items()
        if name != words and not own.all()
    ]


def _variance(fit: Fit) -> Any:
    """Regress the activity on the first k latents: fitted in training, judged where held out."""
    latents = (fit.applied[place]["latent"].values for place in (0, -1))
    fitted, tested = orthonormal(*latents)
    training, test = (
        part.activity.data[part.real] - fit.mean for part in (fit.parts[0], fit.parts[-1])
    )
    weights = fitted.T @ training
    cross = weights if len(fit.parts) == 1 else tested.T @ test
    total = (test**2).sum(dtype=float)
    return dask.delayed(_share)(weights, cross, tested.T @ tested, total)


def _share(weights: np.ndarray, cross: np.ndarray, gram: np.ndarray, total: float) -> np.ndarray:
    return explained(weights.astype(float), cross, gram) / max(total, 1e-30)
