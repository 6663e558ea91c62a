"""Everything that is fitted, from the training windows alone."""

from typing import NamedTuple

import dask
import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import TopicModel
from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.expectation import Expectation, Rates, fit_rates
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import shared, stage
from ntm_nwb.recording.windows import Windows
from ntm_nwb.stats.coactivation import ceiling, slow_changes
from ntm_nwb.stats.consensus import consensus
from ntm_nwb.stats.residuals import Residuals
from ntm_nwb.stats.spectrum import spectrum, topic_count
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.split import bootstrap
from ntm_nwb.workflows.words import Vocabulary, sparse_blocks

SURROGATES = 10
MOST_TOPICS = 192
FIRST_RANKS = 48


class Training(NamedTuple):
    """The training windows in every form that a fit needs, and their null."""

    corpus: Corpus
    words: xr.Coordinates
    signals: Expectation
    unit_rates: Rates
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
        unit_rates, tally, blocks = dask.compute(
            dask.delayed(fit_rates)(recording.tally(windows), windows.baseline),
            vocabulary.signals(recording, windows),
            sparse_blocks(words),
        )
        if not any(block.nnz for block in blocks):
            raise NtmError(
                "no word occurs in any window: the units hardly fire, or never change.\n"
                "Try a wider --bin, other --words or other units."
            )
        only_rates = all(encoder.restates_rate for encoder in vocabulary.encoders)
        spiking = len(recording.rows) * vocabulary.has_rates
        rates = unit_rates if only_rates else fit_rates(tally, windows.baseline, spiking)
        signals = Expectation(tally, rates, windows.baseline)
        residuals = Residuals(signals)
    sign, signal = words["word_sign"].values, words["word_signal"].values
    origin, single = np.zeros(signals.columns, int), np.zeros(signals.columns, bool)
    origin[signal], single[signal] = words["word_unit"].values, words["word_partner"].values < 0
    most = min(MOST_TOPICS, signals.columns)
    ranks = min(max(topics or 0, FIRST_RANKS), signals.columns)
    with stage("Counting topics"):
        node = shared(residuals)
        while True:
            nulls = [
                dask.delayed(_null)(node, origin, single, ranks, stretch, seed, null)
                for null in range(SURROGATES)
            ]
            real = dask.delayed(spectrum)(node, ranks, generator(seed, "spectrum"))
            real, nulls = dask.compute(real, nulls)
            values, ceilings = map(np.array, zip(*nulls, strict=True))
            counted = topic_count(real.values, values, residuals.variance, signals.columns)
            wanted = topics or min(counted, most)
            if wanted <= ranks or ranks == signals.columns:
                break
            ranks = min(2 * ranks, most)
    corpus = Corpus(blocks, sign, signal, residuals, real).changed(topics=wanted)
    coords = words.isel(window=0, drop=True).coords
    slow = slow_changes(residuals, stretch) * single
    eigenvalues = np.vstack([real.values, values])
    return Training(corpus, coords, signals, unit_rates, eigenvalues, slow, ceilings)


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


def _null(
    residuals: Residuals,
    origin: np.ndarray,
    single: np.ndarray,
    ranks: int,
    stretch: int,
    seed: int,
    null: int,
) -> tuple[np.ndarray, float]:
    """A word of two units cannot be shifted along with both. That may add a spare topic, but
    it must not vouch for one, so only signals of a ``single`` unit count as slow evidence."""
    rng = generator(seed, "count", null)
    shifted = residuals.shifted(origin, rng)
    return spectrum(shifted, ranks, rng).values, ceiling(slow_changes(shifted, stretch) * single)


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
