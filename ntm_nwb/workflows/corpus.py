"""The windows as a corpus, and how many topics it holds."""

from dataclasses import replace
from typing import NamedTuple

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.rate_fit import fit_rates
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import added, shared, stage
from ntm_nwb.recording.windows import Windows
from ntm_nwb.stats.residuals import Residuals
from ntm_nwb.stats.spectrum import Spectrum, spectrum, topic_count
from ntm_nwb.workflows.documents import balance, sparse_blocks, weighed
from ntm_nwb.workflows.pairing import MOST_PAIRED, Origins, Pairing, origins_of, pair_up
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.vocabulary import Vocabulary

SURROGATES = 10
MOST_TOPICS = 192
FIRST_RANKS = 48
# The larger a recording, the less the eigenvalues of its nulls differ, and the fewer are needed.
NULL_VALUES, FEWEST_NULLS = 400_000_000, 3
# The documents are a sample of a recording that has more than so many windows and values.
SAMPLE = 30_000, 100_000_000


class Gathered(NamedTuple):
    """The windows in every form that a fit needs."""

    corpus: Delayed
    outline: Corpus  # the same without its documents
    words: xr.Coordinates
    signals: Expectation
    pairing: Pairing
    eigenvalues: np.ndarray | None  # (1 + surrogate, rank), if topics were counted by them

    @property
    def paired_corpus(self) -> Delayed:
        """The corpus as a model is given it."""
        return self.corpus.changed(_population=self.pairing.population, _pairs=self.pairing.pairs)


def gather(
    vocabulary: Vocabulary,
    recording: Recording,
    windows: Windows,
    topics: int | None,
    seed: int,
    count: bool = True,
) -> Gathered:
    """Encode the windows. To ``count`` topics, compare eigenvalues with those of shifted units."""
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
    origins, axes, eigenvalues = origins_of(words), None, None
    with stage("Counting topics"):
        if count:
            sample = sum(own.stop - own.start for own in rows)
            axes, nulls, topics = _count(residuals, origins, sample, topics, seed)
            eigenvalues = np.vstack([axes.values, nulls])
        elif signals.columns > MOST_PAIRED:
            axes = _spectrum(residuals, shared(origins), FIRST_RANKS).compute()
    with stage("Pairing signals"):
        pairing = pair_up(vocabulary, recording, windows, origins, axes)
        marks = (shared(words[name].values) for name in ("word_sign", "word_signal"))
        corpus = dask.delayed(Corpus)(weighed(blocks, weight), *marks, residuals, shared(axes))
        corpus = corpus.changed(topics=topics or 0).persist()
        outline = corpus.outline().compute()
    coords = words.isel(window=0, drop=True).assign_coords(word_weight=("word", weight)).coords
    return Gathered(corpus, outline, coords, signals, pairing, eigenvalues)


def sampled_windows(windows: float, signals: int) -> float:
    """About how many of the windows are documents of the corpus."""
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
        shifts = (generator(seed, "count", null) for null in range(surrogates))
        nulls = [
            _spectrum(residuals.shifted(node.first, rng), node, ranks).values for rng in shifts
        ]
        real = _spectrum(residuals, node, ranks)
        real, nulls, variance = dask.compute(real, nulls, residuals.variance)
        values = np.array(nulls)
        wanted = topics or min(topic_count(real.values, values, variance, signals), most)
        if wanted <= ranks or ranks == signals:
            return real, values, wanted
        ranks = min(2 * ranks, most)


def _spectrum(residuals: Delayed, origins: Delayed, ranks: int) -> Delayed:
    return dask.delayed(spectrum)(residuals, ranks, generator(0, "spectrum"), origins.related)
