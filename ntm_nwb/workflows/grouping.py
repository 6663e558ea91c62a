"""From topics over words to distinct groups of signals that are on or off."""

from typing import NamedTuple

import dask
import numpy as np

from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.tasks import shared
from ntm_nwb.stats.coactivation import moments
from ntm_nwb.stats.consensus import excess, top_words
from ntm_nwb.stats.groups import Groups, infer_states, leans_upward, refine
from ntm_nwb.stats.vectors import apart, unit_rows
from ntm_nwb.workflows.training import Training

# A copy has these cosines with another topic, of its activation and of its loadings.
COPY_IN_TIME, COPY_IN_UNITS = 0.85, 0.7
SAME_STATE, PART_OF_STATE = 0.7, 0.45  # correlations of states; the second, with like loadings
STRAYED = 0.35  # cosine between a topic's words and its refined group
FEW_LOST = 6
RARE = 0.1  # of the time


class Grouping(NamedTuple):
    """Groups come strongest first. Topics that merely repeat each other share one."""

    groups: Groups
    topic: np.ndarray  # (group,): the topic that each grew from
    group: np.ndarray  # (topic,)


def find_groups(
    corpus: Corpus, signals: Expectation, topic_word: np.ndarray, rounds: int
) -> Grouping:
    """Refine topics as groups. A strong graded factor can draw one weak group after another onto
    itself; if many topics were lost, they are refined again with a way back."""
    weights = _signal_weights(corpus, topic_word, signals.columns)
    grouping = _merged(signals, weights, rounds, way_back=False)
    if len(weights) - len(grouping.topic) >= max(FEW_LOST, 0.4 * len(weights)):
        grouping = _merged(signals, weights, rounds, way_back=True)
    return grouping


def _merged(signals: Expectation, weights: np.ndarray, rounds: int, way_back: bool) -> Grouping:
    """Copies would each explain the other away, so they are merged before every refinement."""
    upward = leans_upward(signals, weights)
    strength = moments(signals, weights)[1]
    # Of a group and its mirror image, "these fire less the rest of the time", the group stays.
    topic, group = _distinct(signals, weights, strength * np.where(upward, 1, 0.5))
    allowed = np.full(len(weights), rounds)
    while True:
        filters = apart(weights[topic], np.ones((len(topic), len(topic)), bool))
        groups = refine(signals, signals.project(filters.T), upward[topic], allowed[topic])
        loading = unit_rows(groups.loading)
        mirror = groups.share > np.where((loading**3).sum(1) < 0, 0.35, 0.65)
        # A spare topic can wander onto a group. The topic whose words describe it keeps it.
        faithful = (loading * weights[topic]).sum(1) * np.where(mirror, 0.5, 1)
        kept, merged = _distinct(signals, loading, faithful, infer_states(signals, groups))
        if len(kept) == len(merged):
            order = np.argsort(-moments(signals, loading)[1], kind="stable")
            return Grouping(groups.take(order), topic[order], np.argsort(order)[group])
        # One that strayed goes back to where its words put it, and is judged again there.
        strayed = (
            (faithful < STRAYED) & (allowed[topic] > 0) & ~np.isin(np.arange(len(topic)), kept)
        )
        if way_back and strayed.any():
            allowed[topic[strayed]] = 0
        else:
            topic, group = topic[kept], merged[group]


def reconcile(
    training: Training, topic_word: np.ndarray, grouping: Grouping
) -> tuple[np.ndarray, np.ndarray, Grouping]:
    """Make each group and the words of its topic tell the same story.

    "These fire less now" and "these fire more the rest of the time" are one finding. It is told
    the first way only if that state is rare and the words say so. A topic whose heaviest words
    are not about its group gets the words that occur more while the group is on. Gives the
    topics, the same as the runs should be searched for them, and the groups.
    """
    corpus, groups, topic = training.outline, grouping.groups, grouping.topic
    top = top_words(topic_word[topic])
    heavy = np.take_along_axis(topic_word[topic], top, axis=1)

    def described(loading: np.ndarray) -> np.ndarray:
        said = np.take_along_axis(loading, corpus.signal[top], axis=1) * _direction(corpus)[top]
        agrees = said * np.sign(heavy) > 0.15 * np.abs(loading).max(1, keepdims=True)
        return np.average(agrees, axis=1, weights=np.abs(heavy) + 1e-20) > 0.5

    falls = (groups.loading**3).sum(1) < 0
    found = described(groups.loading) | described(-groups.loading)
    groups = groups.flipped(falls & ~(described(groups.loading) & (groups.share < RARE)))
    lost, told = ~described(groups.loading), topic_word.copy()
    if lost.any():
        states = infer_states(training.signals, groups)[:, lost][training.sample]
        surplus = dask.delayed(_surplus)(training.documents, shared(states)).compute()
        weight = (groups.loading[lost][:, corpus.signal] * _direction(corpus)).clip(0)
        shares = np.clip(surplus, 0, None) * weight + 1e-12
        told[topic[lost]] = shares / shares.sum(1, keepdims=True)
    # A run that tells a group the other way round has still found it.
    sought = told.copy()
    sought[topic[found]] = topic_word[topic[found]]
    return told, sought, grouping._replace(groups=groups)


def _surplus(corpus: Corpus, states: np.ndarray) -> np.ndarray:
    """(topic, word): the tokens beyond the usual while each of the ``states`` is on."""
    centred = np.split(states - states.mean(0), np.cumsum([b.shape[0] for b in corpus.blocks]))
    return np.asarray(
        sum(part.T @ block for part, block in zip(centred, corpus.blocks, strict=False))
    )


def _direction(corpus: Corpus) -> np.ndarray:
    """Whether each word marks a rise or a fall of its signal. Its own signal only rises with it."""
    return np.where(np.bincount(corpus.signal)[corpus.signal] == 1, 1, corpus.sign)


def _signal_weights(corpus: Corpus, topic_word: np.ndarray, signals: int) -> np.ndarray:
    """(topic, signal), at unit length."""
    pull = excess(topic_word, corpus.frequency)
    if (topic_word >= 0).all():
        pull = pull.clip(0)  # a word that a topic lacks says nothing about its unit
    weights = np.zeros((signals, len(pull)), np.float32)
    np.add.at(weights, corpus.signal, (pull * _direction(corpus)).T)
    return unit_rows(weights.T)


def _distinct(
    signals: Expectation, weights: np.ndarray, merit: np.ndarray, states: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that repeat no row of more ``merit``, and each row's place among them."""
    series = unit_rows(signals.project(weights.T).T)
    alike = np.abs(weights @ weights.T) > COPY_IN_UNITS
    same = alike & (np.abs(series @ series.T) > COPY_IN_TIME)
    if states is not None:  # groups that are on at the same times are one, whoever is in them
        when = unit_rows((states - states.mean(0)).T)
        same |= when @ when.T > np.where(alike, PART_OF_STATE, SAME_STATE)
    kept: list[int] = []
    place = np.zeros(len(weights), int)
    for row in np.argsort(-merit, kind="stable").tolist():
        place[row] = np.argmax([*same[row, kept], True])
        if place[row] == len(kept):
            kept.append(row)
    return np.array(kept), place
