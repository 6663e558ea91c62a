"""One set of topics from many runs: K-means over all their topics, and a mean for each cluster."""

import warnings
from collections.abc import Sequence

import dask
import numpy as np
from dask.delayed import Delayed
from threadpoolctl import threadpool_limits

from ntm_nwb.recording.tasks import added, shared
from ntm_nwb.stats.vectors import unit_rows

TOP_WORDS = 10
SKETCH = 2048  # K-means sees a vocabulary of over twice this size in so many random sums of words

Batches = Sequence[Delayed | np.ndarray]  # of runs, each (run, topic, word)


def consensus(runs: Batches, frequency: np.ndarray) -> np.ndarray:
    """Topics (topic, word): means over the topics of the runs, weighted by how typical they are."""
    usual = shared(frequency)
    weights = dask.delayed(_clustered)([dask.delayed(_points)(batch, usual) for batch in runs])
    sums = [dask.delayed(_weighted)(batch, weights, place) for place, batch in enumerate(runs)]
    return added(sums).compute()


def _points(runs: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    points, words = unit_rows(excess(_oriented(runs), frequency)), len(frequency)
    if words <= 2 * SKETCH:
        return points
    points *= np.random.default_rng(0).choice(np.array([-1, 1], np.float32), words)
    points = np.pad(points, ((0, 0), (0, 0), (0, -words % SKETCH)))
    return unit_rows(points.reshape(*runs.shape[:2], -1, SKETCH).sum(2))


def _clustered(batches: list[np.ndarray]) -> list[np.ndarray]:
    """For each batch, the weight (its topic, cluster) of each of its topics in each mean."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    points = np.concatenate(batches)
    _, topics, words = points.shape
    # From the most typical run. From random centres, K-means would rather split one diffuse
    # cluster of noise than keep two similar topics apart.
    typical = max(points[:10], key=lambda run: (points @ run.T).max(1).mean())
    points = points.reshape(-1, words)
    # OpenMP is limited for each thread on its own.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # runs may agree exactly
        found = KMeans(topics, init=typical, n_init=1).fit(points)
    alike = points @ unit_rows(found.cluster_centers_).T
    weights = (found.labels_[:, None] == np.arange(topics)) * alike.clip(1e-6)
    empty = ~weights.any(0)
    weights[alike.argmax(0)[empty], empty] = 1
    firsts = np.cumsum([len(batch) * topics for batch in batches[:-1]], dtype=int)
    return np.split((weights / weights.sum(0)).astype(np.float32), firsts)


def _weighted(runs: np.ndarray, weights: list[np.ndarray], place: int) -> np.ndarray:
    return (weights[place].T @ _oriented(runs).reshape(-1, runs.shape[2])).astype(np.float32)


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


def _oriented(runs: np.ndarray) -> np.ndarray:
    """A loading and its negative are one topic."""
    if runs.min() >= 0:
        return runs
    return runs * np.where((runs * runs * runs).sum(-1, keepdims=True) < 0, -1, 1).astype(
        np.float32
    )
