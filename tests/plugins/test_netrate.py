"""Edges: found where they were planted, and nowhere else."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import ntm_nwb as ntm
from ntm_nwb.simulate import izhikevich_network, synaptic_network, unconnected_units

DRIVEN = {"windows": "trials", "netrate_driver": "driver"}


def netrate(recording, **options):
    return ntm.connectivity(recording, method="netrate", **options)


def f1(result, network):
    found, true = result["edge"].values > 0, network.truth["edge"].values > 0
    return 2 * (found & true).sum() / (found.sum() + true.sum())


def with_trials(network, ids=None, **columns):
    units = {} if ids is None else {"id": ids}
    return replace(network, units=units, tables={"trials": network.tables["trials"] | columns})


@pytest.fixture(scope="module")
def network():
    return izhikevich_network(cells=20, seed=3)


@pytest.fixture(scope="module")
def result(network):
    return netrate(network.recording, **DRIVEN)


def test_a_stimulated_network_is_recovered_with_or_without_its_drivers(network, result):
    assert f1(result, network) > 0.82
    assert f1(netrate(network.recording), network) > 0.82


def test_stronger_edges_have_higher_rates_and_shorter_delays(network, result):
    true = network.truth["weight"].values
    found = (result["edge"].values > 0) & (true > 0)
    assert np.corrcoef(true[found], np.log(result["weight"].values[found]))[0, 1] > 0.7
    assert np.corrcoef(true[found], result["delay"].values[found])[0, 1] < -0.6


def test_the_delay_fit_follows_the_observed_delays(result):
    observed, baseline, fitted = (
        result[f"evidence_{name}"] for name in ("observed", "baseline", "fitted")
    )
    assert fitted.sum("lag").values == pytest.approx(observed.sum("lag").values, rel=0.05)
    assert abs(observed - fitted).sum() < 0.5 * abs(observed - baseline).sum()
    peak = result["lag"].values[fitted.argmax("lag").values]
    delay = result["delay"].values[result["evidence_source"], result["evidence_target"]]
    assert peak == pytest.approx(delay, abs=0.0015)


@pytest.mark.parametrize("ids", [np.arange(20)[::-1] * 7, [f"cell {n}" for n in range(20)]])
def test_drivers_are_ids_and_not_places(network, result, ids):
    named = netrate(with_trials(network, ids, driver=ids).recording, **DRIVEN)
    assert np.array_equal(named["score"], result["score"])


def test_rows_may_be_single_cascades(network):
    opening = [one[one // 4 == cell] for cell, one in enumerate(network.trains)]
    start, driver = np.concatenate(opening), np.repeat(np.arange(20.0), list(map(len, opening)))
    single = with_trials(network, start_time=start, stop_time=start + 0.02, driver=driver)
    result = netrate(single.recording, **DRIVEN)
    assert f1(result, network) > 0.8
    assert "pauses" in result.attrs["provenance"] + str(result.attrs)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rhythm", [{}, {"frequency": 40, "oscillation": 1.0}])
def test_shared_input_and_bursts_make_no_edge(rhythm, seed):
    units = unconnected_units(units=12, duration=200, seed=seed, **rhythm)
    result = netrate(units.recording)
    assert result["tested"].sum() == 132
    assert not result["edge"].any()


@pytest.mark.parametrize("seed", range(4))
def test_shared_input_is_assumed_where_pairs_are_too_few_to_learn_it(seed):
    units = unconnected_units(units=4, frequency=40, oscillation=1.0, seed=seed)
    assert not netrate(units.recording)["edge"].any()


@pytest.mark.parametrize("seed", range(3))
def test_input_that_only_a_few_units_share_makes_no_edge(seed):
    assembly = unconnected_units(units=5, duration=300, slow=1.2, slow_seconds=0.04, seed=seed)
    rng = np.random.default_rng(seed)
    others = [rng.uniform(0, 300, 600) for _ in range(11)]
    assert not netrate(ntm.from_spikes([*assembly.trains, *others]))["edge"].any()


def test_brief_responses_to_a_stimulus_make_no_edge():
    rng, starts = np.random.default_rng(0), np.arange(600.0)
    trains = [rng.uniform(0, 600, 1200) for _ in range(10)]
    for unit in range(3):
        evoked = rng.choice(starts, 400) + rng.normal(0.1 + 0.002 * unit, 0.002, 400)
        trains[unit] = np.r_[trains[unit], evoked]
    trains[5] = np.r_[trains[5], trains[0][::8] + 0.002]
    trials = {"start_time": starts, "stop_time": starts + 1}
    result = netrate(ntm.from_spikes(trains, tables={"trials": trials}), windows="trials")
    assert np.argwhere(result["edge"].values).tolist() == [[0, 5]]


def test_synapses_stand_out_from_shared_input():
    network = synaptic_network(units=14, duration=300, strength=0.08, inhibitory=0)
    assert f1(netrate(network.recording), network) > 0.85


def leader_and_follower(delay, seconds=600, rate=1.0):
    rng = np.random.default_rng(0)
    trains = [rng.uniform(0, seconds, int(rate * seconds)) for _ in range(4)]
    trains[1] = np.r_[trains[1], trains[0][::3] + delay]
    return trains


def test_the_kernel_scales_with_the_frames_of_calcium_events():
    trains = [np.unique(np.floor(one * 20)) / 20 for one in leader_and_follower(0.07, rate=0.5)]
    result = netrate(ntm.from_spikes(trains))
    assert np.argwhere(result["edge"].values).tolist() == [[0, 1]]
    assert result["delay"][0, 1] == pytest.approx(0.07, abs=0.03)


def test_only_observed_time_in_the_windows_counts():
    trains = leader_and_follower(0.002)
    trains[1] = np.r_[trains[1][trains[1] < 300], np.random.default_rng(1).uniform(300, 600, 300)]
    halves = {"start_time": [0.0, 300.0], "stop_time": [300.0, 600.0], "half": [1, 2]}
    observed = [[0, 600], [0, 600], [0, 290], [310, 600]]
    recording = ntm.from_spikes(trains, tables={"halves": halves}, observed=observed)
    first, second = (netrate(recording, windows="halves", trials=f"half={n}") for n in (1, 2))
    assert np.argwhere(first["edge"].values).tolist() == [[0, 1]]
    assert not second["edge"].any()
    tested = netrate(recording)["tested"].values
    assert tested[0, 2:].all()
    assert not tested[2:, 2:].any()


@pytest.mark.parametrize("cascades", ["spikes", "trials"])
def test_units_with_few_spikes_are_untested(cascades):
    starts = np.arange(600.0)
    recording = ntm.from_spikes(
        [*leader_and_follower(0.002), [], [1.0, 2.0]],
        tables={"trials": {"start_time": starts, "stop_time": starts + 1}},
    )
    result = netrate(recording, windows="trials", netrate_cascades=cascades)
    assert result["tested"].sum() == result["tested"][:4, :4].sum() == 12
    assert result["weight"][4:].isnull().all()


def test_the_number_of_workers_changes_nothing():
    import dask

    recording = ntm.from_spikes(leader_and_follower(0.002))
    with dask.config.set(scheduler="synchronous"):
        alone = netrate(recording)
    xr.testing.assert_equal(alone, netrate(recording))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (
            {"driver": np.r_[0:19, 77]},
            DRIVEN,
            'driver "77" in column "driver" of trials is no unit',
        ),
        ({"driver": np.full(20, np.nan)}, DRIVEN, "no cascades"),
        ({}, DRIVEN | {"netrate_driver": "drivers"}, 'no column "drivers"'),
        ({}, {"netrate_driver": "driver"}, "Add --windows"),
        ({}, {"netrate_cascades": "driver"}, "--netrate-driver COLUMN"),
        ({}, {"netrate_cascades": "trials"}, "Add --windows"),
    ],
)
def test_mistakes_are_named(network, columns, options, message):
    with pytest.raises(ntm.NtmError, match=message):
        netrate(with_trials(network, **columns).recording, **options)


@pytest.mark.parametrize("cascades", ["spikes", "driver"])
def test_drivers_that_never_fire_open_no_cascades(network, cascades):
    silent = replace(network, trains=[one[one // 4 != n] for n, one in enumerate(network.trains)])
    with pytest.raises(ntm.NtmError, match='no cascades: no driver in column "driver"'):
        netrate(silent.recording, **DRIVEN, netrate_cascades=cascades)


def test_too_many_units_are_refused():
    with pytest.raises(ntm.NtmError, match="at most 1,000 units"):
        netrate(ntm.from_spikes([[0.5, 1.5]] * 1001, observed=[[0, 2]] * 1001))
