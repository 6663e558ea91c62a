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
from ntm_nwb.stats.consensus import recurrence
from ntm_nwb.testing.bench import Bench
from ntm_nwb.testing.faults import require
from ntm_nwb.testing.session import CUT, GROUPS, session
from ntm_nwb.workflows.split import bootstrap
from ntm_nwb.workflows.topics import topics
from ntm_nwb.workflows.training import gather
from ntm_nwb.workflows.vocabulary import Vocabulary
from ntm_nwb.workflows.words import make_encoders

BORDERS = [50, 57, 200, 390]  # between blocks of windows


class TopicBench(Bench):
    stored = False

    def set_up(self) -> None:
        self.corpus = deepcopy(_corpus(tuple(self.plugin.default_words)))
        if self.pieces:
            words, residuals = sparse.vstack(self.corpus.blocks, "csr"), self.corpus.residuals()
            rows = np.split(np.arange(words.shape[0]), BORDERS)
            self.corpus = self.corpus.changed(
                blocks=[words[own] for own in rows],
                _residuals=np.split(np.vstack(list(residuals)), BORDERS),
            )
        self.weights = bootstrap(np.arange(self.corpus.shape[0]) // 10, np.random.default_rng(0))

    def inputs(self) -> dict[str, Any]:
        return {"corpus": self.corpus, "corpus.weights of the run": self.weights}

    def learn(self) -> Corpus:
        corpus = dask.delayed(self.plugin.prepare)(shared(self.corpus)).compute()
        require(isinstance(corpus, Corpus), "prepare must return a Corpus")
        return corpus

    def use(self, state: Corpus, seed: int = 0) -> xr.Dataset:
        run, rng = state.changed(weights=self.weights), np.random.default_rng(seed)
        found = dask.delayed(self.plugin.fit)(shared(run), GROUPS, rng).compute()
        found = _checked("fit", found, topic=GROUPS, word=state.shape[1])
        result = xr.Dataset({"topic_word": found})
        plain = shared(self.corpus.changed(_spectrum=None))  # as for windows that no fit saw
        active = dask.delayed(self.plugin.activation)(found.values.copy(), plain).compute()
        if active is not None:
            sizes = {"window": state.shape[0], "topic": GROUPS}
            result["activation"] = _checked("activation", active, **sizes)
        return result

    def check_labels(self, state: Corpus, found: xr.Dataset) -> None:
        """Listing the words in another order must change the topics no more than a seed does."""
        other = TopicBench(self.plugin)
        order = np.random.default_rng(0).permutation(state.shape[1])
        other.corpus = other.corpus.reordered(order)
        reordered = other.use(other.learn(), 1)["topic_word"].values[:, np.argsort(order)]
        by_seed, by_order = (
            recurrence(again, found["topic_word"].values[None], state.frequency).mean()
            for again in (self.use(state, 1)["topic_word"].values, reordered)
        )
        require(
            by_seed < 0.8 or by_order > 0.6,
            "with the words in another order, the topics name other words; fit must return its "
            "columns in the order of the corpus",
        )

    def analyse(self) -> xr.Dataset:
        recording = _recording(tuple(self.plugin.default_words))
        return topics(recording, method=self.plugin, topics=GROUPS, runs=2, refine=0, **CUT)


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
def _corpus(words: tuple[str, ...]) -> Corpus:
    recording = _recording(words)
    windows = recording.windows(**CUT)
    vocabulary = Vocabulary.fit(make_encoders(recording, {}, words), recording, windows)
    return gather(vocabulary, recording, windows, 5, GROUPS, 0).corpus
