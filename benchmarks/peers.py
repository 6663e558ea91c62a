"""The tools that we are measured against."""

from time import perf_counter

import numpy as np


def fit_tomotopy(documents: np.ndarray, topics: int, seed: int) -> tuple[np.ndarray, float]:
    """Shares (topic, word) after 500 sweeps on one core, and the seconds of those sweeps alone."""
    import tomotopy

    model = tomotopy.LDAModel(k=topics, seed=seed + 1)
    words = np.arange(documents.shape[1]).astype(str)
    for counts in documents.astype(int):
        if counts.any():
            model.add_doc(words.repeat(counts).tolist())
    model.train(0, workers=1)
    began = perf_counter()
    model.train(500, workers=1)
    seconds = perf_counter() - began
    shares = np.full((topics, len(words)), 1e-12)
    used = [int(word) for word in model.used_vocabs]
    shares[:, used] = [model.get_topic_word_dist(topic) for topic in range(topics)]
    return shares, seconds
