"""The training windows as a corpus, and how many topics it holds."""

from dataclasses import replace
from typing import NamedTuple

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from scipy import sparse

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.rate_fit import fit_rates
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import added, shared, stage
from ntm_nwb.recording.windows import Windows
from ntm_nwb.stats.coactivation import ceiling, slow_changes
from ntm_nwb.stats.residuals import Residuals
from ntm_nwb.stats.spectrum import Spectrum, spectrum, topic_count
from ntm_nwb.workflows.documents import balance, sparse_blocks, weighed
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.vocabulary import Vocabulary

SURROGATES = 10
MOST_TOPICS = 192
FIRST_RANKS = 48
# The larger a recording, the less the eigenvalues of its nulls differ, and the fewer are needed.
NULL_VALUES, FEWEST_NULLS = 400_000_000, 3
# The corpus is a sample of a recording that has more than so many windows and values.
SAMPLE = 30_000, 100_000_000


class Origins(NamedTuple):
    """Which signals come from the same unit, channel or ROI."""

    first: np.ndarray  # (signal,): a number for its origin, or its first of two
    single: np.ndarray  # (signal,): whether it has just one
    related: np.ndarray  # (2, pair) of signals that share one


class Training(NamedTuple):
    """The training windows in every form that a fit needs, and their null."""

    documents: Delayed  # the persisted Corpus
    outline: Corpus  # the same without its documents
    sample: np.ndarray  # (document,): its training window
    words: xr.Coordinates
    signals: Expectation
    origins: Origins
    eigenvalues: np.ndarray  # (1 + surrogate, rank)
    slow: Delayed  # (stretch, signal)
    ceilings: np.ndarray  # (surrogate,): the most variance in the slow changes of shifted signals

    @property
    def corpus(self) -> Corpus:
        """Fetched whole, to try a model by hand."""
        return self.documents.compute()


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
        tallies = vocabulary.signals(recording, windows).held()
        spiking = len(recording.rows) * (vocabulary.has_rates and windows.gain)
        signals = _held(fit_rates(tallies, windows.baseline, spiking))
        share = sampled_windows(len(windows), signals.columns) / len(windows)
        used = np.linspace(0, len(tallies.rows) - 1, int(np.ceil(share * len(tallies.rows))))
        rows = [tallies.rows[int(one)] for one in used]
        parts = [signals.parts[int(one)] for one in used]
        residuals, *blocks = dask.persist(
            dask.delayed(Residuals)(parts), *sparse_blocks(words, rows)
        )
        tokens = added([block.sum(0).astype(float) for block in blocks]).compute()
        if not tokens.any():
            raise NtmError(
                "no word occurs in any window: nothing is active, or nothing changes.\n"
                "Try a wider --bin, other --words or their options, or other units."
            )
        weight = balance(tokens, words["word_encoder"].values)
    origins = _origins(words, signals.columns)
    sample = np.concatenate([np.arange(own.start, own.stop) for own in rows])
    with stage("Counting topics"):
        real, values, wanted = _count(residuals, origins, len(sample), topics, seed)
        marks = (shared(words[name].values) for name in ("word_sign", "word_signal"))
        corpus = dask.delayed(Corpus)(weighed(blocks, weight), *marks, residuals, shared(real))
        node, slow = shared(origins), dask.delayed(_slow)
        ceilings = [
            dask.delayed(ceiling)(slow(residuals, node, stretch, generator(seed, "count", null)))
            for null in range(SURROGATES)
        ]
        corpus, slow, *ceilings = dask.persist(
            corpus.changed(topics=wanted), slow(residuals, node, stretch, None), *ceilings
        )
        outline, ceilings = dask.compute(corpus.outline(), ceilings)
    coords = words.isel(window=0, drop=True).assign_coords(word_weight=("word", weight)).coords
    eigenvalues = np.vstack([real.values, values])
    return Training(
        corpus, outline, sample, coords, signals, origins, eigenvalues, slow, np.array(ceilings)
    )


def sampled_windows(windows: float, signals: int) -> float:
    """About how many of the training windows are documents of the corpus."""
    return min(windows, max(SAMPLE[0], SAMPLE[1] / max(signals, 1)))


def _held(model: Expectation) -> Expectation:
    rates, *parts = dask.persist(model.rates, *model.parts)
    return replace(model, parts=parts, rates=rates.compute()).held()


def _count(
    residuals: Delayed, origins: Origins, windows: int, topics: int | None, seed: int
) -> tuple[Spectrum, np.ndarray, int]:
    """The real spectrum, the eigenvalues (surrogate, rank) of the nulls, and a number of topics."""
    signals, node = len(origins.first), shared(origins)
    most = min(MOST_TOPICS, signals)
    ranks = min(max(topics or 0, FIRST_RANKS), signals)
    surrogates = int(np.clip(NULL_VALUES // (windows * signals), FEWEST_NULLS, SURROGATES))
    while True:
        nulls = [
            dask.delayed(_null)(residuals, node, ranks, generator(seed, "count", null))
            for null in range(surrogates)
        ]
        real = dask.delayed(spectrum)(residuals, ranks, generator(seed, "spectrum"), node.related)
        real, nulls, variance = dask.compute(real, nulls, residuals.variance)
        values = np.array(nulls)
        wanted = topics or min(topic_count(real.values, values, variance, signals), most)
        if wanted <= ranks or ranks == signals:
            return real, values, wanted
        ranks = min(2 * ranks, most)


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
    residuals: Residuals, origins: Origins, ranks: int, rng: np.random.Generator
) -> np.ndarray:
    return spectrum(residuals.shifted(origins.first, rng), ranks, rng, origins.related).values


def _slow(
    residuals: Residuals, origins: Origins, stretch: int, rng: np.random.Generator | None
) -> np.ndarray:
    """A word of two units cannot be shifted along with both. That may add a spare topic, but
    it must not vouch for one, so only signals of a ``single`` unit count as slow evidence."""
    version = residuals.shifted(origins.first, rng) if rng else residuals
    return slow_changes(version, stretch) * origins.single
