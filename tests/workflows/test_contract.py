"""The promises that hold for any data."""

import dask
import numpy as np
import pytest
from distributed import LocalCluster

import ntm_nwb as ntm
from populations import population, recording


def test_the_result_has_the_public_variables(three_topics):
    dims = {
        "topic_word": ("topic", "word"),
        "activation": ("window", "topic"),
        "membership": ("topic", "unit"),
        "region_share": ("topic", "area"),
        "start": ("window",),
        "stop": ("window",),
        "segment": ("window",),
    } | dict.fromkeys(["stability", "reliable", "region", "depth", "depth_span"], ("topic",))
    assert {name: three_topics[name].dims for name in dims} == dims
    assert all("description" in variable.attrs for variable in three_topics.data_vars.values())


def test_a_saved_result_equals_the_loaded_one(three_topics, tmp_path):
    assert ntm.load(ntm.save(three_topics, tmp_path / "a.nwb"))["topics"].identical(three_topics)


def test_the_seed_decides_the_result_and_the_scheduler_does_not(three_groups, three_topics):
    with dask.config.set(scheduler="synchronous"):
        assert ntm.topics(three_groups.recording, runs=4).identical(three_topics)
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        remote = ntm.topics(three_groups.recording, runs=4, scheduler=cluster.scheduler_address)
    assert remote.identical(three_topics)
    other = ntm.topics(three_groups.recording, runs=4, seed=1)
    assert not other.evidence_null.equals(remote.evidence_null)


def test_the_topics_are_the_models_own(three_groups):
    weights = np.random.default_rng(0).normal(size=(2, 120)).astype(np.float32)

    class Fixed(ntm.TopicModel):
        one_fit = True

        def fit(self, corpus, topics, rng):
            return weights

    result = ntm.topics(three_groups.recording, method=Fixed())
    assert sorted(map(bytes, result.topic_word.values)) == sorted(map(bytes, weights))


def test_stability_is_that_of_the_membership(three_groups, three_topics):
    class Fickle(ntm.TopicModel):
        one_fit = True

        def fit(self, corpus, topics, rng):
            group = 0 if (corpus.weights == 1).all() else 2
            return (three_groups.truth.member.values[group, corpus.signal] * corpus.sign)[None]

    assert three_topics.stability[three_topics.reliable].min() > 0.95
    fickle = ntm.topics(three_groups.recording, method=Fickle())
    assert fickle.reliable[0] and fickle.stability[0] < 0.4


def test_a_label_named_like_a_variable_gets_an_axis_of_its_own():
    rng = np.random.default_rng(0)
    source = recording(rng, np.ones((200, 5)), depth=rng.integers(3, size=200))
    result = ntm.topics(source, windows="steps", label="depth", runs=1)
    assert result.tuning_depth.dims == ("topic", "depth_value")
    assert result.depth.dims == ("topic",)


def test_silent_units_and_more_topics_than_units_are_harmless():
    rng = np.random.default_rng(0)
    expected = population(rng, 6, rng.random((500, 1)) < 0.2, [range(3)], boost=8)
    expected[:, 5] = 0
    result = ntm.topics(recording(rng, expected), topics=8, runs=2)
    assert result.sizes["topic"] == 8
    assert np.isfinite(result.activation).all()
    assert (result.membership[:, 5] == 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bin": 1e-7}, "exhaust memory"),
        ({"bin": 5e-5}, "exhaust memory"),
        ({"bin": 20}, "too few windows: 10"),
        ({"bin": 1000}, "no window of 1000 s fits"),
        ({"bin": -1}, "--bin cannot be -1"),
        ({"method": "lad"}, "Did you mean lda"),
        ({"words": "rates"}, "Did you mean rate"),
        ({"lda_alpha": 0}, "--lda-alpha cannot be 0"),
        ({"refine": 20}, "are not refined"),
        ({"run": 3}, "Did you mean runs"),
        ({"where": "id=1"}, "two units or more"),
        ({"length": 1}, "Add --windows"),
        ({"period": {"x": 1}}, "which is no label"),
    ],
)
def test_mistakes_are_refused_before_any_fit(three_groups, options, message):
    stages = set()
    with (
        ntm.progress(lambda stage, done, total: stages.add(stage)),
        pytest.raises(ntm.NtmError, match=message),
    ):
        ntm.topics(three_groups.recording, **options)
    assert stages <= {"Reading"}
