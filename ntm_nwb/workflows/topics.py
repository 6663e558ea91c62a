"""Which neurons work together, and what do they code for?"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from pydantic import Field

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.plugin.bases import TopicModel, WordEncoder
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.tasks import shared, stage
from ntm_nwb.stats import confounds
from ntm_nwb.stats.consensus import top_words
from ntm_nwb.workflows.activation import activate, has_own_activation, stored_model
from ntm_nwb.workflows.assessment import assess
from ntm_nwb.workflows.cluster import cluster
from ntm_nwb.workflows.corpus import MOST_TOPICS, Gathered, gather, sampled_windows
from ntm_nwb.workflows.coverage import check_coverage
from ntm_nwb.workflows.glossary import annotate
from ntm_nwb.workflows.label_tests import describe_activity
from ntm_nwb.workflows.members import describe_members
from ntm_nwb.workflows.memory import Size
from ntm_nwb.workflows.pairing import MOST_PAIRED, without_duplicates
from ntm_nwb.workflows.reliability import needed_evidence, search_copies
from ntm_nwb.workflows.request import Labelling, Request, make_request, open_source
from ntm_nwb.workflows.runs import block_size, run_model
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.sensitivity import detectable_share
from ntm_nwb.workflows.vocabulary import Vocabulary
from ntm_nwb.workflows.words import WordOptions, make_encoders

DEFAULT_METHOD = "assemblies"
CONSENSUS_RUNS, STABILITY_RUNS = 100, 4
MANY_UNITS = 1024  # beyond which half as many runs measure stability
FEWEST_WINDOWS = 40
USUAL_TOPICS = 30  # for the estimate of memory


class TopicOptions(WordOptions, Labelling):
    method: Any = DEFAULT_METHOD
    """Topic model. See `ntm plugins`."""
    topics: int | None = Field(None, ge=1, le=MOST_TOPICS)
    """Number of topics. By default it is chosen from the data."""
    runs: int | None = Field(None, ge=1, le=10_000)
    """Number of fits to resamples. By default 100 for a consensus, as of lda and nmf, and 4 where
    they only measure stability (2 beyond 1,024 units)."""
    bootstrap: bool = True
    """Give each run of a consensus its own resample of the windows."""
    refine: int = Field(0, ge=0, le=0)
    """Only 0: topics are the model's own, and are not refined."""

    def memory(self, size: Size) -> float:
        topics, paired = self.topics or USUAL_TOPICS, min(size.columns, MOST_PAIRED)
        sample = size.columns * sampled_windows(size.windows, size.columns)
        usual = STABILITY_RUNS if self.method == DEFAULT_METHOD else CONSENSUS_RUNS
        fits = 8 * size.columns * topics * (self.runs or usual)
        # Fluctuations at all scales, twice while they are joined; and the matrices of each thread.
        pairs = 6 * paired * size.windows + 80 * paired**2 * (1 + size.threads)
        # Two bytes of residuals; and words, of which more occur the more a unit fires.
        words = 4 * size.spikes / (size.spikes + 0.3 * size.values) if size.spikes else 4
        return super().memory(size) + (2 + words) * sample + fits + pairs


def topics(source: Any, **options: Any) -> xr.Dataset:
    """Find groups of units that fire together, test them, and say what they code for.

    ``source`` is anything that ``ntm.open`` takes, such as a path or an array. The options
    are those of ``ntm topics --help`` as keywords, such as ``windows="trials"``,
    ``label=["x,y"]``, ``where=["depth>100"]`` and ``lda_alpha=0.1``. ``method`` and ``words``
    take names or plugin instances.

    The result has, among others, ``topic_word(topic, word)``, ``activation(window, topic)``,
    ``membership(topic, unit)`` and ``reliable(topic)``. Reliable topics come first.
    """
    recording = open_source(source, options)
    model = registry().make("topics", method_of(options), options)
    encoders = make_encoders(recording, options, model.default_words)
    registry().refuse_idle(options)
    settings = TopicOptions.parse(options)
    if settings.runs is None:
        many = len(recording.select(settings.where).rows) > MANY_UNITS
        runs = STABILITY_RUNS // (1 + many) if model.one_fit else CONSENSUS_RUNS
        settings = settings.model_copy(update={"runs": runs})
    if model.one_fit:  # runs that all see the same would show nothing about stability
        settings = settings.model_copy(update={"bootstrap": True})
    with cluster(settings.scheduler, [*encoders, model]):
        request = make_request(recording, settings, FEWEST_WINDOWS)
        usable = check_coverage(request, encoders)
        if not usable.all():
            request.notes.append(
                f"Topics are fitted on the {usable.sum():,} windows that have every series."
            )
        axes = {encoder.reads for encoder in encoders}
        if sum(request.recording.axis(axis).sizes[axis] for axis in axes) < 2:
            raise NtmError("topics need two units or more, and one is selected.\nWiden --where.")
        return annotate(_analyse(request, settings, encoders, model, usable))


def method_of(options: Mapping[str, Any]) -> Any:
    """The model that is named; else the one whose own options are given; else the default."""
    models = (one.name for one in registry().idle(options).values() if one.kind == "topics")
    return options.get("method") or next(models, DEFAULT_METHOD)


def _analyse(
    request: Request,
    settings: TopicOptions,
    encoders: list[WordEncoder],
    model: TopicModel,
    usable: np.ndarray,
) -> xr.Dataset:
    recording, windows, seed = request.recording, request.windows, settings.seed
    fitted = windows.take(usable)
    with stage("Making words"):
        vocabulary = Vocabulary.fit(encoders, recording, fitted)
    gathered = gather(vocabulary, recording, fitted, settings.topics, seed, not model.one_fit)
    with stage("Searching shifted copies"):
        search = registry().make("topics", DEFAULT_METHOD, {})
        gathered, null = search_copies(search, gathered, seed)
    pairing, twins = without_duplicates(gathered.pairing, recording)
    gathered = gathered._replace(pairing=pairing)
    if twins.size:
        request.notes.append(_twin_note(recording.units["unit"].values[twins]))
    block = block_size(fitted) * settings.bootstrap
    runs = run_model(model, gathered.paired_corpus, block, settings.runs or 1, seed)
    gathered = gathered._replace(corpus=shared(None))  # the largest thing is now of no more use
    with stage("Testing topics"):
        found = assess(model, runs, gathered, null, settings.fdr)
    needed = needed_evidence(null, settings.fdr)
    order = np.lexsort((-found.evidence, found.p >= settings.fdr))
    found = found.taken(order)
    result = xr.Dataset(
        {
            "topic_word": (("topic", "word"), runs.topic_word[order]),
            "reliable": ("topic", found.p < settings.fdr),
            "reliable_q": ("topic", found.p),
            "evidence": ("topic", found.evidence, {"units": "nats"}),
            "evidence_null": ("shifted_copy", null, {"units": "nats"}),
            "evidence_needed": ((), needed, {"units": "nats"}),
            "time_scale": ("topic", found.seconds, {"units": "s"}),
            "shared_gain": found.gain,
            "stability": ("topic", found.stability),
            "order_similarity": ("topic", found.order_similarity),
        },
        {"topic": np.arange(len(order)), **gathered.words, **windows.coords},
    )
    for axis in {"unit": None, **dict.fromkeys(vocabulary.axes)}:
        result.coords.update(recording.axis(axis).coords)
    rates = gathered.signals.rates
    result.update(_describe_words(result, gathered))
    result.update(stored_model(vocabulary, rates, found.filters))
    if vocabulary.has_rates and len(recording.rows) >= 6:
        with stage("Planting a group"):
            units = recording, fitted, gathered.pairing, rates.mean[: len(recording.rows)]
            result["detectable_share"] = detectable_share(*units, needed, generator(seed, "plant"))
    del gathered, runs

    with stage("Describing topics"):
        mean = rates.mean[: len(recording.rows)].copy()
        if len(recording.rows) and not vocabulary.has_rates:
            mean = recording.tally(fitted).mean.compute()
        result["unit_mean"] = ("unit", mean)
        signals = vocabulary.signals(recording, windows).held()
        result["activation"] = activate(result, signals, model, vocabulary, request)
        everywhere = Expectation.of(signals, rates, windows.baseline).held()
        result.update(describe_members(result, found, recording, settings))
    words = partial(vocabulary.encode, recording, windows)
    result = describe_activity(result, everywhere, request, settings, words)
    needs_plugins = has_own_activation(model) or not all(one.restates_rate for one in encoders)
    return result.assign_attrs(
        request.attrs("topics", [*encoders, model], needs_plugins=needs_plugins)
    )


def _twin_note(ids: np.ndarray) -> str:
    pairs = listing(f"{first} & {second}" for first, second in ids.T)
    return (
        "These units share spikes to within 0.3 ms, as if sorted twice, so their firing together "
        f"is no evidence for a topic: {pairs}."
    )


def _describe_words(result: xr.Dataset, gathered: Gathered) -> xr.Dataset:
    weights, frequency = result["topic_word"].values, gathered.outline.frequency
    top = top_words(weights)
    found = xr.Dataset(
        {
            "top_word": (("topic", "rank"), result["word"].values[top]),
            "top_word_index": (("topic", "rank"), top),
            "top_word_weight": (("topic", "rank"), np.take_along_axis(weights, top, axis=1)),
            "word_frequency": ("word", frequency),
            "frequency_r2": ("topic", confounds.squared_correlation(weights, frequency[None])),
        },
        {"rank": np.arange(1, top.shape[1] + 1)},
    )
    if (values := gathered.eigenvalues) is not None:
        found["eigenvalue"] = ("eigen_rank", values[0])
        found["eigenvalue_null"] = ("eigen_rank", values[1:].mean(0))
        found.coords["eigen_rank"] = np.arange(1, values.shape[1] + 1)
    return found
