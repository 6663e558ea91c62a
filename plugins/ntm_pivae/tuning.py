"""Evidence that is linear in the activity, and so needs far fewer trials than a network."""

import numpy as np
from scipy.sparse import csr_array

import ntm_nwb as ntm

LENGTHS = (0.01, 0.02, 0.04, 0.08, 0.2)  # of smoothing, as a share of a label's range
PULLS = (0.003, 0.03, 0.3, 3)  # towards a unit's mean, in windows of an average cell
SHRINK = 0.3  # of the noise covariance, towards independent inputs


def fit_tuning(
    values: np.ndarray, cell: np.ndarray, fold: np.ndarray, grid: ntm.LabelGrid, poisson: bool
) -> list[np.ndarray]:
    """Log-likelihoods, as (unit + 1, cell) weights and biases: fitted on all, and without fold 0.

    Each unit gets the smoothing that best predicts its activity in the folds left out.
    """
    cells, folds, rows = len(grid.prior), fold.max() + 1, np.flatnonzero(cell >= 0)
    member = csr_array(
        (np.ones(len(rows), np.float32), (fold[rows] * cells + cell[rows], rows)),
        (folds * cells, len(cell)),
    )
    count = member.sum(1).reshape(folds, cells, 1)
    sums = (member @ values).reshape(folds, cells, -1)
    mean = sums.sum((0, 1)) / count.sum()
    # Without each fold in turn, and then with all.
    counts, totals = (np.r_[a.sum(0) - a, a.sum(0)[None]] for a in (count, sums))
    best, top = np.zeros_like(totals[:2]), np.full(len(mean), -np.inf)
    smooth = any(axis.kind != "category" for axis in grid.axes)
    for length in LENGTHS if smooth else LENGTHS[:1]:
        alike = grid.similarity(length, across=0.02).astype(np.float32)
        alike[alike < 1e-6] = 0
        seen, total = alike @ counts, alike @ totals
        for pull in np.array(PULLS, np.float32) * seen[-1].mean():
            curve = (total + pull * mean) / (seen + pull)
            slope, offset = _natural(curve[:-1], poisson)
            score = (sums * slope - count * offset).sum((0, 1), dtype=float)
            best[..., score > top] = curve[[-1, 0]][..., score > top]
            top = np.maximum(score, top)
    variance = np.ones(len(mean), np.float32)
    if not poisson:
        sample = rows[:: -(-len(rows) // 5000)]
        variance = (values[sample] - best[0][cell[sample]]).var(0)
        variance = 0.9 * variance + 0.1 * values[sample].var(0) + 1e-6
    slopes, offsets = _natural(best, poisson)
    return [
        np.c_[slope / variance, -(offset / variance).sum(1)].T
        for slope, offset in zip(slopes, offsets, strict=True)
    ]


def fit_discriminant(points: np.ndarray, cell: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Likewise (input + 1, cell), for Gaussian noise that the inputs share."""
    design = basis[cell].astype(float)
    center = points.sum(0) / max(len(points), 1)
    ridge = design.T @ design + np.eye(design.shape[1])
    mean = center + basis @ np.linalg.solve(ridge, design.T @ (points - center))
    residual = points - mean[cell]
    noise = (1 - SHRINK) * residual.T @ residual / max(len(points), 1)
    noise += (SHRINK * noise.diagonal().mean() + 1e-4) * np.eye(len(noise))
    slope = np.linalg.solve(noise, mean.T)
    return np.r_[slope, -(mean.T * slope).sum(0, keepdims=True) / 2]


def _natural(mean: np.ndarray, poisson: bool) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood of x is x * slope - offset, apart from a constant."""
    return (np.log(mean + 1e-9), mean) if poisson else (mean, mean**2 / 2)
