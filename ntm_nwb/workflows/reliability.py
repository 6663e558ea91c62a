"""The held-out test of topics."""

from typing import NamedTuple

import dask
import numpy as np

from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import shared, stage
from ntm_nwb.recording.windows import Windows
from ntm_nwb.stats.coactivation import block_scores, fast_changes, joint_moments, reliability_p
from ntm_nwb.stats.groups import Groups, unit_rows, unmixing
from ntm_nwb.stats.significance import q_values
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.split import Split
from ntm_nwb.workflows.training import Training
from ntm_nwb.workflows.words import Vocabulary

SURROGATES = 24
# A copy has these cosines with a stronger topic, of its activation and of its loadings.
COPY_IN_TIME, COPY_IN_UNITS = 0.85, 0.7


class Verdict(NamedTuple):
    """Each is (topic,)."""

    q: np.ndarray  # that its signals go together no more than shifted ones do; NaN for a copy
    rank: np.ndarray  # 0 for the strongest
    copy: np.ndarray


def reliability(
    vocabulary: Vocabulary,
    recording: Recording,
    windows: Windows,
    split: Split,
    training: Training,
    groups: Groups,
    seed: int,
) -> Verdict:
    """Each topic must add to the stronger ones, so a part or a blend of those does not pass."""
    loading = unit_rows(groups.loading)
    series = training.signals.project(loading.T).T
    # Of a group and its mirror image, "these fire less the rest of the time", keep the group.
    mirror = groups.share > np.where((loading**3).sum(1) < 0, 0.35, 0.65)
    strength = _moments(training, loading)[1] * np.where(mirror, 0.5, 1)
    rank = np.argsort(np.argsort(-strength, kind="stable"))
    stronger = rank[None] < rank[:, None]
    in_time, in_units = (np.abs(rows @ rows.T) for rows in (unit_rows(series), loading))
    copy = (stronger & (in_time > COPY_IN_TIME) & (in_units > COPY_IN_UNITS)).any(1)
    filters = unit_rows(unmixing(series, stronger & ~copy) @ loading)
    credit = _explained(training, loading, filters, stronger & ~copy, split.stretch) / 2
    _, pairs, triples = _moments(training, filters)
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
        p = reliability_p(
            np.stack(scores), credit, triples / pairs.clip(1), slow, training.ceilings
        )
    return Verdict(q_values(np.where(copy, np.nan, p)), rank, copy)


def _explained(
    training: Training, loading: np.ndarray, filters: np.ndarray, rivals: np.ndarray, stretch: int
) -> np.ndarray:
    """The share of the single signals' variance under each filter that its rivals explain.

    The filter cancels that part, but shifted signals keep it, which would make the null too high.
    """
    together, variance = np.zeros(loading.shape), np.zeros(loading.shape[1])
    for block in training.signals:
        fast = fast_changes(block.residuals, stretch)
        together += (fast @ loading.T).T @ fast
        variance += np.square(fast).sum(0)
    shares = np.zeros(len(filters))
    for topic, others in enumerate(rivals):
        slopes = np.linalg.lstsq(together[others] @ loading[others].T, together[others])[0]
        # A signal helps to predict itself, and any predictor explains a little by chance.
        kept = (1 - (slopes * loading[others]).sum(0)) * (
            1 - 2 * others.sum() / training.signals.windows
        )
        left = (variance - (slopes * together[others]).sum(0)) / kept.clip(0.05)
        weights = np.square(filters[topic])
        shares[topic] = 1 - weights @ left / max(weights @ variance, 1e-9)
    return shares.clip(0, 1)


def _moments(training: Training, filters: np.ndarray) -> np.ndarray:
    return np.sum([joint_moments(block.residuals, filters) for block in training.signals], axis=0)
