"""What was not planted is not found: at most one recording in twenty may have a finding."""

import numpy as np
import pytest

import ntm_nwb as ntm
from ntm_nwb.simulate import independent_units
from populations import matched, population, recording


@pytest.mark.parametrize(
    "options", [{}, {"drift": 0.6, "drift_seconds": 5, "rate": 12}, {"drift": 0.5, "bursts": 0.2}]
)
def test_independent_units_have_no_topic_tuning_or_region(options):
    findings = np.zeros(5, int)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        trains = independent_units(units=50, windows=1500, seed=seed, **options).trains
        edges = np.arange(1501) / 10
        steps = {"start_time": edges[:-1], "stop_time": edges[1:]}
        steps |= {
            "block": rng.integers(4, size=50).repeat(30),
            "walk": rng.normal(size=1500).cumsum(),
        }
        units = {"region": rng.choice(["a", "b"], 50), "depth": rng.random(50)}
        source = ntm.from_spikes(trains, units=units, tables={"steps": steps})
        result = ntm.topics(source, windows="steps", label=["block", "walk"], runs=2)
        claims = ["reliable_q", "tuning_block_q", "tuning_walk_q", "region_q", "depth_q"]
        findings += [(result[name] < 0.05).any() for name in claims]
    assert findings.max() <= 1


@pytest.mark.parametrize(
    ("units", "groups", "gain"),
    [(16, [range(6), range(6, 12)], 0), (100, [range(25), range(20, 45)], 0.3)],
)
def test_a_group_does_not_inherit_the_tuning_of_another(units, groups, gain):
    inherited = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        stimulus = rng.integers(4, size=1500)
        states = np.column_stack([stimulus == 0, rng.random(1500) < 0.1])
        source = recording(
            rng, population(rng, units, states, groups, gain=gain), stimulus=stimulus
        )
        result = ntm.topics(source, windows="steps", label="stimulus", runs=2)
        (follower, other), precision = matched(result, groups)
        assert precision.min() > 0.9
        assert result.tuning_stimulus_q[follower] < 0.05
        inherited += bool(result.tuning_stimulus_q[other] < 0.05)
    assert inherited <= 1


@pytest.mark.parametrize("words", [{}, {"words": "count"}, {"rate_binary": True}])
def test_unequal_windows_gaps_and_partly_observed_units_make_no_topic(words):
    found = 0
    for seed in range(7):
        rng = np.random.default_rng(seed)
        start = np.arange(600.0)
        trials = {"trials": {"start_time": start, "stop_time": start + rng.uniform(0.2, 1, 600)}}
        observed = [[[0, 200], [300, 600]]] * 20 + [[[0, 350]]] * 20
        trains = [rng.uniform(0, 600, 6000) for _ in observed]
        source = ntm.from_spikes(trains, tables=trials, observed=observed)
        found += bool(ntm.topics(source, windows="trials", runs=2, **words).reliable.any())
    assert not found


TIMING = ["onset", "silence", "burst", "interval", "synchrony"]


@pytest.mark.parametrize(
    "words", [*TIMING, ["rate", "synchrony"], ["rate", "count", *TIMING]], ids=str
)
def test_independent_units_have_no_topic_under_any_words(words):
    for seed in range(3):
        noise = independent_units(units=30, windows=1500, rate=8, drift=0.4, bursts=0.1, seed=seed)
        assert not ntm.topics(noise.recording, words=words, runs=2).reliable.any()


def test_windows_that_overlap_make_no_topic():
    found = 0
    for seed in range(10):
        trains = independent_units(units=60, windows=1100, seed=seed).trains
        start = np.arange(1000) / 10
        source = ntm.from_spikes(
            trains, tables={"long": {"start_time": start, "stop_time": start + 5}}
        )
        found += bool(ntm.topics(source, windows="long", runs=2).reliable.any())
    assert not found
