"""One set of topics from many runs: K-means over all their topics, and a mean for each cluster."""

import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from ntm_nwb.stats.vectors import unit_rows

TOP_WORDS = 10


def consensus(runs: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Topics (topic, word) from ``runs`` (run, topic, word), each weighted by how typical it is."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    _, topics, words = runs.shape
    runs = _oriented(runs)
    points = _directions(runs, frequency)
    # From the most typical run. From random centres, K-means would rather split one diffuse
    # cluster of noise than keep two similar topics apart.
    typical = max(points[:10], key=lambda run: (points @ run.T).max(1).mean())
    points = points.reshape(-1, words)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # runs may agree exactly
        found = KMeans(topics, init=typical, n_init=1).fit(points)
    alike = points @ unit_rows(found.cluster_centers_).T
    weights = (found.labels_[:, None] == np.arange(topics)) * alike.clip(1e-6)
    empty = ~weights.any(0)
    weights[alike.argmax(0)[empty], empty] = 1
    return ((weights / weights.sum(0)).T @ runs.reshape(-1, words)).astype(np.float32)


def recurrence(topic_word: np.ndarray, runs: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """For each topic, the mean over runs of its cosine with the run's nearest topic."""
    topics = np.array([_directions(row, frequency) for row in topic_word])
    alike = _directions(_oriented(runs), frequency) @ topics.T
    return alike.max(1).mean(0).clip(0, 1)


def top_words(topic_word: np.ndarray) -> np.ndarray:
    """The places (topic, rank) of each topic's heaviest words."""
    return np.argsort(-np.abs(topic_word), axis=1, kind="stable")[:, :TOP_WORDS]


def excess(topic_word: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """What sets topics apart from the words' overall frequency, in units of each word's noise."""
    if (topic_word < 0).any():  # loadings are that already
        return topic_word
    usual = (frequency / frequency.sum()).astype(np.float32)
    shares = topic_word / topic_word.sum(-1, keepdims=True).clip(1e-20)
    return (shares - usual) / np.sqrt(usual + 0.05 * usual.mean())


def _directions(topic_word: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    return unit_rows(excess(topic_word, frequency))


def _oriented(runs: np.ndarray) -> np.ndarray:
    """A loading and its negative are one topic."""
    return runs * np.where((runs**3).sum(-1, keepdims=True) < 0, -1, 1).astype(np.float32)
