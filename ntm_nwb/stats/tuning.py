"""Tuning to a label, tested against the same series cut into pieces and shuffled."""

from typing import NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed
from scipy import sparse
from scipy.ndimage import uniform_filter1d

from ntm_nwb.recording.expectation import Block, Expectation
from ntm_nwb.recording.tasks import shared
from ntm_nwb.stats.significance import surrogate_p

SURROGATES = 1000
TASKS = 8
PIECES = 8  # few and long, so that each keeps the series' autocorrelation


class Tests(NamedTuple):
    """Each is (series,)."""

    p: np.ndarray  # that the series varies with the label
    peak_p: np.ndarray  # that some value raises it
    dip_p: np.ndarray  # that some value lowers it
    explained: np.ndarray  # share of its variance, beyond chance


def tuning(series: np.ndarray, share: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Mean of each series under each value of a label, and its standard error.

    ``series`` is (window, series) and ``share`` is (window, value). Both results are
    (series, value), and NaN for a value that never applied.
    """
    series = series.astype(np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        total = share.sum(0)
        mean = (share.T @ series).T / total
        variance = ((share.T @ np.square(series)).T / total - np.square(mean)).clip(0)
        windows = np.square(total) / share.power(2).sum(0)
        return mean, np.sqrt(variance / np.where(windows > 1.001, windows - 1, np.nan))


def tuning_tests(series: np.ndarray, share: sparse.csr_array, seed: list[int]) -> Delayed:
    """Test each of the ``series`` (window, series) against a label. Gives delayed ``Tests``."""
    labelled = np.diff(share.indptr) > 0
    series, by_value = series[labelled].astype(np.float32), _by_value(share[labelled])
    variance = series.var(0) * len(series) + 1e-12
    # Changes slower than a piece cannot be told from elapsed time, by any null.
    series -= uniform_filter1d(series, max(2 * len(series) // PIECES, 8), axis=0)
    # Following how many values hold at once, as squares on a screen, is no tuning to any of them.
    basis = np.column_stack([np.ones(len(series)), share.sum(1)[labelled]])
    series -= basis @ np.linalg.lstsq(basis, series, rcond=1e-6)[0]
    inputs = shared(series), shared(by_value)
    nulls = [dask.delayed(_shuffled)(*inputs, [*seed, task]) for task in range(TASKS)]
    return dask.delayed(_tests)(_statistics(series, by_value), nulls, variance)


def member_series(
    plain: Expectation, member: np.ndarray, share: sparse.csr_array, trim: float = 1 / 3
) -> np.ndarray:
    """Each topic's members, less their most tuned third: their sum, and the most tuned one left.

    An activation can inherit tuning from another group, through units that the two share or
    through the population's gain. These series (2, window, topic) cannot, so a topic is tuned
    only if one of them is too.
    """
    by_value = _by_value(share)
    labelled = (np.diff(share.indptr) > 0).astype(np.float32)
    found = plain.total(_weighted, sparse.vstack([by_value, labelled[None]], format="csc"))
    sums, total = found[:-1], found[-1]
    strength = np.square(sums - np.outer(by_value.sum(1), total / labelled.sum())).sum(0)
    weights = np.zeros((2, *member.shape), np.float32)
    for topic, signs in enumerate(member):
        units = np.flatnonzero(signs)
        kept = units[np.argsort(strength[units])][: len(units) - int(len(units) * trim)]
        weights[0, topic, kept], weights[1, topic, kept[-1:]] = signs[kept], 1
    return np.stack(np.hsplit(plain.project(weights.reshape(-1, plain.columns).T), 2))


def shuffled_pieces(series: np.ndarray, rng: np.random.Generator, cuts: int = PIECES) -> np.ndarray:
    """One shift of the whole would leave a label that repeats in a fixed order just as tuned."""
    pieces = np.split(series, np.sort(rng.integers(len(series), size=cuts)))
    return np.concatenate([pieces[piece] for piece in rng.permutation(len(pieces))])


def _weighted(block: Block, weights: sparse.csc_array) -> np.ndarray:
    return (weights[:, block.rows] @ block.residuals()).astype(np.float64)


def _by_value(share: sparse.csr_array) -> sparse.csr_array:
    """(value, window) for the values that occur, scaled so that noise weighs the same in each."""
    rows = sparse.csr_array(share.T)
    norm = np.sqrt(rows.power(2).sum(1))
    return sparse.csr_array(rows[norm > 0].multiply(1 / norm[norm > 0, None]), dtype=np.float32)


def _statistics(series: np.ndarray, by_value: sparse.csr_array) -> np.ndarray:
    sums = by_value @ series
    return np.stack([np.square(sums).sum(0), sums.max(0), -sums.min(0)])


def _shuffled(series: np.ndarray, by_value: sparse.csr_array, seed: list[int]) -> np.ndarray:
    rng = np.random.default_rng(seed)
    draws = range(SURROGATES // TASKS)
    return np.stack([_statistics(shuffled_pieces(series, rng), by_value) for _ in draws])


def _tests(observed: np.ndarray, nulls: list[np.ndarray], variance: np.ndarray) -> Tests:
    null = np.concatenate(nulls)
    p, peak_p, dip_p = surrogate_p(observed, null)
    return Tests(p, peak_p, dip_p, ((observed[0] - null[:, 0].mean(0)) / variance).clip(0, 1))
