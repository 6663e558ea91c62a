"""Topic models under test."""

from copy import deepcopy
from functools import cache
from typing import Any

import dask
import numpy as np
import xarray as xr
from scipy import sparse

from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import shared
from ntm_nwb.stats.consensus import excess
from ntm_nwb.stats.vectors import unit_rows
from ntm_nwb.testing.bench import Bench
from ntm_nwb.testing.faults import require
from ntm_nwb.testing.session import CUT, GROUPS, session
from ntm_nwb.workflows.corpus import gather
from ntm_nwb.workflows.runs import bootstrap
from ntm_nwb.workflows.topics import topics
from ntm_nwb.workflows.vocabulary import Vocabulary
from ntm_nwb.workflows.words import make_encoders

BORDERS = [50, 57, 200, 390]  # between blocks of windows


class TopicBench(Bench):
    """A model is run on a resample, and asked for a number of topics. One of ``one_fit`` is also
    run as the core gets its topics: on all windows, and left to choose the number."""

    stored = False

    def set_up(self) -> None:
        self.corpus = deepcopy(_corpus(tuple(self.plugin.default_words), self.plugin.one_fit))
        if self.pieces:
            words, residuals = sparse.vstack(self.corpus.blocks, "csr"), self.corpus.residuals()
            rows = np.split(np.arange(words.shape[0]), BORDERS)
            self.corpus = self.corpus.changed(
                blocks=[words[own] for own in rows],
                _residuals=np.split(np.vstack(list(residuals)), BORDERS),
            )
        self.weights = bootstrap(self.corpus.shape[0], 10, np.random.default_rng(0))

    def inputs(self) -> dict[str, Any]:
        return {"corpus": self.corpus, "corpus.weights of the run": self.weights}

    def learn(self) -> dict[str, Corpus]:
        """The prepared corpus of each run, under the name of its topics."""
        state = {"topic": self.corpus}
        if self.plugin.one_fit:
            state["own_topic"] = self.corpus.changed(topics=0)
        for name, corpus in state.items():
            state[name] = dask.delayed(self.plugin.prepare)(shared(corpus)).compute()
            require(isinstance(state[name], Corpus), "prepare must return a Corpus")
        return state

    def use(self, state: dict[str, Corpus], seed: int = 0) -> xr.Dataset:
        found = self._fit(state["topic"].changed(weights=self.weights), GROUPS, seed)
        result = xr.Dataset({"topic_word": found})
        if "own_topic" in state:
            found = self._fit(state["own_topic"], 0, seed)
            result["own_topic_word"] = (("own_topic", "word"), found.values)
        # As for windows that no fit saw.
        plain = shared(self.corpus.changed(_spectrum=None, _population=None, _pairs=None))
        active = dask.delayed(self.plugin.activation)(found.values.copy(), plain).compute()
        if active is not None:
            active = _checked("activation", active, window=self.corpus.shape[0], topic=len(found))
            result["activation"] = (("window", "active_topic"), active.values)
        return result

    def check_labels(self, state: dict[str, Corpus], found: xr.Dataset) -> None:
        """Listing the words in another order must change the topics no more than a seed does."""
        other = TopicBench(self.plugin)
        order = np.random.default_rng(0).permutation(self.corpus.shape[1])
        other.corpus = other.corpus.reordered(order)
        reordered = other.use(other.learn(), 1).isel(word=np.argsort(order))
        reseeded = self.use(state, 1)
        for name in (f"{run}_word" for run in state):
            by_seed, by_order = (
                self._likeness(again[name].values, found[name].values)
                for again in (reseeded, reordered)
            )
            require(
                by_seed < 0.8 or by_order > 0.6,
                "with the words in another order, the topics name other words; fit must return its "
                "columns in the order of the corpus",
            )

    def analyse(self) -> xr.Dataset:
        recording = _recording(tuple(self.plugin.default_words))
        count = None if self.plugin.one_fit else GROUPS
        return topics(recording, method=self.plugin, topics=count, runs=2, **CUT)

    def _fit(self, corpus: Corpus, count: int, seed: int) -> xr.Variable:
        rng = np.random.default_rng(seed)
        found = dask.delayed(self.plugin.fit)(shared(corpus), count, rng).compute()
        rows = count or len(np.atleast_2d(found))
        require(rows, "given 0 for topics, fit must return as many as it finds, and one at least")
        return _checked("fit", found, topic=rows, word=self.corpus.shape[1])

    def _likeness(self, *topic_words: np.ndarray) -> float:
        """The mean cosine of each topic of one fit with the nearest of another, of either sign."""
        first, second = (
            unit_rows(one if self.plugin.loadings else excess(one, self.corpus.frequency))
            for one in topic_words
        )
        return float(np.abs(first @ second.T).max(1).mean())


def _checked(method: str, found: Any, **sizes: int) -> xr.Variable:
    wanted = tuple(sizes.values())
    require(
        np.shape(found) == wanted,
        f"{method} must return ({', '.join(sizes)}) = {wanted}, not {np.shape(found)}",
    )
    require(np.isfinite(found).all(), f"{method} returned NaN or inf; some words never occur")
    return xr.Variable(tuple(sizes), np.asarray(found, np.float32))


def _recording(words: tuple[str, ...]) -> Recording:
    return session(*(registry().make("words", name, {}).reads for name in words))


@cache
def _corpus(words: tuple[str, ...], one_fit: bool) -> Corpus:
    recording = _recording(words)
    windows = recording.windows(**CUT)
    vocabulary = Vocabulary.fit(make_encoders(recording, {}, words), recording, windows)
    return gather(vocabulary, recording, windows, GROUPS, 0, not one_fit).paired_corpus.compute()
