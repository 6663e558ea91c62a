"""What was planted is found."""

import numpy as np
import pytest

import ntm_nwb as ntm
from assemblies import pca_ica
from ntm_nwb import simulate
from populations import matched, population, recording


@pytest.fixture(scope="module")
def experiment():
    return simulate.sparse_noise(windows=6000, seed=5)


@pytest.mark.parametrize("where", [[], ["region=VIS"]])
def test_the_papers_experiment(experiment, where):
    options = {"windows": "sparse_noise", "label": "x,y", "where": where}
    result = ntm.topics(experiment.recording, **options)
    found = simulate.compare(experiment.truth, result)
    assert found.planted_recovered.all()
    assert "as a whole" not in result.provenance
    assert result.tuning_x_y.dims == ("topic", "x", "y")
    assert (abs(result.order_similarity - result.stability)[result.reliable] < 0.1).all()
    assert (result.frequency_r2[result.reliable] < 0.3).all()
    if not where:
        assert result.reliable.sum() == found.sizes["group"]
        region = result.region[found.planted_topic]
        assert region.sel(
            group=["local in hippocampus A", "cortex and thalamus"]
        ).values.tolist() == ["HPF", ""]


def test_the_papers_recipe_finds_its_fields(experiment):
    recipe = {"rate_binary": True, "lda_start": "random", "bootstrap": False, "refine": 0}
    result = ntm.topics(
        experiment.recording, windows="sparse_noise", label="x,y", runs=10, **recipe
    )
    assert (simulate.compare(experiment.truth, result).planted_error < 1).sum() >= 5


@pytest.mark.parametrize(
    ("options", "peer_at_most", "at_least"),
    [({"boost": 4.0}, 1.0, 0.995), ({"boost": 0.7, "gain": 0.15, "drift": 0.15}, 0.62, 0.85)],
)
def test_overlapping_groups_beat_pca_ica(options, peer_at_most, at_least):
    simulation = simulate.overlapping_groups(seed=7, **options)
    loadings = pca_ica(simulation.recording.counts().values, 12)
    membership = ntm.topics(simulation.recording, runs=1).membership
    peer, ours = (
        simulate.match_groups(simulation.truth.member, z).precision.mean()
        for z in (loadings, membership)
    )
    assert peer <= peer_at_most
    assert ours >= max(peer, at_least)


def test_activation_follows_the_group_and_membership_ignores_rate(three_groups, three_topics):
    topic = simulate.match_groups(three_groups.truth.member, three_topics.membership).topic.values
    assert sorted(topic) == np.flatnonzero(three_topics.reliable).tolist()
    for state, member, one in zip(
        three_groups.truth.active.T, three_groups.truth.member.values, topic, strict=True
    ):
        assert np.corrcoef(state, three_topics.activation[:, one])[0, 1] > 0.65
        assert (three_topics.member.values[one] == member).mean() > 0.97
        others = three_topics.isel(unit=member == 0, topic=one)
        assert abs(np.corrcoef(others.membership, others.unit_mean)[0, 1]) < 0.5


def test_a_slow_state_survives_the_running_baseline():
    rng = np.random.default_rng(0)
    state = np.tile([0, 1], 5).repeat(900)
    expected = population(rng, 60, state[:, None], [range(15)], boost=1.5)
    result = ntm.topics(
        recording(rng, expected, state=state), windows="steps", label="state", runs=4
    )
    (topic,), (precision,) = matched(result, [range(15)])
    assert precision > 0.95
    assert result.reliable[topic]
    assert result.tuning_state_q[topic] < 0.05
    assert np.corrcoef(state, result.activation[:, topic])[0, 1] > 0.7


def test_elapsed_time_and_population_rate_are_told_apart():
    rng = np.random.default_rng(1)
    states = rng.random((3000, 2)) < np.c_[np.linspace(0, 1, 3000) ** 2, np.full(3000, 0.1)]
    groups = [range(7), range(7, 14)]
    result = ntm.topics(recording(rng, population(rng, 28, states, groups, drift=0)), runs=4)
    (rising, steady), _ = matched(result, groups)
    assert result.time_r2[rising] > 0.1 > 0.02 > result.time_r2[steady]
    assert result.population_r2[steady] < 0.02

    source = recording(rng, population(rng, 24, states[:, :0], [], gain=0.6))
    assert not ntm.topics(source, runs=1).reliable.any()
    kept = ntm.topics(source, runs=1, gain=False)
    assert kept.reliable[0]
    assert kept.population_r2[0] > 0.3


def test_a_response_of_the_whole_population_is_reported():
    rng = np.random.default_rng(2)
    on = rng.random(2000) < 0.2
    source = recording(rng, population(rng, 40, on[:, None], [range(40)]), on=on)
    options = {"windows": "steps", "label": "on", "runs": 2}
    assert "population as a whole follows on" in ntm.topics(source, **options).provenance
    kept = ntm.topics(source, gain=False, **options)
    assert kept.reliable[0]
    assert kept.tuning_on_q[0] < 0.05


def test_weak_groups_survive_beside_a_strong_graded_factor():
    rng = np.random.default_rng(3)
    groups = [rng.choice(150, 18, replace=False) for _ in range(6)]
    expected = population(rng, 150, rng.random((5000, 6)) < 0.06, groups, boost=1.3)
    coupling = np.maximum(rng.uniform(-1.5, 2, 150), 0)
    result = ntm.topics(
        recording(rng, expected * np.exp(0.4 * rng.normal(size=(5000, 1)) * coupling)), runs=4
    )
    assert matched(result, groups)[1].mean() > 0.8
