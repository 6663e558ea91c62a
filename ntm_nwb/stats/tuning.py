"""Tuning to a label, tested by block permutation of trials or windows."""

from typing import NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed
from scipy import sparse
from scipy.ndimage import uniform_filter1d
from scipy.signal import correlate

from ntm_nwb.recording import intervals
from ntm_nwb.recording.expectation import Block, Expectation
from ntm_nwb.recording.tasks import shared
from ntm_nwb.stats.significance import surrogate_p

SURROGATES = 1000
TASKS = 8
PIECES = 8  # few and long, so that each keeps the series' autocorrelation
PROBES, TESTABLE = 4, 0.025  # series that follow a label perfectly, and the p that one must reach
FEWEST_RETURNS = 4  # as in ABABAB


class Tests(NamedTuple):
    """Each is (series,), and NaN if the label cannot be tested."""

    p: np.ndarray  # that the series varies with the label
    peak_p: np.ndarray  # that some value raises it
    dip_p: np.ndarray  # that some value lowers it
    explained: np.ndarray  # share of its variance, beyond chance


def tuning(
    series: np.ndarray, share: sparse.csr_array, sample: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Mean of each series under each value of a label, and its standard error over samples.

    ``series`` is (window, series), ``share`` is (window, value), and ``sample`` numbers each
    window's sample. Both results are (series, value), and NaN for a value that never applied.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        total = share.sum(0)
        mean = (share.T @ series.astype(np.float64)).T / total
        series, share, size = _by_sample(series.astype(np.float64), share, sample)
        share = sparse.csr_array(share.multiply(size[:, None]))
        squares = (share.T @ np.square(series)).T - np.square(share.T @ series).T / total
        samples = np.square(total) / share.power(2).sum(0)
        return mean, np.sqrt(
            squares.clip(0) / total / np.where(samples > 1.001, samples - 1, np.nan)
        )


def tuning_tests(
    series: np.ndarray, share: sparse.csr_array, seed: list[int], sample: np.ndarray | None = None
) -> Delayed:
    """Test each of the ``series`` (window, series) against a label. Gives delayed ``Tests``.

    With a ``sample`` for each window, their means are permuted, in blocks as long as the label's
    memory. A label is untestable if its values hardly ever return, since it then cannot be told
    from elapsed time; or if not even a series that follows it perfectly would pass.
    """
    series, share, size = _by_sample(series, share, sample)
    series = _equally_noisy(series - np.average(series, 0, size), size)
    probes = share @ np.random.default_rng(0).standard_normal((share.shape[1], PROBES))
    probes *= _returns(share) >= FEWEST_RETURNS
    cuts = PIECES if sample is None else max(int(len(size) / _block_length(probes)), PIECES)
    series, by_value = np.hstack([series, probes], dtype=np.float32), _by_value(share)
    variance = series.var(0) * len(series) + 1e-12
    # Changes slower than a piece cannot be told from elapsed time, by any null.
    series -= uniform_filter1d(series, max(2 * len(series) // PIECES, 16), axis=0)
    # Following how many values hold at once, as squares on a screen, is no tuning to any of them.
    basis = np.column_stack([np.ones(len(series)), share.sum(1)])
    series -= basis @ np.linalg.lstsq(basis, series, rcond=1e-6)[0]
    inputs = shared(series), shared(by_value), cuts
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


def is_periodic(share: sparse.csr_array, sample: np.ndarray) -> bool:
    """Whether the label's samples repeat in a fixed order."""
    probe = _by_sample(np.zeros(len(sample)), share, sample)[1] @ np.sin(np.arange(share.shape[1]))
    probe, lags = probe - probe.mean(), np.arange(len(probe) // 3)
    products = correlate(probe, probe, method="fft")[len(probe) - 1 + lags] / (len(probe) - lags)
    alike = products / (probe.var() + 1e-12)
    return bool(((alike > 0.9) & np.logical_or.accumulate(alike < 0.5)).any())


def shuffled_pieces(series: np.ndarray, rng: np.random.Generator, cuts: int = PIECES) -> np.ndarray:
    """One shift of the whole would leave a label that repeats in a fixed order just as tuned."""
    if cuts >= len(series):
        return rng.permutation(series)
    ends = np.r_[0, np.sort(rng.integers(len(series), size=cuts)), len(series)]
    order = rng.permutation(cuts + 1)
    piece, place = intervals.runs(np.diff(ends)[order])
    return series[ends[order][piece] + place]


def _by_sample(
    series: np.ndarray, share: sparse.csr_array, sample: np.ndarray | None
) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """The means of both in each sample that has a label, and its number of windows."""
    labelled = np.flatnonzero(np.diff(share.indptr))
    own = labelled if sample is None else sample[labelled]
    _, place, size = np.unique(own, return_inverse=True, return_counts=True)
    mean = sparse.csr_array((1 / size[place], (place, labelled)), (len(size), len(series)))
    return mean @ series, mean @ share, size


def _equally_noisy(means: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The mean of a longer trial varies less, by a power of its ``size`` between 0 and 1."""
    if size.min() == size.max():
        return means
    slope = np.polyfit(np.log(size), np.log(np.square(means) + 1e-12).mean(1), 1)[0]
    return means * (size ** (np.clip(-slope, 0, 1) / 2))[:, None]


def _returns(share: sparse.csr_array) -> int:
    """How often a value applies again, after a sample in which it did not."""
    applies = share > 0
    onsets = applies.sum() - applies[1:].multiply(applies[:-1]).sum()
    return int(onsets - np.count_nonzero(applies.sum(0)))


def _block_length(probes: np.ndarray) -> float:
    """Samples in a block, so that permuting blocks loses a twentieth of a label's memory.

    Memory is the most by which sums of consecutive samples vary beyond those of independent ones.
    """
    totals, variance = np.cumsum(probes - probes.mean(0), 0), probes.var(0).sum() + 1e-12
    spans = 2 ** np.arange(1, max(np.log2(len(probes) / 4), 2), dtype=int)
    sums = (np.square(totals[n:] - totals[:-n]).sum() / max(len(totals) - n, 1) / n for n in spans)
    return 1 + 20 * max(max(sums) / variance - 1, 0)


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


def _shuffled(
    series: np.ndarray, by_value: sparse.csr_array, cuts: int, seed: list[int]
) -> np.ndarray:
    rng = np.random.default_rng(seed)
    draws = range(SURROGATES // TASKS)
    return np.stack([_statistics(shuffled_pieces(series, rng, cuts), by_value) for _ in draws])


def _tests(observed: np.ndarray, nulls: list[np.ndarray], variance: np.ndarray) -> Tests:
    null = np.concatenate(nulls)
    explained = ((observed[0] - null[:, 0].mean(0)) / variance).clip(0, 1)
    found = np.vstack([surrogate_p(observed, null), explained])
    return Tests(*np.where(found[0, -PROBES:].min() < TESTABLE, found[:, :-PROBES], np.nan))
