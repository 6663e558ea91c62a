"""LDA by stochastic collapsed variational updates."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

import ntm_nwb as ntm
from ntm_lda.start import spectral_start

LANES = 8  # topics are padded to whole vectors


class LDA(ntm.TopicModel):
    """Latent Dirichlet allocation: each window is a mixture of topics, and each topic a
    distribution over words. Fitted by stochastic collapsed variational inference."""

    citation = (
        "Blei DM, Ng AY, Jordan MI (2003). Latent Dirichlet allocation. Journal of Machine "
        "Learning Research 3, 993-1022."
    )

    start: Literal["spectral", "random"] = "spectral"
    """Start each run from rotated principal axes, or at random as in the paper."""
    background: float = Field(0.7, ge=0, lt=1)
    """Share of tokens that an extra topic takes up as unrelated firing. 0 gives plain LDA."""
    alpha: float = Field(0.1, gt=0)
    """Dirichlet prior on the topics of a window."""
    beta: float = Field(0.1, gt=0)
    """Dirichlet prior on the words of a topic."""
    passes: int | None = Field(None, ge=1)
    """Passes over the windows. By default 6 from a spectral start and 30 from a random one."""

    def prepare(self, corpus: ntm.Corpus) -> ntm.Corpus:
        if self.start == "random":
            return corpus
        return corpus.keeping(start=spectral_start(corpus))

    def fit(self, corpus: ntm.Corpus, topics: int, rng: np.random.Generator) -> np.ndarray:
        passes = self.passes or (30 if self.start == "random" else 6)
        steps = self.passes_over(corpus, topics, rng)
        for _ in range(passes):
            shares = next(steps)
        return shares[:topics]

    def passes_over(
        self, corpus: ntm.Corpus, topics: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """The shares (topic, word) after each pass; a background topic comes last."""
        from ntm_lda import _kernels

        counts = self._first_counts(corpus, topics, rng)
        used = len(counts)
        width = -(-used // LANES) * LANES
        word_topic = np.zeros((corpus.shape[1], width), np.float32)
        word_topic[:, :used] = counts.T
        alpha = np.zeros(width, np.float32)
        alpha[:topics] = self.alpha
        alpha[topics:used] = self.background * corpus.frequency.sum() / corpus.shape[0]
        mixtures = np.zeros((corpus.shape[0], width), np.float32)
        firsts = np.cumsum([0, *(block.shape[0] for block in corpus.blocks)])
        fresh = np.zeros_like(word_topic)
        lengths = np.concatenate([block.sum(1) for block in corpus.blocks])
        mixtures[:] = np.outer(lengths, word_topic.sum(0) / word_topic.sum())
        drawn = np.flatnonzero(corpus.weights)
        batches = int(np.clip(len(drawn) // 100, 1, 8))
        step = 0
        while True:
            for batch in np.array_split(rng.permutation(drawn), batches):
                batch.sort()
                scale = (1 / (word_topic.sum(0) + self.beta * len(word_topic))).astype(np.float32)
                fresh[:] = 0
                parts = np.split(batch, np.searchsorted(batch, firsts[1:-1]))
                for block, first, part in zip(corpus.blocks, firsts, parts, strict=False):
                    _kernels.sweep(
                        block.indptr, block.indices, block.data, part - first,
                        corpus.weights[first:], mixtures[first:], word_topic, scale, alpha,
                        np.float32(self.beta), fresh, 3 if step < batches else 1,
                    )  # fmt: skip
                step += 1
                rate = max(1 / batches, (1 + step) ** -0.3)
                word_topic *= 1 - rate
                word_topic += np.float32(rate * batches) * fresh
            shares = word_topic[:, :used].T + self.beta
            yield shares / shares.sum(1, keepdims=True)

    def _first_counts(
        self, corpus: ntm.Corpus, topics: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Tokens (topic, word) to begin with."""
        tokens = corpus.frequency.sum()
        shares = corpus.frequency * rng.gamma(2.0, size=(topics, corpus.shape[1])) + 1e-12
        shares /= shares.sum(1, keepdims=True)
        if self.start == "spectral":
            start = corpus.kept["start"][:topics]
            shares[: len(start)] = 0.8 * start + 0.2 * shares[: len(start)]
        counts = shares * (1 - self.background) * tokens / topics
        return (
            np.vstack([counts, self.background * corpus.frequency]) if self.background else counts
        )
