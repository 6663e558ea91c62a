"""The held-out test of topics."""

import dask
import numpy as np

from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import shared, stage
from ntm_nwb.recording.windows import Windows
from ntm_nwb.stats.coactivation import block_scores, joint_moments, reliability_p
from ntm_nwb.stats.groups import Groups, unit_rows, unmixing
from ntm_nwb.stats.significance import q_values
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.split import Split
from ntm_nwb.workflows.training import Training
from ntm_nwb.workflows.words import Vocabulary

SURROGATES = 24
COPY = 0.85  # correlation with a stronger topic's activation


def reliability(
    vocabulary: Vocabulary,
    recording: Recording,
    windows: Windows,
    split: Split,
    training: Training,
    groups: Groups,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """q for each topic, that its signals go together no more than shifted ones do; and its rank.

    Each topic must add to the stronger ones, so a copy or a blend of those does not pass.
    """
    loading = unit_rows(groups.loading)
    series = training.signals.project(loading.T).T
    # Of a group and its mirror image, "these fire less the rest of the time", keep the group.
    strength = _moments(training, loading)[0] * np.where(groups.share > 0.5, 0.5, 1)
    rank = np.argsort(np.argsort(-strength, kind="stable"))
    stronger = rank[None] < rank[:, None]
    copy = (stronger & (np.abs(unit_rows(series) @ unit_rows(series).T) > COPY)).any(1)
    filters = unit_rows(unmixing(series, stronger & ~copy) @ loading)
    pairs, triples = _moments(training, filters)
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
        slow = np.square(training.slow @ filters.T).sum(0)
        p = reliability_p(np.stack(scores), triples / pairs.clip(1), slow, training.ceilings)
    return q_values(np.where(copy, 1, p)), rank


def _moments(training: Training, filters: np.ndarray) -> np.ndarray:
    return np.sum([joint_moments(block.residuals, filters) for block in training.signals], axis=0)
