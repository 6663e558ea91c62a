"""The runs of a topic model, and the topics that come of them."""

from typing import NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.plugin.bases import TopicModel
from ntm_nwb.plugin.blame import refuse
from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.tasks import held, shared, stage
from ntm_nwb.recording.windows import Windows
from ntm_nwb.stats.consensus import consensus, excess
from ntm_nwb.stats.vectors import unit_rows
from ntm_nwb.workflows.seeds import generator

BATCH = 1_000_000  # values of the runs that later steps take in one task
BLOCK_SECONDS = 20


class Runs(NamedTuple):
    topic_word: np.ndarray
    fits: list[Delayed]  # persisted batches (run, topic, word)
    controls: list[Delayed]  # the same, of runs that had the words in another order


def run_model(
    model: TopicModel, corpus: Corpus | Delayed, block: int, runs: int, seed: int
) -> Runs:
    """Fit ``runs`` times, each on a resample of blocks of ``block`` windows unless that is 0."""
    node, plugin = shared(corpus), shared(model)
    outline = node.outline().compute()
    order = generator(seed, "order").permutation(outline.shape[1])
    size = 1 if model.one_fit else max(BATCH // (outline.topics * outline.shape[1]), 1)

    def batches(
        prepared: Delayed, count: int, block: int, back: np.ndarray | slice
    ) -> list[Delayed]:
        streams = (generator(seed, "run", run) for run in range(count))
        fits, columns = (
            [dask.delayed(fit)(plugin, prepared, block, one) for one in streams],
            shared(back),
        )
        return [dask.delayed(_batch)(fits[at : at + size], columns) for at in range(0, count, size)]

    with stage(f"Fitting {runs} runs"):
        prepared = plugin.prepare(node)
        whole = [dask.delayed(fit)(plugin, prepared, 0, generator(seed, "fit"))] * model.one_fit
        fits = batches(prepared, runs, block, slice(None))
        # The control for word order: the fit or some of the runs again, with the words reordered.
        again = int(runs > 2) if model.one_fit else -(-runs // 20)
        other = plugin.prepare(node.reordered(order))
        controls = batches(other, again, 0 if model.one_fit else block, np.argsort(order))
        found = list(held(*fits, *controls, *whole))
        fits, controls = found[: len(fits)], found[len(fits) :][: len(controls)]
    if model.one_fit:
        return Runs(found[-1].compute(), fits, controls)
    with stage("Finding the consensus"):
        return Runs(consensus(fits, outline.frequency), fits, controls)


def block_size(windows: Windows) -> int:
    """How many consecutive windows are resampled together."""
    longest = max(BLOCK_SECONDS / windows.spacing, 20)
    return int(max(np.clip(len(windows) / 50, 4, longest), 4 * windows.width / windows.spacing))


def bootstrap(windows: int, block: int, rng: np.random.Generator) -> np.ndarray:
    """How often each window is drawn when its blocks are resampled."""
    blocks = -(-windows // block)
    drawn = np.bincount(rng.integers(blocks, size=blocks), minlength=blocks)
    return drawn[np.arange(windows) * blocks // windows].astype(np.float32)


def fit(model: TopicModel, corpus: Corpus, block: int, rng: np.random.Generator) -> np.ndarray:
    """One run, checked."""
    if block:
        corpus = corpus.changed(weights=bootstrap(corpus.shape[0], block, rng))
    found = np.asarray(model.fit(corpus, corpus.topics, rng), np.float32)
    wanted = corpus.topics or max(len(np.atleast_2d(found)), 1), corpus.shape[1]
    if found.shape != wanted or not np.isfinite(found).all():
        refuse(
            model,
            "fit",
            f"the shape {found.shape} with {(~np.isfinite(found)).sum():,} values that are not "
            f"finite, for finite (topic, word) = {wanted}",
        )
    return found


def signal_weights(model: TopicModel, corpus: Corpus, topic_word: np.ndarray) -> np.ndarray:
    """The same topics as weights (topic, signal), at unit length."""
    pull = topic_word
    if not model.loadings and (topic_word >= 0).all():
        # A word that a topic lacks says nothing about its unit.
        pull = excess(topic_word, corpus.frequency).clip(0)
    # A word that is its own signal rises with it, whatever it says about the unit.
    direction = np.where(np.bincount(corpus.signal)[corpus.signal] == 1, 1, corpus.sign)
    weights = np.zeros((corpus.signal.max() + 1, len(pull)), np.float32)
    np.add.at(weights, corpus.signal, (pull * direction).T)
    return unit_rows(weights.T)


def _batch(fits: list[np.ndarray], columns: np.ndarray | slice) -> np.ndarray:
    return np.ascontiguousarray(np.stack(fits)[..., columns])
