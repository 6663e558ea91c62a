"""What the data say of a model's topics: their evidence, members and stability."""

from typing import NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.plugin.bases import TopicModel
from ntm_nwb.plugin.corpus import Corpus
from ntm_nwb.recording.tasks import held, shared
from ntm_nwb.stats.confounds import squared_correlation
from ntm_nwb.stats.evidence import evidence, leading
from ntm_nwb.stats.fluctuations import fluctuations
from ntm_nwb.stats.membership import courses, membership
from ntm_nwb.stats.pairs import Pairs
from ntm_nwb.stats.vectors import apart
from ntm_nwb.workflows.corpus import Gathered
from ntm_nwb.workflows.pairing import Pairing
from ntm_nwb.workflows.reliability import reliability_p
from ntm_nwb.workflows.runs import Runs, signal_weights


class Assessment(NamedTuple):
    """Each is (topic,) or (topic, signal)."""

    evidence: np.ndarray
    p: np.ndarray
    seconds: np.ndarray  # the width of the windows in which the evidence is highest
    weights: np.ndarray  # the model's; for a signal that is not paired, as its correlation implies
    correlation: np.ndarray
    z: np.ndarray
    filters: np.ndarray  # that turn residuals into activations
    stability: np.ndarray
    order_similarity: np.ndarray
    gain: bool  # whether the population has one, at any scale

    def taken(self, order: np.ndarray) -> "Assessment":
        return Assessment._make([*(values[order] for values in self[:-1]), self.gain])


def assess(
    model: TopicModel, runs: Runs, gathered: Gathered, null: np.ndarray, level: float
) -> Assessment:
    """The gain and the topics that are reliable at this ``level`` are every topic's rivals: what
    they explain is left out of its membership and its activation."""
    pairing, population = gathered.pairing, gathered.pairing.population
    weights = signal_weights(model, gathered.outline, runs.topic_word)
    topics, signals = weights.shape
    paired = shared(weights[:, pairing.paired])
    nats, scales = dask.delayed(evidence)(
        pairing.pairs, paired, population.origin, signals
    ).compute()
    p = reliability_p(nats, null)
    left, strengths = dask.delayed(_unexplained, nout=2)(pairing.pairs, paired, shared(p < level))
    inputs = shared(model), shared(gathered.outline), paired, shared(pairing.paired)
    nearest = [
        [dask.delayed(_nearest)(batch, *inputs) for batch in batches]
        for batches in (runs.fits, runs.controls)
    ]
    stability = dask.delayed(_stability)(left, paired, shared(scales), strengths, nearest)
    series = dask.delayed(courses)(
        population, paired, shared(scales), strengths, left.gain, signals
    )
    stability, gain, series = held(stability, left.has_gain(), series)
    correlation, z = np.concatenate(dask.compute(*_memberships(pairing, series, scales)), 2)
    steps, widths = pairing.steps, np.array([scale.width for scale in pairing.scales])
    seconds = steps.width + (widths[scales] - 1) * min(steps.spacing, steps.width)
    unpaired = np.setdiff1d(np.arange(signals), pairing.paired)
    ratio = leading(weights[:, pairing.paired]) / leading(correlation).clip(1e-12)
    weights[:, unpaired] = (ratio[:, None] * correlation * (np.abs(z) > 3))[:, unpaired]
    filters = apart(weights, np.tile(p < level, (topics, 1)))
    described = nats, p, seconds, weights, correlation, z, filters, *stability.compute()
    return Assessment._make([*described, gain.compute()])


def _unexplained(pairs: Pairs, weights: np.ndarray, rival: np.ndarray) -> tuple[Pairs, np.ndarray]:
    """The pairs without the gain and the rivals, and the strengths (topic, scale) of those."""
    pairs, strengths = pairs.copy(), np.zeros((len(weights), len(pairs.score)))
    strengths[rival] = pairs.explain_jointly(weights[rival])
    return pairs, strengths


def _memberships(pairing: Pairing, series: Delayed, scales: np.ndarray) -> list[Delayed]:
    used = np.unique(scales).tolist()
    if len(pairing.paired) == len(pairing.origins.first):
        blocks = [(slice(None), [pairing.population.scales[scale] for scale in used])]
    else:
        wanted = shared([pairing.scales[scale] for scale in used])
        blocks = [(at, dask.delayed(fluctuations)(tally, wanted)) for at, tally in pairing.blocks]
    return [dask.delayed(membership)(block, place, series) for place, block in blocks]


def _nearest(
    batch: np.ndarray, model: TopicModel, outline: Corpus, topics: np.ndarray, paired: np.ndarray
) -> np.ndarray:
    """(topic, run, signal): the weights of each run's topic that is most like each topic."""
    found = []
    for topic_word in batch:
        weights = signal_weights(model, outline, topic_word)[:, paired]
        found.append(weights[np.abs(topics @ weights.T).argmax(1)])
    return np.stack(found, 1)


def _stability(
    left: Pairs,
    weights: np.ndarray,
    scales: np.ndarray,
    strengths: np.ndarray,
    nearest: list[list[np.ndarray]],
) -> np.ndarray:
    """(set of runs, topic): the mean correlation of a topic's membership with the membership
    that the runs' nearest topics give."""
    found = np.full((len(nearest), len(weights)), np.nan)
    for scale in np.unique(scales):
        covariance = left.covariance(scale)
        for topic in np.flatnonzero(scales == scale):
            own = weights[topic]
            for place, batches in (one for one in enumerate(nearest) if one[1]):
                versions = np.vstack([own, *(batch[topic] for batch in batches)])
                back = strengths[topic, scale] * ((versions @ own)[:, None] - versions * own) * own
                alike = squared_correlation(*np.split(versions @ covariance + back, [1]))
                found[place, topic] = np.sqrt(alike).mean()
    return found.clip(0, 1)
