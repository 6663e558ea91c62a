"""The steps of the plugin, each from the core's arrays to a Dataset."""

import numpy as np
import xarray as xr
from scipy.special import ndtri

import ntm_nwb as ntm
from ntm_tlsa import weights, words
from ntm_tlsa.contiguity import contiguity
from ntm_tlsa.dimension import choose_count
from ntm_tlsa.field import Field
from ntm_tlsa.point import point_fit
from ntm_tlsa.reading import decode_words
from ntm_tlsa.space import Space, condensed
from ntm_tlsa.supervised import decode_labels, fit_labels
from ntm_tlsa.variational import posterior

MOST_SOURCES = 1000
INTERVAL = 0.9


def choose(
    activity: xr.DataArray, labels: xr.Dataset, model: str, rng: np.random.Generator
) -> xr.Dataset:
    words.vectors_of(labels, model)  # a mistake should not wait for the search
    activity = _usable(activity)
    space = Space.of(activity)
    labelled = bool(labels) and model != "unsupervised"
    return choose_count(space.points, space.standardised(activity)[0], labelled, rng)


def fit(
    activity: xr.DataArray, labels: xr.Dataset, count: int, model: str, rng: np.random.Generator
) -> xr.Dataset:
    activity, labels = _usable(activity), labels.isel(window=_rows(activity), missing_dims="ignore")
    space, vectors = Space.of(activity), words.vectors_of(labels, model)
    named = [str(name) for name, label in labels.data_vars.items() if label.dims == ("window",)]
    if model == "supervised" and not named:
        raise ntm.NtmError("the supervised model needs a label.\nGive one with --label.")
    if count > (most := min(space.used.sum(), MOST_SOURCES)):
        raise ntm.NtmError(
            f"tlsa cannot fit {count:,} sources to {space.used.sum():,} {space.noun} that vary and "
            f"have a position.\nUse --components {most} or fewer."
        )
    images, scale = space.standardised(activity)
    field = condensed(space.points, images, rng)
    del images
    state = weights.source_state(space, point_fit(field, count), activity, scale)
    state["seed"], notes = rng.integers(2**31), _notes(space, activity)
    if named and model != "unsupervised":
        plain = _plain(state, activity)
        if vectors is not None:
            experiment = words.experiment_of(plain, activity, labels, vectors)
            part = words.fit_words(experiment, vectors, model)
            state, notes = state.merge(part), notes + part.attrs["notes"]
            named.remove(vectors.attrs["label"])
        state = state.merge(fit_labels(plain, labels[named]))
    return state.assign_attrs(notes=notes)


def transform(state: xr.Dataset, activity: xr.DataArray) -> np.ndarray:
    return weights.overlaps(state, activity) @ state["unmix"].values + state["mean_weight"].values


def decode(state: xr.Dataset, activity: xr.DataArray) -> xr.Dataset | None:
    if "word_model" not in state and "cell0_slope" not in state:
        return None
    real = ~activity["flank"].values
    windows = activity if real.all() else activity[real]
    plain = _plain(state, windows)
    decoded = decode_labels(state, plain, windows)
    if "word_model" in state:
        decoded = decoded.merge(decode_words(state, plain, windows))
    return decoded.isel(window=(np.cumsum(real) - 1).clip(0))  # the core drops the flanks' rows


def describe(
    state: xr.Dataset, activity: xr.DataArray, labels: xr.Dataset, intervals: bool
) -> xr.Dataset:
    rng = np.random.default_rng(int(state["seed"]))
    found = state[["center", "width"]].merge(weights.examples(state, activity))
    if intervals:
        found = found.merge(_intervals(state, _usable(activity), rng))
    if units := activity.attrs.get("space_units"):
        for name in found.data_vars:
            if str(name).startswith(("center", "width")):
                found[name] = found[name].assign_attrs(units=units + "^2" * ("width" in str(name)))
    model = state["word_model"].item() if "word_model" in state else ""
    if model in ("study", "recall"):
        found["drift_rate"] = state["drift_rate"]
    if model == "recall":
        found["reinstatement"] = state["reinstatement"]
    if (
        model
        and words.has_phases(labels)
        and (vectors := words.vectors_of(labels, model)) is not None
    ):
        experiment = words.experiment_of(_plain(state, activity), activity, labels, vectors)
        found = found.merge(contiguity(experiment, rng))
    return found


def _intervals(state: xr.Dataset, activity: xr.DataArray, rng: np.random.Generator) -> xr.Dataset:
    """They are stretched to hold the point estimate, where the posterior has moved off it."""
    space, center, width = Space.of(activity), state["center"].values, state["width"].values
    field = Field(space.points, space.standardised(activity)[0])
    mean, covariance = posterior(field, field.solve(space.inside(center, width)), rng)
    middle, usual = space.outside(mean)
    reach = ndtri((1 + INTERVAL) / 2)
    variance = np.einsum("da,kde,ea->ka", space.frame, covariance[:, :-1, :-1], space.frame)
    half = reach * space.spacing * np.sqrt(variance)
    factor = np.exp(reach * np.sqrt(covariance[:, -1, -1]).clip(max=10))
    return xr.Dataset(
        {
            "center_low": (("component", "axis"), np.minimum(middle - half, center)),
            "center_high": (("component", "axis"), np.maximum(middle + half, center)),
            "width_low": ("component", np.minimum(usual / factor, width)),
            "width_high": ("component", np.maximum(usual * factor, width)),
        }
    )


def _rows(activity: xr.DataArray) -> np.ndarray | slice:
    """The windows and the single volumes, without the flanks around trials."""
    wanted = ~activity["flank"].values | (activity["trial"].values < 0)
    return slice(None) if wanted.all() else wanted


def _usable(activity: xr.DataArray) -> xr.DataArray:
    return activity[_rows(activity)]


def _plain(state: xr.Dataset, activity: xr.DataArray) -> np.ndarray:
    return weights.overlaps(state, activity) @ state["orthonormal"].values


def _notes(space: Space, activity: xr.DataArray) -> list[str]:
    notes = []
    if unplaced := np.isnan(space.position).any(1).sum():
        notes.append(f"{unplaced:,} {space.noun} have no position, so tlsa left them out.")
    probes = (
        set(activity["unit_probe"].values.astype(str)) if "unit_probe" in activity.coords else ()
    )
    if "depth" in space.axes and len(probes) > 1:
        notes.append(
            "Only depth places these signals, so tlsa treats their probes as one. "
            "Select a probe with --where."
        )
    return notes
