"""Fitting the models of words: source weights are a linear function of vectors or contexts."""

import numpy as np
import pandas as pd
import xarray as xr

import ntm_nwb as ntm
from ntm_tlsa.context import Experiment, study_events
from ntm_tlsa.events import Events

FEWEST_EVENTS = 4
MOST_PROBABILITIES = 50_000_000


def vectors_of(labels: xr.Dataset, model: str) -> xr.DataArray | None:
    """The candidates' vectors (candidate, feature). For a context model, categories will do."""
    if "vector" in labels and model != "unsupervised":
        vectors = labels["vector"].transpose("candidate", "feature")
    elif model in ("study", "recall"):
        kinds = {name: label.attrs.get("kind") for name, label in labels.data_vars.items()}
        names = [name for name, kind in kinds.items() if kind == "category" and name != "phase"]
        if not names:
            raise ntm.NtmError(
                f"the {model} model follows a sequence of words, and no label holds any.\n"
                "Give --label word, with --vectors for their meanings."
            )
        name = "word" if "word" in names else names[0]
        words = pd.unique(labels[name].values[labels[name].notnull().values])
        vectors = xr.DataArray(np.eye(len(words)), {"candidate": words}, ("candidate", "feature"))
        vectors.attrs["label"] = name
    else:
        return None
    check_size(labels.sizes["window"], len(vectors))
    if model == "recall" and not has_phases(labels):
        raise ntm.NtmError(
            'the recall model needs a label "phase" that is "study" for some events and "recall" '
            "for others.\nAdd --label phase, or use --tlsa-model study."
        )
    return vectors


def check_size(windows: int, candidates: int) -> None:
    if windows * candidates > MOST_PROBABILITIES:
        raise ntm.NtmError(
            f"a posterior over {candidates:,} words for {windows:,} windows exceeds the limit of "
            f"{MOST_PROBABILITIES:,} values.\nGive fewer words, or use --windows events."
        )


def has_phases(labels: xr.Dataset) -> bool:
    return "phase" in labels and {"study", "recall"} <= set(labels["phase"].values)


def experiment_of(
    weights: np.ndarray, activity: xr.DataArray, labels: xr.Dataset, vectors: xr.DataArray
) -> Experiment:
    label = labels[vectors.attrs["label"]]
    word = pd.Index(vectors["candidate"].values).get_indexer(label.values)
    events = Events.of(activity, bool(label.attrs.get("per_trial")), word >= 0)
    if (
        len(events.first) < FEWEST_EVENTS
        or not np.ptp(vectors.values[word[word >= 0]], axis=0).any()
    ):
        raise ntm.NtmError(
            f'only {len(events.first)} training events have a vector for their "{label.name}", or '
            f"all have the same.\nAt least {FEWEST_EVENTS} are needed, of words that differ."
        )
    word = word[events.first]
    phase = labels["phase"].values[events.first] if has_phases(labels) else np.full(len(word), "")
    studied = study_events(word, phase == "recall")
    return Experiment(events, vectors.values[word].astype(float), studied, events.means(weights))


def fit_words(experiment: Experiment, vectors: xr.DataArray, model: str) -> xr.Dataset:
    """The encoding, turned so that each ``direction`` is a scalar problem of its own.

    Along each, words have variance 1 and so has the noise, and the context is seen with a ``gain``.
    """
    if model == "auto":
        model = "recall" if (experiment.studied >= 0).any() else "study"
    notes = []
    if model == "supervised":
        drift, reinstatement = 1.0, 0.0
        white = experiment.whitening(drift, reinstatement)
    else:
        drift, reinstatement, white = experiment.rates(model == "recall")
        if not experiment.drifts(drift, reinstatement, white):
            notes.append(
                "A drifting context does not predict the images clearly better than the present "
                "word alone, so the drift rate is no evidence of one."
            )
    slope, level, _ = experiment.encoding(drift, reinstatement, white)

    average = vectors.values.mean(0, dtype=float)
    places, spread, axes = np.linalg.svd(vectors.values - average, full_matrices=False)
    kept, count = spread > 1e-5 * spread[0], len(places)
    back = spread[kept, None] * axes[kept] / np.sqrt(count)
    turn, gain, seen = np.linalg.svd(back @ slope, full_matrices=False)
    return xr.Dataset(
        {
            "word_model": model,
            "word_label": vectors.attrs["label"],
            "word_per_trial": len(experiment.weights) < (experiment.events.of_window >= 0).sum(),
            "word_name": ("known_word", vectors["candidate"].values.tolist()),
            "word_place": (("known_word", "direction"), np.sqrt(count) * places[:, kept] @ turn),
            "word_filter": (("component", "direction"), white @ seen.T),
            "word_level": ("direction", seen @ level),
            "word_ramp": ("direction", seen @ (average @ slope)),
            "word_gain": ("direction", gain),
            "word_back": (("direction", "word_feature"), turn.T @ back),
            "word_mean": ("word_feature", average),
            "word_variance": ("word_feature", (back**2).sum(0)),
            "drift_rate": drift,
            "reinstatement": reinstatement,
            "recall_share": (experiment.studied >= 0).mean() * (model == "recall"),
        },
        attrs={"notes": notes},
    )
