"""Many runs of a topic model, and what they agree on."""

from typing import NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.plugin.bases import TopicModel
from ntm_nwb.plugin.blame import refuse
from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.tasks import held, shared, stage
from ntm_nwb.stats.consensus import consensus
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.split import bootstrap

BATCH = 1_000_000  # values of the runs that later steps take in one task


class Runs(NamedTuple):
    topic_word: np.ndarray
    fits: list[Delayed]  # persisted batches (run, topic, word)
    controls: list[Delayed]  # the same, of runs that had the words in another order


def run_model(
    model: TopicModel, corpus: Corpus | Delayed, block: np.ndarray | None, runs: int, seed: int
) -> Runs:
    """Fit ``runs`` times, each on a resample of the windows' ``block`` unless that is None."""
    node, plugin, blocks = shared(corpus), shared(model), shared(block)
    outline = node.outline().compute()
    order = generator(seed, "order").permutation(outline.shape[1])
    size = max(BATCH // (outline.topics * outline.shape[1]), 1)

    def batches(version: Delayed, count: int, back: np.ndarray | slice) -> list[Delayed]:
        prepared, columns = plugin.prepare(version), shared(back)
        fits = [dask.delayed(_run)(plugin, prepared, blocks, seed, run) for run in range(count)]
        return [dask.delayed(_batch)(fits[at : at + size], columns) for at in range(0, count, size)]

    with stage(f"Fitting {runs} runs"):
        fits = batches(node, runs, slice(None))
        # The control for word order: some of the runs again, with the words in another order.
        controls = batches(node.reordered(order), -(-runs // 20), np.argsort(order))
        found = list(held(*fits, *controls))
        fits, controls = found[: len(fits)], found[len(fits) :]
    with stage("Finding the consensus"):
        return Runs(consensus(fits, outline.frequency), fits, controls)


def _run(
    model: TopicModel, corpus: Corpus, block: np.ndarray | None, seed: int, run: int
) -> np.ndarray:
    rng = generator(seed, "run", run)
    if block is not None:
        corpus = corpus.changed(weights=bootstrap(block, rng))
    found = np.asarray(model.fit(corpus, corpus.topics, rng), np.float32)
    if found.shape != (corpus.topics, corpus.shape[1]) or not np.isfinite(found).all():
        refuse(
            model,
            "fit",
            f"the shape {found.shape} with {(~np.isfinite(found)).sum():,} values that are not "
            f"finite, for finite (topic, word) = {(corpus.topics, corpus.shape[1])}",
        )
    return found


def _batch(fits: list[np.ndarray], columns: np.ndarray | slice) -> np.ndarray:
    return np.ascontiguousarray(np.stack(fits)[..., columns])
