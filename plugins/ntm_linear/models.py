"""PCA and factor analysis, block by block."""

from typing import ClassVar

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed

import ntm_nwb as ntm
from ntm_linear.blocks import UNITS, Block, covariance, covariance_times, signed_root, split
from ntm_linear.search import Search

FEW_UNITS = 1024  # up to here the covariance is formed, and the fit is exact
LARGE = 20_000_000  # values from which on products are costly
ROUNDS = 5  # updates of the private variances after each product


class Linear(ntm.Reducer):
    """Latents that are weighted sums of centred activity."""

    lazy = True
    uses_labels = False
    factors: ClassVar[bool]
    products: ClassVar[int]  # with the covariance, for a large recording

    sqrt: bool = False
    """Take the square root of the activity first, which evens out the noise of spike counts."""

    def fit(self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator) -> Delayed:
        windows, units = activity.shape
        if not self.components or self.components > min(windows, units):
            raise ntm.NtmError(
                f"{units} units in {windows} windows cannot give {self.components} components.\n"
                f"Use --components {min(windows, units)} or fewer."
            )
        counts = activity.attrs["counts"]
        blocks = [dask.delayed(Block)(one, counts, self.sqrt) for one in split(activity.data)]
        mean = dask.delayed(np.concatenate)([block.mean for block in blocks])
        variance = dask.delayed(np.concatenate)([block.variance for block in blocks])
        scale = dask.delayed(_scale)(variance, self._standardizes)
        search = dask.delayed(Search.start)(self.components, self.factors, scale)
        if units <= FEW_UNITS:
            search = search.solved(dask.delayed(covariance)(blocks))
        else:
            for _ in range(self.products * (1 if activity.size > LARGE else 4)):
                directions = search.proposal()
                product = covariance_times(blocks, search.scaled(directions))
                search = search.extended(directions, product, ROUNDS)
        return dask.delayed(_state)(search, mean, variance)

    def transform(self, state: xr.Dataset, activity: xr.DataArray) -> Delayed:
        mean, projection = state["mean"].values, state["projection"].values
        parts = [
            dask.delayed(_project)(
                block, mean[at : at + UNITS], projection[at : at + UNITS], self.sqrt
            )
            for at, block in zip(range(0, len(mean), UNITS), split(activity.data), strict=True)
        ]
        while len(parts) > 1:  # in a tree, so that few parts wait in memory
            parts = [dask.delayed(sum)(parts[at : at + 4]) for at in range(0, len(parts), 4)]
        return parts[0]

    def describe(self, state: xr.Dataset, activity: xr.DataArray, labels: xr.Dataset) -> xr.Dataset:
        return state.drop_vars(["mean", "projection"])

    @property
    def _standardizes(self) -> bool:
        return True


class PCA(Linear):
    """Principal component analysis: the orthogonal directions along which activity varies most."""

    citation = (
        "Pearson K (1901). On lines and planes of closest fit to systems of points in space. "
        "Philosophical Magazine 2, 559-572."
    )
    factors = False
    products = 5

    standardize: bool = False
    """Divide each unit by its standard deviation, so that busy units do not dominate."""

    @property
    def _standardizes(self) -> bool:
        return self.standardize


class FactorAnalysis(Linear):
    """Factor analysis: a few Gaussian factors explain what units share, and each unit has private
    noise besides. It is fitted by maximum likelihood."""

    citation = (
        "Lawley DN (1940). The estimation of factor loadings by the method of maximum likelihood. "
        "Proceedings of the Royal Society of Edinburgh 60, 64-82."
    )
    factors = True
    products = 8


def _scale(variance: np.ndarray, standardize: bool) -> np.ndarray:
    varies = variance > 0
    return varies / np.sqrt(np.where(varies & standardize, variance, 1))


def _state(search: Search, mean: np.ndarray, variance: np.ndarray) -> xr.Dataset:
    state = xr.Dataset({"mean": ("unit", mean)})
    loading = weights = search.loading()
    if search.factors:
        weights = loading / search.private[:, None]
        weights = weights @ np.linalg.inv(np.eye(search.components) + loading.T @ weights)
        loading = loading * np.sqrt(variance)[:, None]
        state["private_variance"] = "unit", search.private * variance
    largest = np.take_along_axis(loading, np.abs(loading).argmax(0)[None], 0)
    sign = np.where(largest < 0, -1, 1)
    state["loading"] = ("component", "unit"), (loading * sign).T
    state["projection"] = ("unit", "component"), search.scaled(weights * sign)
    return state


def _project(
    values: np.ndarray, mean: np.ndarray, projection: np.ndarray, root: bool
) -> np.ndarray:
    centred = (signed_root(values) if root else values) - mean.astype(np.float32)
    return centred @ projection.astype(np.float32)
