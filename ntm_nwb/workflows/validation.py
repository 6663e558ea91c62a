"""Fit a reducer on every fold, on shuffled labels and for good, all side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import dask
import numpy as np
import xarray as xr

from ntm_nwb.plugin.bases import Reducer
from ntm_nwb.plugin.blame import refuse
from ntm_nwb.recording.tasks import shared, stage
from ntm_nwb.workflows import models
from ntm_nwb.workflows.folds import Fold, Folds
from ntm_nwb.workflows.samples import Part, Samples
from ntm_nwb.workflows.seeds import generator


@dataclass
class Fit:
    """A fit as it advances. ``parts`` are the training windows, and then all others."""

    number: int  # of its random stream
    fold: Fold
    mean: np.ndarray  # of each unit in training
    parts: list[Part]
    reducer: Reducer
    choice: xr.Dataset = field(default_factory=xr.Dataset)
    state: xr.Dataset = field(default_factory=xr.Dataset)
    applied: Sequence[xr.Dataset] = ()  # for each part
    decoder: xr.Dataset = field(default_factory=xr.Dataset)
    decoded: Sequence[xr.Dataset] = ()  # for each part

    def joined(self, pieces: Sequence[xr.Dataset]) -> xr.Dataset:
        """Something of each part, as one Dataset in the order of all windows."""
        return in_order(pieces, [part.windows for part in self.parts])


@dataclass(frozen=True)
class Fits:
    final: Fit
    tests: list[Fit]  # with --holdout, the final one
    control: Fit | None  # the last of them again, on shuffled labels


def in_order(pieces: Sequence[xr.Dataset], windows: Sequence[np.ndarray]) -> xr.Dataset:
    if "window" not in pieces[0].dims:
        return xr.Dataset()
    whole = xr.concat(pieces, "window", "minimal", "minimal", "override", join="outer")
    order = np.argsort(np.concatenate(windows))
    return whole.isel(window=order).drop_attrs(deep=False)


def fit_all(samples: Samples, folds: Folds, reducer: Reducer, seed: int) -> Fits:
    every = [folds.final, *(fold for fold in folds.tests if fold is not folds.final)]
    with stage("Counting"):
        means = dask.compute(*(samples.mean(fold.training) for fold in every))
    fits = []
    for number, (fold, mean) in enumerate(zip(every, means, strict=True)):
        masks = (mask for mask in (fold.training, ~fold.training) if mask.any())
        parts = [samples.part(mask, mean.values) for mask in masks]
        fits.append(Fit(number, fold, mean.values, parts, reducer))
    if reducer.components is None:
        with stage("Choosing the dimension"):
            _choose(fits, seed)
    tests, control = fits[len(fits) - len(folds.tests) :], None
    if samples.labels and tests:
        last, rng = tests[-1], generator(seed, "control")
        shuffled = [part.shuffled(rng) for part in last.parts]
        control = Fit(last.number, last.fold, last.mean, shuffled, last.reducer)
    with stage("Fitting"):
        _fit([*fits, control] if control and reducer.uses_labels else fits, seed)
    if control and not reducer.uses_labels:
        control.applied = last.applied
    with stage("Decoding"):
        _decode([*fits, control] if control else fits)
    return Fits(fits[0], tests, control)


def _choose(fits: list[Fit], seed: int) -> None:
    """Each fold chooses for itself, as the choice is part of the fit."""
    streams = [generator(seed, "dimension", fit.number) for fit in fits]
    own = dask.compute(
        *(
            models.call(fit.reducer, "choose", fit.parts[0].activity, fit.parts[0].labels, rng)
            for fit, rng in zip(fits, streams, strict=True)
        )
    )
    choices = dask.compute(
        *(
            models.choose_for(fit.parts[0], rng) if choice is None else choice
            for fit, choice, rng in zip(fits, own, streams, strict=True)
        )
    )
    for fit, choice in zip(fits, choices, strict=True):
        if not isinstance(choice, xr.Dataset) or not choice.get("components", 0) >= 1:
            refuse(fit.reducer, "choose", "no Dataset with components")
        fit.reducer = fit.reducer.model_copy(update={"components": int(choice["components"])})
        fit.choice = choice.drop_vars("components")


def _fit(fits: list[Fit], seed: int) -> None:
    states = dask.compute(
        *(
            models.call(
                fit.reducer,
                "fit",
                fit.parts[0].activity,
                fit.parts[0].labels,
                generator(seed, "fit", fit.number),
            )
            for fit in fits
        )
    )
    for fit, state in zip(fits, states, strict=True):
        fit.state = models.checked_state(fit.reducer, state)
    # What a stored state lacks, a fresh one must not be able to lean on.
    applied = dask.compute(
        *(
            [
                models.apply(fit.reducer, fit.state.drop_attrs(deep=False), part)
                for part in fit.parts
            ]
            for fit in fits
        )
    )
    for fit, own in zip(fits, applied, strict=True):
        fit.applied = own


def _decode(fits: list[Fit]) -> None:
    tasks = []
    for fit in fits:
        applied = [shared(one) for one in fit.applied]
        decoder = dask.delayed(models.train_decoder)(applied[0], shared(fit.parts[0].labels))
        tasks.append((decoder, [dask.delayed(models.decoded_by)(decoder, one) for one in applied]))
    for fit, (decoder, decoded) in zip(fits, dask.compute(*tasks), strict=True):
        fit.decoder, fit.decoded = decoder, decoded
