"""Run a topic model on texts, and say how each word is shared among the topics."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import TopicModel
from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.stats.residuals import MOST_SD, Residuals
from ntm_nwb.stats.spectrum import spectrum
from ntm_nwb.workflows.runs import fit, run_model
from ntm_nwb.workflows.seeds import generator

MOST_WORDS, MOST_PASSAGES = 4_000, 10_000  # that the model is fitted on
MOST_CHOSEN = 50  # topics, unless more are asked for
RUNS, ROUNDS, BLOCK = 10, 20, 500


class _TextResiduals(Residuals):
    """How far each count lies from what the passage's length and the word's frequency imply."""

    def __init__(self, blocks: list[sparse.csr_array], frequency: np.ndarray) -> None:
        self.blocks, self.shares = blocks, (frequency / frequency.sum()).astype(np.float32)
        self.windows, self.columns = sum(block.shape[0] for block in blocks), len(frequency)
        # Words come in bursts, so their spread is measured, and not taken from Poisson.
        self.spread = np.ones(self.columns, np.float32)
        self.spread = np.sqrt(sum(np.square(part).sum(0) for part in self) / self.windows + 1e-9)

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self.blocks:
            expected = np.outer(block.sum(1), self.shares)
            deviation = (block.toarray() - expected) / np.sqrt(expected)
            yield deviation.clip(-MOST_SD, MOST_SD) / self.spread

    def covariance(self, pairs: np.ndarray) -> sparse.csr_array:
        """No two words of a text share an origin."""
        return sparse.csr_array((self.columns, self.columns), dtype=np.float32)


def telling(words: np.ndarray) -> np.ndarray:
    """Which words can say what a text is about."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return np.array([not (word in ENGLISH_STOP_WORDS or word.isdigit()) for word in words])


def topic_proportions(
    counts: sparse.csr_array, usable: np.ndarray, model: TopicModel, topics: int | None, seed: int
) -> np.ndarray:
    """(word, topic), with rows that sum to 1, from counts (passage, word), commonest words first.

    The model sees the commonest ``usable`` words. Others take after the passages they occur in.
    """
    fitted = np.flatnonzero(usable)[:MOST_WORDS]
    seen = counts[:, fitted]
    rows = generator(seed, "passages").permutation(np.flatnonzero(seen.sum(1)))[:MOST_PASSAGES]
    fitted = fitted[seen[rows].sum(0) > 0]
    if min(len(rows), len(fitted)) < (topics or 2):
        raise NtmError(
            f"the texts hold {len(rows):,} passages and {len(fitted):,} different words, too few "
            f"for {topics or 2} topics.\nGive more texts, or ask for fewer topics."
        )
    seen = counts[:, fitted].sorted_indices()
    corpus = _corpus(seen[np.sort(rows)], topics, seed)
    if model.one_fit:  # it is told the number all the same, since a vector needs two or more
        topic_word = fit(model, model.prepare(corpus), 0, generator(seed, "fit"))
    else:
        topic_word = run_model(model, corpus, 0, RUNS, seed).topic_word
    shares = _as_shares(topic_word, corpus.frequency, model.loadings)
    mixtures = _mixtures(seen, shares)
    tokens = counts.T @ mixtures
    tokens[fitted] = shares * (seen.sum(1) @ mixtures)
    tokens += 1e-30
    return tokens / tokens.sum(1, keepdims=True)


def _corpus(counts: sparse.csr_array, topics: int | None, seed: int) -> Corpus:
    passages, words = counts.shape
    blocks = [counts[first : first + BLOCK] for first in range(0, passages, BLOCK)]
    residuals = _TextResiduals(blocks, counts.sum(0))
    axes = spectrum(residuals, min(topics or MOST_CHOSEN, words), generator(seed, "spectrum"))
    if topics is None:
        # Mixtures of K topics vary along K - 1 axes; noise stays under Marchenko and Pastur's edge.
        above = int((axes.values > (1 + np.sqrt(words / passages)) ** 2).sum())
        topics = min(max(above + 1, 2), MOST_CHOSEN, words)
    corpus = Corpus(blocks, np.ones(words, np.int8), np.arange(words), residuals, axes)
    return corpus.changed(topics=topics)


def _as_shares(topic_word: np.ndarray, frequency: np.ndarray, loadings: bool) -> np.ndarray:
    """(word, topic), with columns that sum to 1. A loading counts as far as it adds tokens."""
    shares = topic_word.astype(float)
    if loadings or (shares < 0).any():
        shares = shares.clip(0) * np.sqrt(frequency)
    shares += 1e-12
    return shares.T / shares.sum(1)


def _mixtures(counts: sparse.csr_array, shares: np.ndarray) -> np.ndarray:
    """The likeliest proportions (passage, topic) under fixed topics, by EM."""
    found = []
    for first in range(0, counts.shape[0], BLOCK):
        block = counts[first : first + BLOCK]
        row, word = block.tocoo().coords
        mixture, ratio = np.ones((block.shape[0], shares.shape[1])), block.astype(float)
        for _ in range(ROUNDS):
            ratio.data = block.data / np.einsum("nk,nk->n", mixture[row], shares[word])
            mixture = mixture * (ratio @ shares) + 1e-12
            mixture /= mixture.sum(1, keepdims=True)
        found.append(mixture)
    return np.vstack(found)
