"""The held-out test of topics."""

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.recording.expectation import Block, Expectation
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import shared
from ntm_nwb.recording.windows import Windows
from ntm_nwb.stats.coactivation import block_scores, fast_changes, moments, reliability_p, runs_of
from ntm_nwb.stats.groups import Groups
from ntm_nwb.stats.significance import q_values
from ntm_nwb.stats.vectors import unit_rows, unmixing
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.split import Split
from ntm_nwb.workflows.training import Training
from ntm_nwb.workflows.vocabulary import Vocabulary

SURROGATES = 24
AT_ONCE = 300_000_000  # values that are counted in one graph, and so may be in memory together


def reliability(
    vocabulary: Vocabulary,
    recording: Recording,
    windows: Windows,
    split: Split,
    training: Training,
    groups: Groups,
    seed: int,
) -> np.ndarray:
    """q for each group: that its signals go together no more than shifted ones do.

    Each must add to the stronger ones before it, so a part or a blend of those does not pass.
    """
    loading = unit_rows(groups.loading)
    series = training.signals.project(loading.T).T
    stronger = np.tri(len(loading), k=-1, dtype=bool)
    filters = unit_rows(unmixing(series, stronger) @ loading)
    credit = np.zeros(len(filters))
    if not training.origins.related.size:  # related signals shift together, and need no credit
        credit = _explained(training, loading, filters, split.stretch) / 2
    _, pairs, triples = moments(training.signals, filters)
    held, block = windows.take(split.held_out), split.block[split.held_out]
    rates, weights = shared(training.signals.rates), shared(filters)

    def scored(source: Recording, rng: np.random.Generator | None) -> Delayed:
        model = Expectation.of(vocabulary.signals(source, held, rng, runs_of(block)), rates)
        parts = [
            dask.delayed(block_scores)(part, weights, block[rows], split.stretch)
            for part, rows in zip(model.parts, model.tallies.rows, strict=True)
        ]
        return dask.delayed(np.concatenate)(parts, 2)

    inside = recording.inside(held)
    scores: list[np.ndarray] = []
    nulls = ((inside, generator(seed, "test", null)) for null in range(SURROGATES))
    versions = [(recording, None), *nulls]
    batch = max(AT_ONCE // (len(held) * training.signals.columns), 2)
    for first in range(0, len(versions), batch):
        scores += dask.compute(*(scored(*one) for one in versions[first : first + batch]))
    slow = np.square((training.slow @ weights.T).compute()).sum(0)
    p = reliability_p(np.stack(scores), credit, triples / pairs.clip(1), slow, training.ceilings)
    return q_values(p)


def _explained(
    training: Training, loading: np.ndarray, filters: np.ndarray, stretch: int
) -> np.ndarray:
    """The share of the single signals' variance under each filter that stronger groups explain.

    The filter cancels that part, but shifted signals keep it, which would make the null too high.
    """
    sums = training.signals.total(_fast_sums, loading, stretch)
    together, variance = sums[:-1], sums[-1]
    shares = np.zeros(len(filters))
    for topic, others in enumerate(np.tri(len(filters), k=-1, dtype=bool)):
        slopes = np.linalg.lstsq(together[others] @ loading[others].T, together[others])[0]
        # A signal helps to predict itself, and any predictor explains a little by chance.
        kept = (1 - (slopes * loading[others]).sum(0)) * (
            1 - 2 * others.sum() / training.signals.windows
        )
        left = (variance - (slopes * together[others]).sum(0)) / kept.clip(0.05)
        left = np.where(kept > 0.5, left, variance)  # a group of one signal explains only itself
        weights = np.square(filters[topic])
        shares[topic] = 1 - weights @ left / max(weights @ variance, 1e-9)
    return shares.clip(0, 1)


def _fast_sums(block: Block, loading: np.ndarray, stretch: int) -> np.ndarray:
    fast = fast_changes(block.residuals(), stretch)
    return np.vstack([(fast @ loading.T).T @ fast, np.square(fast).sum(0)], dtype=np.float64)
