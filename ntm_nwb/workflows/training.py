"""Everything that is fitted, from the training windows alone."""

from typing import NamedTuple

import dask
import numpy as np
import xarray as xr
from scipy import sparse

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import TopicModel
from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.expectation import Expectation, fit_rates
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import shared, stage
from ntm_nwb.recording.windows import Windows
from ntm_nwb.stats.coactivation import ceiling, slow_changes
from ntm_nwb.stats.consensus import consensus
from ntm_nwb.stats.residuals import Residuals
from ntm_nwb.stats.spectrum import spectrum, topic_count
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.split import bootstrap
from ntm_nwb.workflows.vocabulary import Vocabulary, balance, sparse_blocks, weigh

SURROGATES = 10
MOST_TOPICS = 192
FIRST_RANKS = 48


class Origins(NamedTuple):
    """Which signals come from the same unit, channel or ROI."""

    first: np.ndarray  # (signal,): a number for its origin, or its first of two
    single: np.ndarray  # (signal,): whether it has just one
    related: np.ndarray  # (2, pair) of signals that share one


class Training(NamedTuple):
    """The training windows in every form that a fit needs, and their null."""

    corpus: Corpus
    words: xr.Coordinates
    signals: Expectation
    origins: Origins
    eigenvalues: np.ndarray  # (1 + surrogate, rank)
    slow: np.ndarray  # (stretch, signal)
    ceilings: np.ndarray  # (surrogate,): the most variance in the slow changes of shifted signals


class Runs(NamedTuple):
    topic_word: np.ndarray
    fits: np.ndarray  # (run, topic, word)
    controls: np.ndarray  # the same, of runs that had the words in another order


def gather(
    vocabulary: Vocabulary,
    recording: Recording,
    windows: Windows,
    stretch: int,
    topics: int | None,
    seed: int,
) -> Training:
    """Encode the windows, and count topics by comparing eigenvalues with those of shifted units."""
    with stage("Making words"):
        words = vocabulary.encode(recording, windows)
        tally, blocks = dask.compute(vocabulary.signals(recording, windows), sparse_blocks(words))
        if not any(block.nnz for block in blocks):
            raise NtmError(
                "no word occurs in any window: nothing is active, or nothing changes.\n"
                "Try a wider --bin, other --words or their options, or other units."
            )
        weight = balance(blocks, words["word_encoder"].values)
        weigh(blocks, weight)
        spiking = len(recording.rows) * (vocabulary.has_rates and windows.gain)
        signals = Expectation(tally, fit_rates(tally, windows.baseline, spiking), windows.baseline)
        residuals = Residuals(signals)
    origins = _origins(words, signals.columns)
    most = min(MOST_TOPICS, signals.columns)
    ranks = min(max(topics or 0, FIRST_RANKS), signals.columns)
    with stage("Counting topics"):
        node = shared(residuals)
        while True:
            nulls = [
                dask.delayed(_null)(node, origins, ranks, stretch, seed, null)
                for null in range(SURROGATES)
            ]
            real = dask.delayed(spectrum)(node, ranks, generator(seed, "spectrum"), origins.related)
            real, nulls = dask.compute(real, nulls)
            values, ceilings = map(np.array, zip(*nulls, strict=True))
            counted = topic_count(real.values, values, residuals.variance, signals.columns)
            wanted = topics or min(counted, most)
            if wanted <= ranks or ranks == signals.columns:
                break
            ranks = min(2 * ranks, most)
    sign, signal = words["word_sign"].values, words["word_signal"].values
    corpus = Corpus(blocks, sign, signal, residuals, real).changed(topics=wanted)
    coords = words.isel(window=0, drop=True).assign_coords(word_weight=("word", weight)).coords
    slow = slow_changes(residuals, stretch) * origins.single
    eigenvalues = np.vstack([real.values, values])
    return Training(corpus, coords, signals, origins, eigenvalues, slow, ceilings)


def run_model(
    model: TopicModel, corpus: Corpus, block: np.ndarray | None, runs: int, seed: int
) -> Runs:
    """Fit ``runs`` times, each on a resample of the windows' ``block`` unless that is None."""
    order = generator(seed, "order").permutation(corpus.shape[1])
    usual = dask.delayed(model.prepare)(node := shared(corpus))
    # The control for word order: some of the runs again, with the words listed in another order.
    other = dask.delayed(model.prepare)(node.reordered(order))
    plugin, blocks = shared(model), shared(block)
    with stage(f"Fitting {runs} runs"):
        fits, controls = dask.compute(
            [dask.delayed(_run)(plugin, usual, blocks, seed, run) for run in range(runs)],
            [dask.delayed(_run)(plugin, other, blocks, seed, run) for run in range(-(-runs // 20))],
        )
    with stage("Finding the consensus"):
        fits, controls = np.stack(fits), np.stack(controls)[..., np.argsort(order)]
        return Runs(consensus(fits, corpus.frequency), fits, controls)


def _origins(words: xr.DataArray, signals: int) -> Origins:
    word = np.unique(words["word_signal"].values, return_index=True)[1]
    axis, origin, partner = (
        words[f"word_{name}"].values[word] for name in ("axis", "origin", "partner")
    )
    offset = np.unique(axis, return_inverse=True)[1] * (max(origin.max(), partner.max()) + 1)
    ends = offset + np.stack([origin, np.where(partner < 0, origin, partner)])
    uses = sparse.csr_array((np.ones(ends.size), (np.tile(np.arange(signals), 2), ends.ravel())))
    return Origins(ends[0], partner < 0, np.array(sparse.triu(uses @ uses.T, 1).nonzero()))


def _null(
    residuals: Residuals,
    origins: Origins,
    ranks: int,
    stretch: int,
    seed: int,
    null: int,
) -> tuple[np.ndarray, float]:
    """A word of two units cannot be shifted along with both. That may add a spare topic, but
    it must not vouch for one, so only signals of a ``single`` unit count as slow evidence."""
    rng = generator(seed, "count", null)
    shifted = residuals.shifted(origins.first, rng)
    return spectrum(shifted, ranks, rng, origins.related).values, ceiling(
        slow_changes(shifted, stretch) * origins.single
    )


def _run(
    model: TopicModel, corpus: Corpus, block: np.ndarray | None, seed: int, run: int
) -> np.ndarray:
    rng = generator(seed, "run", run)
    if block is not None:
        corpus = corpus.changed(weights=bootstrap(block, rng))
    found = np.asarray(model.fit(corpus, corpus.topics, rng), np.float32)
    if found.shape != (corpus.topics, corpus.shape[1]) or not np.isfinite(found).all():
        raise NtmError(
            f"{type(model).__name__}.fit must return finite values of shape (topic, word) = "
            f"{(corpus.topics, corpus.shape[1])}; it gave {found.shape}, of which "
            f"{(~np.isfinite(found)).sum():,} are not finite.\nReport this to the plugin's author."
        )
    return found
