"""From topics over words to distinct groups of signals that are on or off."""

from typing import NamedTuple

import numpy as np

from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.stats.coactivation import moments
from ntm_nwb.stats.consensus import excess
from ntm_nwb.stats.groups import Groups, apart, first_guess, leans_upward, refine, unit_rows

# A copy has these cosines with another topic, of its activation and of its loadings.
COPY_IN_TIME, COPY_IN_UNITS = 0.85, 0.7


class Grouping(NamedTuple):
    """Groups come strongest first. Topics that merely repeat each other share one."""

    groups: Groups
    topic: np.ndarray  # (group,): the topic that each grew from
    group: np.ndarray  # (topic,)


def find_groups(
    corpus: Corpus, signals: Expectation, topic_word: np.ndarray, rounds: int
) -> Grouping:
    """Copies would each explain the other away, so they are merged before every refinement."""
    weights = _signal_weights(corpus, topic_word, signals.columns)
    upward = leans_upward(signals, weights)
    strength = moments(signals, weights)[1]
    # Of a group and its mirror image, "these fire less the rest of the time", the group stays.
    topic, group = _distinct(signals, weights, strength * np.where(upward, 1, 0.5))
    while True:
        filters = apart(weights[topic], np.ones((len(topic), len(topic)), bool))
        groups = refine(signals, first_guess(signals.project(filters.T), upward[topic]), rounds)
        loading = unit_rows(groups.loading)
        mirror = groups.share > np.where((loading**3).sum(1) < 0, 0.35, 0.65)
        # A spare topic can wander onto a group. The topic whose words describe it keeps it.
        faithful = (loading * weights[topic]).sum(1) * np.where(mirror, 0.5, 1)
        kept, merged = _distinct(signals, loading, faithful)
        if len(kept) == len(merged):
            order = np.argsort(-moments(signals, loading)[1], kind="stable")
            return Grouping(groups.take(order), topic[order], np.argsort(order)[group])
        topic, group = topic[kept], merged[group]


def _signal_weights(corpus: Corpus, topic_word: np.ndarray, signals: int) -> np.ndarray:
    """(topic, signal), at unit length."""
    pull = excess(topic_word, corpus.frequency)
    if (topic_word >= 0).all():
        pull = pull.clip(0)  # a word that a topic lacks says nothing about its unit
    # A word that is a signal of its own is simply there or not.
    own = np.bincount(corpus.signal)[corpus.signal] == 1
    weights = np.zeros((signals, len(pull)), np.float32)
    np.add.at(weights, corpus.signal, (pull * np.where(own, 1, corpus.sign)).T)
    return unit_rows(weights.T)


def _distinct(
    signals: Expectation, weights: np.ndarray, merit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that repeat no row of more ``merit``, and each row's place among them."""
    series = unit_rows(signals.project(weights.T).T)
    same = (np.abs(series @ series.T) > COPY_IN_TIME) & (
        np.abs(weights @ weights.T) > COPY_IN_UNITS
    )
    kept: list[int] = []
    place = np.zeros(len(weights), int)
    for row in np.argsort(-merit, kind="stable").tolist():
        place[row] = np.argmax([*same[row, kept], True])
        if place[row] == len(kept):
            kept.append(row)
    return np.array(kept), place
