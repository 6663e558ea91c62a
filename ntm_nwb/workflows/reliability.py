"""The test of topics: their evidence, against the best that a search finds in shifted copies."""

import dask
import numpy as np

from ntm_nwb.plugin.bases import TopicModel
from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.tasks import held, shared
from ntm_nwb.stats.evidence import evidence
from ntm_nwb.stats.pairs import Population
from ntm_nwb.stats.significance import SMALLEST_P, predictive_p
from ntm_nwb.workflows.corpus import Gathered
from ntm_nwb.workflows.runs import fit, signal_weights
from ntm_nwb.workflows.seeds import generator

COPIES, FEWEST_COPIES = 19, 4
WORK, SEARCH = 40e9, 10_000  # signals² times steps, over all copies; the steps that a search costs


def reliability_p(nats: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Familywise. For normal covariances exp(-evidence) would do; the copies vouch for that."""
    return np.maximum(predictive_p(nats, null), np.exp(-nats.clip(0))).clip(SMALLEST_P)


def needed_evidence(null: np.ndarray, level: float) -> float:
    """From which a topic is reliable."""
    nats = np.geomspace(0.01, 1e6, 2000)
    return float(nats[reliability_p(nats, null) < level].min(initial=np.inf))


def search_copies(search: TopicModel, gathered: Gathered, seed: int) -> tuple[Gathered, np.ndarray]:
    """``search`` is the model that is best at finding evidence, so the null holds for any other.

    The recording's own pairs are made beside those of the copies, and are kept.
    """
    pairing = gathered.pairing
    work = len(pairing.paired) ** 2 * (len(pairing.steps) + SEARCH)
    copies = np.clip(WORK // work, FEWEST_COPIES, COPIES)
    inputs = shared(search), shared(gathered.outline), pairing.population
    streams = (generator(seed, "test", copy) for copy in range(int(copies)))
    best = [dask.delayed(_best)(*inputs, rng) for rng in streams]
    pairs, *best = held(pairing.pairs, *best)
    return gathered._replace(pairing=pairing._replace(pairs=pairs)), np.array(dask.compute(*best))


def _best(
    search: TopicModel, outline: Corpus, population: Population, rng: np.random.Generator
) -> float:
    pairs = population.pairs(rng=rng)
    found = fit(search, outline.changed(_pairs=pairs, topics=0), 0, rng)
    topics = signal_weights(search, outline, found)[:, pairs.signals]
    return evidence(pairs, topics, population.origin, len(pairs.signals))[0].max()
