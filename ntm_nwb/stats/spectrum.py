"""Leading principal axes of residuals, and how many of them beat a null."""

from typing import NamedTuple

import numpy as np

from ntm_nwb.recording.expectation import Expectation

KRYLOV_STEPS = 8


class Spectrum(NamedTuple):
    values: np.ndarray  # variances, falling
    vectors: np.ndarray  # (signal, rank)


def spectrum(model: Expectation, ranks: int, rng: np.random.Generator) -> Spectrum:
    """The top ``ranks`` eigenpairs of the covariance, in a few passes over the windows.

    A block Krylov space stands in for the signal-by-signal matrix. A few hundred signals fit
    into that space whole, and then the answer is exact.
    """

    def covariance_times(basis: np.ndarray | None) -> np.ndarray:
        blocks = (block.residuals for block in model)
        parts = (part.T @ (part if basis is None else part @ basis) for part in blocks)
        return np.asarray(sum(parts)) / np.float32(model.windows)

    width = ranks + 16
    if model.columns <= 2 * width * KRYLOV_STEPS:
        values, vectors = np.linalg.eigh(covariance_times(None))
    else:
        fresh = rng.standard_normal((model.columns, width), np.float32)
        basis = image = np.empty((model.columns, 0), np.float32)
        for _ in range(KRYLOV_STEPS):
            for _ in range(2):  # once is not enough in single precision
                fresh = np.linalg.qr(fresh - basis @ (basis.T @ fresh))[0]
            basis = np.hstack([basis, fresh])
            fresh = covariance_times(fresh)
            image = np.hstack([image, fresh])
        values, inner = np.linalg.eigh(basis.T @ image)
        vectors = basis @ inner[:, -ranks:]
    return Spectrum(values[::-1][:ranks], vectors[:, ::-1][:, :ranks].copy())


def count_above(values: np.ndarray, null: np.ndarray) -> int:
    """How many leading ``values`` exceed those of the ``null`` (surrogate, rank), rank by rank."""
    above = values > null.mean(0) + 2 * null.std(0, ddof=1) + 1e-4
    return int(np.argmin(np.r_[above, False]))
