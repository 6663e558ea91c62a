"""From images to source weights, and back."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist

from ntm_tlsa.field import Fit
from ntm_tlsa.space import Space

BLOCK = 4096  # signals
LEAST_GAIN = 0.05  # keeps the weights of full rank


def source_state(space: Space, fit: Fit, activity: xr.DataArray, scale: float) -> xr.Dataset:
    """The sources, strongest first, with the matrices that turn ``overlaps`` into weights.

    ``orthonormal`` gives coordinates in which white noise stays white, for the decoders.
    """
    order = np.argsort(-(fit.weights**2).sum(1) * fit.gram.diagonal(), kind="stable")
    center, width = space.outside(fit.sources[order])
    state = xr.Dataset(
        {
            "center": (("component", "axis"), center),
            "width": ("component", width),
            "position": (("unit", "axis"), np.nan_to_num(space.position)),
            "used": ("unit", space.used),
            "mean": ("unit", activity.values.mean(0, dtype=float).astype(np.float32)),
        },
        {"axis": space.axes},
    )
    size, turn = np.linalg.eigh(fit.gram[np.ix_(order, order)])
    orthonormal = turn / np.sqrt(size) @ turn.T
    plain = overlaps(state, activity) @ orthonormal
    power, turn = np.linalg.eigh(plain.T @ plain / len(plain) / (fit.noise * scale**2))
    shrink = turn * _gain(power, len(order) / len(plain)) @ turn.T
    mean = sum(part @ state["mean"].values[units] for units, part in maps(state))
    square = ("component", "other_component")
    return state.assign(
        orthonormal=(square, orthonormal / scale),
        unmix=(square, orthonormal @ shrink @ orthonormal),
        mean_weight=("component", mean @ orthonormal @ orthonormal),
    )


def maps(state: xr.Dataset) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of the maps (component, unit); 0 at signals that were not used."""
    center, width = state["center"].values, state["width"].values[:, None]
    for first in range(0, state.sizes["unit"], BLOCK):
        units = slice(first, first + BLOCK)
        power = cdist(center, state["position"].values[units], "sqeuclidean") / width
        yield units, np.exp(-power.clip(max=30), dtype=np.float32) * state["used"].values[units]


def overlaps(state: xr.Dataset, activity: xr.DataArray) -> np.ndarray:
    """The product (window, component) of each map with each image, less the mean image."""
    total = np.zeros((activity.sizes["window"], state.sizes["component"]))
    for units, part in maps(state):
        for first in range(0, len(total), BLOCK):
            rows = slice(first, first + BLOCK)
            total[rows] += (activity.values[rows, units] - state["mean"].values[units]) @ part.T
    return total


def examples(state: xr.Dataset, activity: xr.DataArray) -> xr.Dataset:
    """Up to four images, evenly spread, beside what the sources make of them."""
    real = np.flatnonzero(~activity["flank"].values)
    shown = activity[real[np.linspace(0, len(real) - 1, min(4, len(real))).astype(int)]]
    change = overlaps(state, shown) @ state["unmix"].values
    rebuilt = np.hstack([change @ part for _, part in maps(state)]) + state["mean"].values
    scale, units = activity.attrs.get("scale", 1.0), {"units": activity.attrs.get("units", "a.u.")}
    return xr.Dataset(
        {
            "original": (("example", "unit"), shown.values * scale, units),
            "reconstruction": (("example", "unit"), (rebuilt * scale).astype(np.float32), units),
            "mean_image": ("unit", state["mean"].values * scale, units),
        }
    )


def _gain(power: np.ndarray, ratio: float) -> np.ndarray:
    """The shrinkage of least squared error for directions with this power, in noise variances.

    Gavish and Donoho (2017), "Optimal shrinkage of singular values", for ``ratio`` columns a row.
    """
    power = power.clip((1 + np.sqrt(ratio)) ** 2)
    return (np.sqrt(((power - ratio - 1) ** 2 - 4 * ratio).clip(0)) / power).clip(LEAST_GAIN)
