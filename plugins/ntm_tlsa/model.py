"""The plugin: its parameters, and the way into the numerical code."""

from typing import Literal

import numpy as np
import xarray as xr

import ntm_nwb as ntm


class TLSA(ntm.Reducer):
    """Topographic latent source analysis: each image is a weighted sum of spherical sources,
    exp(-distance^2 / width). With labels, the weights are a linear function of the label, of a
    word's topic vector, or of a mental context that drifts from word to word."""

    citation = (
        "Manning JR, Gershman SJ, Norman KA, Blei DM. Factor topographic latent source analysis: "
        "factor analysis for brain images. Poster, Princeton University."
    )
    # Any context brings the single volumes behind a block's mean, which show the noise.
    context = 1e-3

    model: Literal["auto", "unsupervised", "supervised", "study", "recall"] = "auto"
    """What the weights follow: nothing, the label, a drifting context, or one that recalls also
    reinstate. By default the richest model that the labels allow."""
    intervals: bool = True
    """Give 90% intervals for centres and widths, by stochastic variational inference."""

    def choose(
        self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator
    ) -> xr.Dataset:
        from ntm_tlsa import analysis

        return analysis.choose(activity, labels, self.model, rng)

    def fit(
        self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator
    ) -> xr.Dataset:
        from ntm_tlsa import analysis

        assert self.components is not None
        return analysis.fit(activity, labels, self.components, self.model, rng)

    def transform(self, state: xr.Dataset, activity: xr.DataArray) -> np.ndarray:
        from ntm_tlsa import analysis

        return analysis.transform(state, activity)

    def decode(self, state: xr.Dataset, activity: xr.DataArray) -> xr.Dataset | None:
        from ntm_tlsa import analysis

        return analysis.decode(state, activity)

    def describe(self, state: xr.Dataset, activity: xr.DataArray, labels: xr.Dataset) -> xr.Dataset:
        from ntm_tlsa import analysis

        return analysis.describe(state, activity, labels, self.intervals)
