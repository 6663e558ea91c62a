"""PCA on dask arrays."""

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed

import ntm_nwb as ntm


class PCA(ntm.Reducer):
    """Principal component analysis: the orthogonal directions along which activity varies most."""

    citation = "Pearson K (1901). Philosophical Magazine 2, 559-572."
    lazy = True
    uses_labels = False

    def fit(self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator) -> Delayed:
        return dask.delayed(_fit)(activity.data, self.components)

    def transform(self, state: xr.Dataset, activity: xr.DataArray) -> xr.DataArray:
        latent = (activity.data - state["mean"].values) @ state["loading"].values.T
        return xr.DataArray(latent, dims=("window", "component"))

    def describe(self, state: xr.Dataset, activity: xr.DataArray, labels: xr.Dataset) -> xr.Dataset:
        return state[["loading"]]


def _fit(values: np.ndarray, components: int) -> xr.Dataset:
    from sklearn import decomposition

    model = decomposition.PCA(components, random_state=0).fit(values)
    return xr.Dataset(
        {"mean": ("unit", model.mean_), "loading": (("component", "unit"), model.components_)}
    )
