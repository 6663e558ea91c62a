"""Which neurons work together, and what do they code for?"""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from pydantic import Field

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import TopicModel, WordEncoder
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.expectation import Expectation
from ntm_nwb.recording.tasks import shared, stage
from ntm_nwb.stats import confounds
from ntm_nwb.stats.consensus import recurrence, top_words
from ntm_nwb.stats.groups import infer_states
from ntm_nwb.stats.membership import membership
from ntm_nwb.stats.vectors import apart
from ntm_nwb.workflows.activation import activate, has_own_activation, stored_model
from ntm_nwb.workflows.cluster import cluster
from ntm_nwb.workflows.coverage import check_coverage
from ntm_nwb.workflows.glossary import annotate
from ntm_nwb.workflows.grouping import find_groups, reconcile
from ntm_nwb.workflows.label_tests import describe_activity
from ntm_nwb.workflows.members import describe_members
from ntm_nwb.workflows.memory import Size
from ntm_nwb.workflows.reliability import reliability
from ntm_nwb.workflows.request import Labelling, Request, make_request, open_source
from ntm_nwb.workflows.runs import run_model
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.split import split
from ntm_nwb.workflows.training import MOST_TOPICS, Training, gather, sampled_windows
from ntm_nwb.workflows.vocabulary import Vocabulary
from ntm_nwb.workflows.words import WordOptions, make_encoders

DEFAULT_METHOD = "lda"
FEWEST_WINDOWS = 40
USUAL_TOPICS = 30  # for the estimate of memory


class TopicOptions(WordOptions, Labelling):
    method: Any = DEFAULT_METHOD
    """Topic model. See `ntm plugins`."""
    topics: int | None = Field(None, ge=1, le=MOST_TOPICS)
    """Number of topics. By default it is chosen from the data."""
    runs: int = Field(100, ge=1, le=10_000)
    """Number of fits that the consensus is drawn from."""
    bootstrap: bool = True
    """Give each run its own resample of the windows."""
    refine: int = Field(30, ge=0, le=1000)
    """Rounds that refine each topic as a group of units that is on or off."""

    def memory(self, size: Size) -> float:
        topics = self.topics or USUAL_TOPICS
        sample = size.columns * sampled_windows(0.8 * size.windows, size.columns)
        fits = 8 * size.columns * topics * self.runs
        # Two bytes of residuals; and words, of which more occur the more a unit fires.
        words = 4 * size.spikes / (size.spikes + 0.3 * size.values) if size.spikes else 4
        return super().memory(size) + (2 + words) * sample + fits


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
    model = registry().make("topics", options.get("method", DEFAULT_METHOD), options)
    encoders = make_encoders(recording, options, model.default_words)
    registry().refuse_idle(options)
    settings = TopicOptions.parse(options)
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


def _analyse(
    request: Request,
    settings: TopicOptions,
    encoders: list[WordEncoder],
    model: TopicModel,
    usable: np.ndarray,
) -> xr.Dataset:
    recording, windows, seed = request.recording, request.windows, settings.seed
    parts = split(windows, usable, generator(seed, "split"))
    train = windows.take(parts.training)
    with stage("Making words"):
        vocabulary = Vocabulary.fit(encoders, recording, train)
    training = gather(vocabulary, recording, train, parts.stretch, settings.topics, seed)
    block = parts.block[parts.training][training.sample] if settings.bootstrap else None
    runs = run_model(model, training.documents, block, settings.runs, seed)
    with stage("Refining groups"):
        grouping = find_groups(training.outline, training.signals, runs.topic_word, settings.refine)
        topic_word = sought = runs.topic_word
        if settings.refine and not has_own_activation(model):
            topic_word, sought, grouping = reconcile(training, topic_word, grouping)
        groups, leaders, group = grouping
        stability, order_similarity = (
            recurrence(sought, fits, training.outline.frequency) for fits in runs[1:]
        )
    del runs  # the largest things are now of no more use
    training = training._replace(documents=shared(None))
    with stage("Testing on held-out windows"):
        q = reliability(vocabulary, recording, windows, parts, training, groups, seed)
    rivals = np.tile(q < settings.fdr, (len(q), 1))

    order = leaders[np.argsort(q >= settings.fdr, kind="stable")]
    if settings.topics:  # copies are kept only to make up a number that was asked for
        order = np.r_[order, np.setdiff1d(np.arange(settings.topics), order)]
    group = group[order]
    q = np.where(np.isin(order, leaders), q[group], 1)
    result = xr.Dataset(
        {
            "topic_word": (("topic", "word"), topic_word[order]),
            "reliable": ("topic", q < settings.fdr),
            "reliable_q": ("topic", q),
            "stability": ("topic", stability[order]),
            "order_similarity": ("topic", order_similarity[order]),
            "held_out": ("window", parts.held_out),
        },
        {
            "topic": np.arange(len(order)),
            **training.words,
            **windows.coords,
        },
    )
    for axis in {"unit": None, **dict.fromkeys(vocabulary.axes)}:
        result.coords.update(recording.axis(axis).coords)
    result.update(_describe_words(result, training))
    result.update(stored_model(vocabulary, training, apart(groups.loading, rivals)[group]))

    with stage("Describing topics"):
        rates = training.signals.rates.mean[: len(recording.rows)].copy()
        if len(rates) and not vocabulary.has_rates:
            rates = recording.tally(train).mean.compute()
        result["unit_mean"] = ("unit", rates)
        signals = vocabulary.signals(recording, windows).held()
        result["activation"] = activate(result, signals, model, vocabulary, request)
        everywhere = Expectation.of(signals, training.signals.rates, windows.baseline).held()
        z = membership(everywhere, infer_states(everywhere, groups), rivals, groups.weight)
        result.update(describe_members(result, z[group], recording, settings))
    words = partial(vocabulary.encode, recording, windows)
    result = describe_activity(result, everywhere, request, settings, words)
    needs_plugins = has_own_activation(model) or not all(one.restates_rate for one in encoders)
    return result.assign_attrs(
        request.attrs("topics", [*encoders, model], needs_plugins=needs_plugins)
    )


def _describe_words(result: xr.Dataset, training: Training) -> xr.Dataset:
    weights, frequency = result["topic_word"].values, training.outline.frequency
    top = top_words(weights)
    real, null = training.eigenvalues[0], training.eigenvalues[1:]
    return xr.Dataset(
        {
            "top_word": (("topic", "rank"), result["word"].values[top]),
            "top_word_index": (("topic", "rank"), top),
            "top_word_weight": (("topic", "rank"), np.take_along_axis(weights, top, axis=1)),
            "word_frequency": ("word", frequency),
            "frequency_r2": ("topic", confounds.squared_correlation(weights, frequency[None])),
            "eigenvalue": ("eigen_rank", real),
            "eigenvalue_null": ("eigen_rank", null.mean(0)),
        },
        {"rank": np.arange(1, top.shape[1] + 1), "eigen_rank": np.arange(1, len(real) + 1)},
    )
