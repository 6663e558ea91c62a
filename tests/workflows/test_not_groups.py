"""What only looks like a group is not reported as one."""

import numpy as np
import pytest

import ntm_nwb as ntm
from ntm_nwb.simulate.hybrids import joined
from populations import population, recording


@pytest.mark.parametrize(("boost", "on"), [(4, 0.2), (2, 0.2), (4, 0.05)])
@pytest.mark.parametrize("seed", range(2))
def test_the_overlap_of_two_groups_that_multiply_rates(boost, on, seed):
    rng, groups = np.random.default_rng(seed), [range(20), range(10, 30)]
    expected = population(rng, 60, rng.random((4000, 2)) < on, groups, boost, drift=0)
    result = ntm.topics(recording(rng, expected), runs=1)
    found = sorted(np.flatnonzero(row).tolist() for row in result.member[result.reliable].values)
    assert found == [list(group) for group in groups]


def independent(rng):
    return [np.sort(rng.uniform(0, 600, 3000)) for _ in range(12)]


@pytest.mark.parametrize("method", ["assemblies", "pca-ica", "lda"])
@pytest.mark.parametrize("copies", [1, 3])
def test_units_that_hold_the_same_spikes(copies, method):
    trains = independent(rng := np.random.default_rng(0))
    for unit in range(1, 1 + copies):
        twice = trains[0][rng.random(3000) < 0.5]
        trains[unit] = np.sort(np.r_[trains[unit], twice + rng.uniform(0, 2e-4, len(twice))])
    result = ntm.topics(ntm.from_spikes(trains), method=method, runs=3)
    assert not result.reliable.any()
    assert "share spikes" in result.provenance and "0 & 1" in result.provenance


@pytest.mark.parametrize("words", [["rate", "burst"], ["rate", "synchrony"], ["onset"]], ids=str)
def test_units_that_hold_the_same_spikes_under_other_words(words):
    trains = independent(rng := np.random.default_rng(0))
    trains[1:4] = [trains[0][rng.random(3000) < 0.8] + 1e-4 for _ in range(3)]
    assert not ntm.topics(ntm.from_spikes(trains), words=words, runs=1).reliable.any()


@pytest.mark.parametrize("word", ["silence", "onset", "interval"])
def test_words_that_all_follow_the_length_of_a_trial(word):
    rng, start = np.random.default_rng(0), 2.0 * np.arange(600)
    trials = {"start_time": start, "stop_time": start + rng.lognormal(-1, 0.5, 600).clip(0, 2)}
    source = ntm.from_spikes(np.sort(rng.uniform(0, 1200, (40, 7000))), tables={"trials": trials})
    result = ntm.topics(source, windows="trials", words=["rate", word], runs=1)
    assert not result.reliable.any() and not result.shared_gain


@pytest.mark.parametrize(("members", "units"), [(5, 8), (12, 20)])
def test_most_of_a_small_population_is_a_group_and_no_gain(members, units):
    rng = np.random.default_rng(0)
    expected = population(rng, units, rng.random((3000, 1)) < 0.1, [range(members)])
    result = ntm.topics(recording(rng, expected), runs=1)
    assert np.flatnonzero(result.member[result.reliable]).tolist() == list(range(members))


@pytest.mark.parametrize("method", ["assemblies", "pca-ica"])
def test_independent_units_that_share_a_period(method):
    found = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        phase = 2 * np.pi * (np.arange(1003)[:, None] / 6 + rng.random(40))  # no whole number
        source = recording(rng, 1 + 0.6 * np.cos(phase))
        found += bool(ntm.topics(source, method=method, runs=1).reliable.any())
    assert found <= 1


def test_cells_that_fire_within_two_milliseconds_are_a_group_and_no_duplicates():
    trains = independent(rng := np.random.default_rng(1))
    events = rng.uniform(0, 599, 600)
    trains[:4] = [joined(train, events, 0.002, 0, 0.8, rng) for train in trains[:4]]
    result = ntm.topics(ntm.from_spikes(trains), runs=1)
    assert np.flatnonzero(result.member[result.reliable]).tolist() == [0, 1, 2, 3]
    assert result.time_scale[0] < 0.06
    assert "share spikes" not in result.provenance
