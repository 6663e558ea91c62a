"""The held-out test of topics."""

import dask
import numpy as np

from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import shared, stage
from ntm_nwb.recording.windows import Windows
from ntm_nwb.stats.coactivation import block_scores, reliability_p, slow_changes
from ntm_nwb.stats.groups import Groups, apart
from ntm_nwb.stats.significance import q_values
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.split import Split
from ntm_nwb.workflows.training import Training
from ntm_nwb.workflows.words import Vocabulary

SURROGATES = 24


def strength(groups: Groups) -> np.ndarray:
    """The variance that each group shares between different signals."""
    squares = np.square(groups.loading)
    between = np.sqrt((np.square(squares.sum(1)) - np.square(squares).sum(1)).clip(0))
    return between * groups.share * (1 - groups.share)


def reliability(
    vocabulary: Vocabulary,
    recording: Recording,
    windows: Windows,
    split: Split,
    training: Training,
    groups: Groups,
    seed: int,
) -> np.ndarray:
    """q for each topic: that its signals go together no more than shifted ones do.

    Each topic must add to the stronger ones, so a copy or a blend of those does not pass.
    """
    rank = np.argsort(np.argsort(-strength(groups), kind="stable"))
    filters = apart(groups.loading, rank[None] < rank[:, None])
    held, block = windows.take(split.held_out), split.block[split.held_out]
    nulls = (recording.shifted(held, generator(seed, "test", null)) for null in range(SURROGATES))
    rates, weights = shared(training.signals.rates), shared(filters)
    with stage("Testing on held-out windows"):
        models = [
            dask.delayed(Expectation)(vocabulary.signals(version, held), rates, None)
            for version in (recording, *nulls)
        ]
        scores = dask.compute(
            *(dask.delayed(block_scores)(model, weights, block, split.stretch) for model in models)
        )
        slow = np.square(slow_changes(training.signals, split.stretch) @ filters.T).sum(0)
        return q_values(reliability_p(np.stack(scores), slow, training.ceilings))
