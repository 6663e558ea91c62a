"""A sound plugin of each kind, and for each check a variant with just that fault.

They live in a module of their own, since a worker process must be able to import them.
"""

import threading

import dask
import numpy as np
import xarray as xr
from pydantic import field_serializer

import ntm_nwb as ntm

LEFT_BEHIND = {}


class Words(ntm.WordEncoder):
    def fit(self, recording, windows):
        return xr.Dataset({"usual": ("unit", recording.counts(windows).mean("window").data)})

    def encode(self, state, recording, windows):
        return ntm.as_words(self.counts(state, recording, windows), "fires much")

    def counts(self, state, recording, windows):
        return recording.counts(windows) > state["usual"]


class FractionalWords(Words):
    def counts(self, state, recording, windows):
        return recording.counts(windows) / 3


class MisplacedWords(Words):
    def counts(self, state, recording, windows):
        return super().counts(state, recording, windows).isel(unit=slice(3, None))


class HomonymWords(Words):
    def encode(self, state, recording, windows):
        return xr.concat([super().encode(state, recording, windows)] * 2, "word")


class IdWords(Words):
    def encode(self, state, recording, windows):
        counts = self.counts(state, recording, windows)
        return ntm.as_words(counts, "fires much", origins=counts["unit"].values)


class UnseededWords(Words):
    def counts(self, state, recording, windows):
        counts = recording.counts(windows)
        return counts + np.random.default_rng().integers(2, size=counts.shape)


class BlockwiseWords(Words):
    def counts(self, state, recording, windows):
        counts = recording.counts(windows)
        return counts.copy(data=counts.data.map_blocks(lambda own: own > 2 * np.nanmean(own)))


class SpikeMovingWords(Words):
    def counts(self, state, recording, windows):
        return ntm.event_counts(recording, windows, lambda unit, times, gaps: times)

    def fit(self, recording, windows):
        for _, trains in recording.trains:
            trains.compute().times[:1] -= 1e-9
        return xr.Dataset()


class LockedWords(Words):
    def counts(self, state, recording, windows):
        lock = threading.Lock()
        return ntm.event_counts(recording, windows, lambda unit, times, gaps: lock and times)


class AttributeWords(Words):
    def fit(self, recording, windows):
        return super().fit(recording, windows).assign_attrs(factor=2)

    def counts(self, state, recording, windows):
        return recording.counts(windows) > state.attrs.get("factor", 1) * state["usual"]


class Topics(ntm.TopicModel):
    def fit(self, corpus, topics, rng):
        return self.factors(corpus.matrix(), topics, rng)

    def activation(self, topic_word, corpus):
        return corpus.matrix() @ topic_word.T

    def factors(self, x, topics, rng):
        w, h = rng.random((x.shape[0], topics)), rng.random((topics, x.shape[1]))
        for _ in range(40):
            w *= (x @ h.T) / (w @ (h @ h.T) + 1e-9)
            h *= (x.T @ w).T / (w.T @ w @ h + 1e-9)
        return h


class TransposedTopics(Topics):
    def fit(self, corpus, topics, rng):
        return super().fit(corpus, topics, rng).T


class ShortActivationTopics(Topics):
    def activation(self, topic_word, corpus):
        return super().activation(topic_word, corpus)[1:]


class ReversedTopics(Topics):
    def fit(self, corpus, topics, rng):
        return self.factors(corpus.matrix()[:, ::-1], topics, rng)


class UnseededTopics(Topics):
    def fit(self, corpus, topics, rng):
        return super().fit(corpus, topics, np.random.default_rng())


class FirstBlockTopics(Topics):
    def fit(self, corpus, topics, rng):
        return self.factors(corpus.blocks[0], topics, rng)


class ClippingTopics(Topics):
    def fit(self, corpus, topics, rng):
        for block in corpus.blocks:
            block.data.clip(max=2, out=block.data)
        return super().fit(corpus, topics, rng)


class KeepingTopics(Topics):
    def prepare(self, corpus):
        corpus.kept["start"] = 1
        return corpus


class GlobalTopics(Topics):
    def prepare(self, corpus):
        LEFT_BEHIND["scale"] = 2.0
        return corpus

    def fit(self, corpus, topics, rng):
        return super().fit(corpus, topics, rng) * LEFT_BEHIND.get("scale", 1)


class RoundedTopics(Topics):
    share: float = 1 / 3

    @field_serializer("share")
    def _rounded(self, share):
        return round(share, 2)


class PairTopics(ntm.TopicModel):
    """The leading axis of the covariances, again and again."""

    one_fit = True
    loadings = True

    def fit(self, corpus, topics, rng):
        pairs = self.pairs(corpus)
        pairs.explain_gain()
        found = np.zeros((topics or 10, corpus.signal.max() + 1))
        for count, row in enumerate(found):
            axis = np.linalg.eigh(pairs.score[0])[1][:, -1]
            loadings = (axis * np.sign(axis.sum())).clip(0)
            strength, z = pairs.fit(loadings)
            if count and not topics and z.max() < 10:
                found = found[:count]
                break
            pairs.explain(loadings, strength)
            row[pairs.signals] = loadings
        return found[:, corpus.signal] * (corpus.sign > 0)

    def pairs(self, corpus):
        return corpus.pairs().copy()


class EmptyPairTopics(PairTopics):
    def fit(self, corpus, topics, rng):
        return super().fit(corpus, topics, rng)[:topics]


class StubbornPairTopics(PairTopics):
    def fit(self, corpus, topics, rng):
        return super().fit(corpus, 2, rng)


class AxesPairTopics(PairTopics):
    def fit(self, corpus, topics, rng):
        return corpus.components.T[:, corpus.signal]


class LatePairTopics(PairTopics):
    def activation(self, topic_word, corpus):
        return corpus.pairs()


class UncopiedPairTopics(PairTopics):
    def pairs(self, corpus):
        return corpus.pairs()


class ReversedPairTopics(PairTopics):
    """Only where it chooses the number of topics."""

    def fit(self, corpus, topics, rng):
        return super().fit(corpus, topics, rng)[:, :: 1 if topics else -1]


class Edges(ntm.Connectivity):
    def prepare(self, recording, windows, rng):
        return ntm.correlograms(recording, windows, window=0.01, bin=0.005)

    def weight(self, state, recording, windows, targets):
        excess = self.excess(state, targets)
        return xr.Dataset({"weight": excess, "p": np.exp(-excess / 20)})

    def excess(self, state, targets):
        return state.diff("lag").isel(lag=0, target=targets, drop=True).clip(0)


class ShortEdges(Edges):
    def weight(self, state, recording, windows, targets):
        return super().weight(state, recording, windows, targets).isel(source=slice(1, None))


class BackwardEdges(Edges):
    def excess(self, state, targets):
        return super().excess(-state, targets)


class SortedEdges(Edges):
    def weight(self, state, recording, windows, targets):
        return super().weight(state, recording, windows, targets).sortby("source")


class UnseededEdges(Edges):
    def excess(self, state, targets):
        return super().excess(state, targets) * np.random.default_rng().uniform(1, 2)


class BlockwiseEdges(Edges):
    def excess(self, state, targets):
        excess = super().excess(state, targets)
        return excess / excess.mean()


class WindowMovingEdges(Edges):
    def prepare(self, recording, windows, rng):
        windows.edges[0, 0] = 0.01
        return super().prepare(recording, windows, rng)


class LockedEdges(Edges):
    def weight(self, state, recording, windows, targets):
        found = super().weight(state, recording, windows, targets)
        lock = ntm.shared(threading.Lock())
        return dask.delayed(lambda p, lock: xr.Dataset({"weight": 1 - p, "p": p}))(found.p, lock)


class ObjectEdges(Edges):
    def weight(self, state, recording, windows, targets):
        found = super().weight(state, recording, windows, targets)
        return found.assign(fitter=("part", np.array([range(3), None], object)))


class Latents(ntm.Reducer):
    uses_labels = False

    def fit(self, activity, labels, rng):
        x = activity.values - activity.values.mean(0)
        axes = np.linalg.svd(x, full_matrices=False)[2][: self.components]
        return xr.Dataset({"axes": (("component", "unit"), axes)})

    def transform(self, state, activity):
        return activity.values @ state["axes"].values.T


class ExtraLatents(Latents):
    def transform(self, state, activity):
        return np.c_[super().transform(state, activity), activity.values[:, 0]]


class StandardizedLatents(Latents):
    """Divides by the SD of a silent unit."""

    def fit(self, activity, labels, rng):
        with np.errstate(divide="ignore"):
            return super().fit(activity, labels, rng).assign(scale=1 / activity.std("window"))


class CodedLatents(Latents):
    def decode(self, state, activity):
        return xr.Dataset({"colour": ("window", self.transform(state, activity).argmax(1))})


class SortedLatents(Latents):
    def describe(self, state, activity, labels):
        return xr.Dataset({"peak": activity.max("window").sortby("unit")})


class UnseededLatents(Latents):
    def fit(self, activity, labels, rng):
        return super().fit(activity, labels, rng) * np.random.default_rng().uniform(1, 2)


class RecentredLatents(Latents):
    def transform(self, state, activity):
        return super().transform(state, activity - activity.mean("window"))


class BlockwiseLatents(Latents):
    lazy = True

    def fit(self, activity, labels, rng):
        centred = activity.data.map_blocks(lambda own: own - own.mean())
        return dask.delayed(super().fit)(activity.copy(data=centred), None, rng)

    def transform(self, state, activity):
        return activity.data @ state["axes"].values.T


class ClippingLatents(Latents):
    def fit(self, activity, labels, rng):
        activity.values.clip(max=5, out=activity.values)
        return super().fit(activity, labels, rng)


class GlobalLatents(Latents):
    def fit(self, activity, labels, rng):
        LEFT_BEHIND["state"] = super().fit(activity, labels, rng)
        return xr.Dataset()

    def transform(self, state, activity):
        return super().transform(LEFT_BEHIND["state"], activity)


class ObjectLatents(Latents):
    def fit(self, activity, labels, rng):
        fitter = ("part", np.array([range(3), None], object))
        return super().fit(activity, labels, rng).assign(fitter=fitter)


# For each check, the plugins that must fail it, with a part of the reason.
FAULTY = {
    "shapes": {
        FractionalWords: "whole counts",
        TransposedTopics: "fit must return (topic, word)",
        ShortActivationTopics: "activation must return (window, topic)",
        EmptyPairTopics: "one at least",
        StubbornPairTopics: "(topic, word) = (3, ",
        AxesPairTopics: "not in a model of one_fit",
        LatePairTopics: "only while topics are fitted",
        ShortEdges: "with the axes",
        ExtraLatents: "4 components",
        StandardizedLatents: "not finite",
    },
    "inputs": {
        SpikeMovingWords: "changed spikes",
        ClippingTopics: "changed corpus.blocks",
        KeepingTopics: "changed corpus.kept",
        UncopiedPairTopics: "changed corpus._pairs",
        WindowMovingEdges: "changed windows.edges",
        ClippingLatents: "changed activity",
    },
    "determinism": dict.fromkeys(
        [UnseededWords, UnseededTopics, UnseededEdges, UnseededLatents], "from one run to the next"
    ),
    "labels": {
        MisplacedWords: "origins of its columns",
        HomonymWords: "one name",
        IdWords: "not ids",
        ReversedTopics: "order of the corpus",
        ReversedPairTopics: "order of the corpus",
        BackwardEdges: "swapped",
        SortedEdges: "order of the units",
        CodedLatents: "no codes",
        SortedLatents: '"unit" from describe',
    },
    "chunking": dict.fromkeys(
        [BlockwiseWords, FirstBlockTopics, BlockwiseEdges, RecentredLatents, BlockwiseLatents],
        "smaller blocks",
    ),
    "worker": {
        LockedWords: "cannot pickle",
        GlobalTopics: "another process",
        LockedEdges: "cannot pickle",
        GlobalLatents: "KeyError",
    },
    "storage": {
        AttributeWords: "stored state",
        RoundedTopics: "JSON",
        ObjectEdges: 'cannot save the variable "fitter"',
        ObjectLatents: 'cannot save the variable "model_fitter"',
    },
}
