"""LDA by stochastic variational updates."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Literal

import numpy as np
from pydantic import Field

import ntm_nwb as ntm
from ntm_lda.start import spectral_start

LANES = 8  # topics are padded to whole vectors
FIRST_ROUNDS = 4  # for each document in the first pass; later passes go on from there with one
WORK = 25_000_000  # rounds times entries, within which a run from the spectral start stays


class LDA(ntm.TopicModel):
    """Latent Dirichlet allocation: each window is a mixture of topics, and each topic a
    distribution over words. It is fitted by stochastic variational updates."""

    citation = (
        "Blei DM, Ng AY, Jordan MI (2003). Latent Dirichlet allocation. Journal of Machine "
        "Learning Research 3, 993-1022."
    )

    start: Literal["spectral", "random"] = "spectral"
    """Start each run from rotated principal axes, or at random as in the paper."""
    alpha: float = Field(0.05, gt=0)
    """Dirichlet prior on the topics of a window."""
    beta: float = Field(0.02, gt=0)
    """Dirichlet prior on the words of a topic."""
    passes: int | None = Field(None, ge=1)
    """Passes over the windows. By default 30 from a random start, and 6 from a spectral one;
    a large corpus gets fewer, down to one over a random part of it."""

    def prepare(self, corpus: ntm.Corpus) -> ntm.Corpus:
        return corpus if self.start == "random" else corpus.keeping(start=spectral_start(corpus))

    def fit(self, corpus: ntm.Corpus, topics: int, rng: np.random.Generator) -> np.ndarray:
        passes = self.passes or (30 if self.start == "random" else 6)
        if not self.passes and self.start == "spectral":
            lengths = np.concatenate([np.diff(block.indptr) for block in corpus.blocks])
            rounds = WORK / max(lengths[corpus.weights > 0].sum(), 1)
            passes = int(np.clip(rounds - FIRST_ROUNDS + 1, 1, passes))
            if rounds < FIRST_ROUNDS:
                kept = rng.random(len(lengths)) < rounds / FIRST_ROUNDS
                corpus = corpus.changed(weights=corpus.weights * kept)
        return next(islice(self.passes_over(corpus, topics, rng), passes - 1, None))

    def passes_over(
        self, corpus: ntm.Corpus, topics: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """The shares (topic, word) after each pass."""
        from ntm_lda import _kernels

        counts = np.zeros((corpus.shape[1], -(-topics // LANES) * LANES), np.float32)
        counts[:, :topics] = (
            self._first_shares(corpus, topics, rng).T * corpus.lengths.sum() / topics
        )
        real = (np.arange(counts.shape[1]) < topics).astype(np.float32)
        mixtures = np.outer(corpus.lengths, real / topics).astype(np.float32)
        firsts = np.cumsum([0, *(block.shape[0] for block in corpus.blocks)])
        drawn = np.flatnonzero(corpus.weights)
        batches = int(np.clip(len(drawn) // 30, 1, 16))
        for done in count():
            whole = np.zeros_like(counts)
            for step, batch in enumerate(np.array_split(rng.permutation(drawn), batches)):
                shares = counts + np.float32(self.beta)
                shares *= real / shares.sum(0)
                assigned = np.zeros_like(counts)
                batch.sort()
                borders = np.searchsorted(batch, firsts)
                for place in np.flatnonzero(np.diff(borders)):
                    block, row = corpus.blocks[place], firsts[place]
                    _kernels.sweep(
                        block.indptr, block.indices, block.data,
                        batch[borders[place] : borders[place + 1]] - row,
                        corpus.weights[row:], mixtures[row:], shares, real * np.float32(self.alpha),
                        1 if done else FIRST_ROUNDS, assigned,
                    )  # fmt: skip
                rate = max(1 / batches, (2 + done * batches + step) ** -0.3)
                counts *= 1 - rate
                counts += np.float32(rate * batches) * assigned
                whole += assigned
            found = whole[:, :topics].T + self.beta
            yield found / found.sum(1, keepdims=True)

    def _first_shares(
        self, corpus: ntm.Corpus, topics: int, rng: np.random.Generator
    ) -> np.ndarray:
        shares = corpus.frequency * rng.gamma(2.0, size=(topics, corpus.shape[1])) + 1e-12
        shares /= shares.sum(1, keepdims=True)
        if self.start == "spectral":
            start = corpus.kept["start"]  # fewer than the topics, if the units are
            shares[: len(start)] = 0.8 * start + 0.2 * shares[: len(start)]
        return shares
