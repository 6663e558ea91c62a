import numpy as np
import pytest

import ntm_nwb as ntm


def rebuilt(simulation, order, **tables):
    trains = [simulation.trains[row] for row in order]
    observed = [[[0, simulation.duration]]] * len(trains)
    return ntm.from_spikes(trains, units={"id": order}, observed=observed, tables=tables)


def test_the_same_windows_give_the_stored_activations(three_groups, three_topics, tmp_path):
    path = ntm.save(three_topics, tmp_path / "a.nwb")
    assert ntm.transform(path, three_groups.recording).activation.equals(three_topics.activation)


def test_units_are_matched_by_id_and_windows_do_not_depend_on_each_other(
    three_groups, three_topics
):
    order = np.random.default_rng(0).permutation(60)
    source = rebuilt(three_groups, order, part={"start_time": [50.0], "stop_time": [50.3]})
    applied = ntm.transform(three_topics, source, windows="part", bin=0.1)
    np.testing.assert_allclose(applied.activation, three_topics.activation[500:503], atol=1e-4)


def test_topics_of_the_maze_are_seen_again_in_sleep(three_groups):
    epochs = {
        name: {"start_time": [start], "stop_time": [start + 100]}
        for name, start in [("maze", 0), ("sleep", 100)]
    }
    source = rebuilt(three_groups, np.arange(60), **epochs)
    result = ntm.topics(source, windows="maze", bin=0.1, runs=2)
    sleep = ntm.transform(result, source, windows="sleep", bin=0.1)
    topics = ntm.simulate.match_groups(three_groups.truth.member, result.membership).topic
    for state, topic in zip(three_groups.truth.active[1000:].T, topics.values, strict=True):
        assert np.corrcoef(state, sleep.activation[:, topic])[0, 1] > 0.6


def test_missing_units_are_named(three_groups, three_topics):
    with pytest.raises(ntm.NtmError, match=r"2 of the result's 60 units .*: 58, 59"):
        ntm.transform(three_topics, rebuilt(three_groups, np.arange(58)))
