"""The supervised model for labels without topic vectors: weights are a function of the label."""

import numpy as np
import xarray as xr

import ntm_nwb as ntm
from ntm_tlsa.encoding import Encoding, regress, whitening

LENGTHS = (0.08, 0.25)  # over which tuning is smooth, as shares of a label's range
MOST_ROWS = 10_000  # labelled windows, evenly spread


def fit_labels(weights: np.ndarray, labels: xr.Dataset) -> xr.Dataset:
    """A linear decoder for each grid of labels. Windows without a label only show the noise."""
    parts = []
    for number, grid in enumerate(ntm.LabelGrid.cover(labels)):
        cell = grid.cells(labels)
        rows = np.flatnonzero(cell >= 0)
        rows = rows[:: 1 + len(rows) // MOST_ROWS]
        smooth = any(labels[name].attrs["kind"] != "category" for name in grid.names)
        designs = [_design(grid.similarity(length)) for length in LENGTHS[: 1 + smooth]]
        fits = [regress(design[cell[rows]], weights[rows]) for design in designs]
        best = int(np.argmin([(fit.error**2).sum() for fit in fits]))
        design, others = designs[best], weights[cell < 0]
        others = others - others.mean(0) if len(others) > 1 else others[:0]

        # How far to trust the evidence is learned from each half's decoder on the other half.
        if len(rows) >= 20 and not grid.per_trial:
            first = np.arange(len(weights)) < rows[len(rows) // 2]
            evidence = np.empty((len(weights), len(design)))
            for half in (first, ~first):
                own = rows[half[rows]]
                slope, level = _decoder(design, regress(design[cell[own]], weights[own]), others)
                evidence[~half] = weights[~half] @ slope + level
            grid = grid.tuned(evidence, labels)

        slope, level = _decoder(design, fits[best], others)
        decoder = {
            f"cell{number}_slope": (("component", f"cell{number}"), slope),
            f"cell{number}_level": (f"cell{number}", level),
        }
        parts.append(grid.to_dataset(number).assign(decoder))
    return xr.merge(parts)


def decode_labels(state: xr.Dataset, weights: np.ndarray, windows: xr.DataArray) -> xr.Dataset:
    parts = []
    for number, grid in enumerate(ntm.LabelGrid.stored(state)):
        slope, level = (state[f"cell{number}_{part}"].values for part in ("slope", "level"))
        parts.append(grid.read(weights @ slope + level, windows))
    return xr.merge(parts)


def _design(similarity: np.ndarray) -> np.ndarray:
    """Features (cell, feature) under which a ridge is a Gaussian process with this covariance."""
    size, turn = np.linalg.eigh(similarity)
    kept = size > 1e-4 * size.max()
    return turn[:, kept] * np.sqrt(size[kept])


def _decoder(
    design: np.ndarray, fit: Encoding, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's log-likelihood as a linear function of the weights, up to a constant."""
    white = whitening(np.r_[fit.error, others])
    means = (design @ fit.slope + fit.intercept) @ white
    return white @ means.T, -(means**2).sum(1) / 2
