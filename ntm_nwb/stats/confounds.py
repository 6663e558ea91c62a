"""How much of an activation is merely population rate or elapsed time."""

import numpy as np

from ntm_nwb.recording.expectation import Block, Expectation


def population_share(activation: np.ndarray, model: Expectation, member: np.ndarray) -> np.ndarray:
    """Variance of each activation that the summed signals outside its topic explain."""
    # A topic of nearly all units is the population.
    outside = (~member | (member.mean(1, keepdims=True) > 0.8)).T.astype(np.float32)
    relative = model.stack(_relative, outside, model.tallies.mean.compute())
    return squared_correlation(activation.T, relative.T)


def _relative(block: Block, weights: np.ndarray, mean: np.ndarray) -> np.ndarray:
    counts = block.counts.astype(np.float32)
    return (counts @ weights + 1) / ((block.exposure.dense() * mean) @ weights + 1)


def time_share(activation: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Variance of each activation that a cubic in time explains."""
    elapsed = 2 * (time - time[0]) / max(np.ptp(time), 1e-9) - 1
    basis = np.polynomial.legendre.legvander(elapsed, 3)
    return squared_correlation(activation.T, (basis @ np.linalg.lstsq(basis, activation)[0]).T)


def squared_correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row; 0 where either is constant."""
    first, second = (rows - rows.mean(-1, keepdims=True) for rows in (first, second))
    scale = np.square(first).sum(-1) * np.square(second).sum(-1)
    return np.square((first * second).sum(-1)) / np.where(scale > 0, scale, 1)
