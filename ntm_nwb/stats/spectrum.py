"""Leading principal axes of residuals, and how many of them beat a null."""

from typing import NamedTuple

import numpy as np

from ntm_nwb.stats.residuals import Residuals

KRYLOV_STEPS = 8
SPARE = 3
USUAL = 20  # topics that the strict count alone may not cut below


class Spectrum(NamedTuple):
    values: np.ndarray  # variances, falling
    vectors: np.ndarray  # (signal, rank)


def spectrum(
    residuals: Residuals, ranks: int, rng: np.random.Generator, related: np.ndarray | None = None
) -> Spectrum:
    """The top ``ranks`` eigenpairs of the covariance, in a few passes over the windows.

    A block Krylov space stands in for the signal-by-signal matrix. A few hundred signals fit
    into that space whole, and then the answer is exact. ``related`` (2, pair) are signals
    that share an origin; their covariance says nothing about groups and is left out.
    """
    own = residuals.covariance(np.empty((2, 0), int) if related is None else related)

    def covariance_times(basis: np.ndarray | None) -> np.ndarray:
        parts = (part.T @ (part if basis is None else part @ basis) for part in residuals)
        return np.asarray(sum(parts)) / np.float32(residuals.windows) - (
            own.toarray() if basis is None else own @ basis
        )

    width = ranks + 16
    if residuals.columns <= 2 * width * KRYLOV_STEPS:
        values, vectors = np.linalg.eigh(covariance_times(None))
    else:
        fresh = rng.standard_normal((residuals.columns, width), np.float32)
        basis = image = np.empty((residuals.columns, 0), np.float32)
        for _ in range(KRYLOV_STEPS):
            for _ in range(2):  # once is not enough in single precision
                fresh = np.linalg.qr(fresh - basis @ (basis.T @ fresh))[0]
            basis = np.hstack([basis, fresh])
            fresh = covariance_times(fresh)
            image = np.hstack([image, fresh])
        values, inner = np.linalg.eigh(basis.T @ image)
        vectors = basis @ inner[:, -ranks:]
    return Spectrum(values[::-1][:ranks], vectors[:, ::-1][:, :ranks].copy())


def topic_count(values: np.ndarray, null: np.ndarray, total: float, signals: int) -> int:
    """How many topics to fit, from leading eigenvalues, their ``null`` (surrogate, rank) and the
    ``total`` variance.

    Rank by rank, the null is generous: real topics push the noise below them down the ranks.
    Against its largest value, scaled to the variance that is left, it is strict: weak groups
    hide at the edge of the noise. Spare topics cost little, since the test sets apart those
    that hold nothing.
    """
    bound = null.mean(0) + 2 * null.std(0, ddof=1) + 1e-4
    rank = np.arange(len(values))
    left = (total - np.cumsum(values) + values) / (signals - rank) / (total / signals)
    generous, strict = (int(np.cumprod(values > edge).sum()) for edge in (bound, bound[0] * left))
    return min(generous + SPARE, max(strict + max(2 * SPARE, strict // 2), USUAL))
