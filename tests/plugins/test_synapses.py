import pickle

import dask
import numpy as np
import pytest
import xarray as xr
from sklearn.metrics import average_precision_score, matthews_corrcoef

import ntm_nwb as ntm
from ntm_nwb.simulate.synaptic import synaptic_network, unconnected_units
from ntm_synapses import Synapses, method


def poisson(rng, units=6, rate=10, duration=600):
    return [np.sort(rng.uniform(0, duration, rng.poisson(rate * duration))) for _ in range(units)]


def excite(trains, source, target, chance, delay, rng):
    passed = trains[source][rng.random(len(trains[source])) < chance]
    extra = passed + delay + rng.gamma(2, 0.0003, len(passed))
    trains[target] = np.sort(np.r_[trains[target], extra])


def edges(result):
    return {(int(i), int(j)): int(result.edge[i, j]) for i, j in np.argwhere(result.edge.values)}


def raw(recording):
    """What the plugin hands to the core, which keeps no p."""
    plugin, windows = Synapses(), recording.windows()
    state = plugin.prepare(recording, windows, np.random.default_rng(0))
    return plugin.weight(state, recording, windows, slice(None))


@pytest.fixture(scope="module")
def network():
    return synaptic_network(units=24, rate=10, strength=0.05, seed=1)


@pytest.fixture(scope="module")
def found(network):
    return ntm.connectivity(network.recording)


@pytest.mark.parametrize("name", ["ren_20", "spycon_20"])
def test_public_networks_are_recovered(data, name):
    folder = data / "connectivity"
    result = ntm.connectivity(folder / f"{name}.nwb", truth=folder / f"{name}_edges.csv")
    pairs = ~np.eye(20, dtype=bool)
    true, edge, score = (result[key].values[pairs] for key in ("true_edge", "edge", "score"))
    assert average_precision_score(true != 0, score) >= 0.95
    assert matthews_corrcoef(true != 0, edge != 0) >= 0.9
    assert (true * edge >= 0).all()


def test_planted_signs_weights_and_delays_are_found(network, found):
    true, edge = network.truth.edge.values, found.edge.values
    assert (edge == true)[true > 0].mean() > 0.9
    assert (edge == true)[true < 0].mean() > 0.7
    assert (edge[true == 0] != 0).sum() <= 0.1 * (edge != 0).sum()
    # Some planted spikes fall into a refractory period, so excitation measures a little less.
    for sign, tolerance in ((1, 0.25), (-1, 0.35)):
        hit = (edge == sign) & (true == sign)
        ratio = found.weight.values[hit] / network.truth.weight.values[hit]
        assert np.median(ratio) == pytest.approx(1, abs=tolerance)
        assert np.median(np.abs(found.delay.values - network.truth.delay.values)[hit]) < 0.0005


def test_the_evidence_shows_the_weight(found):
    source, target = found.evidence_source.values, found.evidence_target.values
    extra = (found.evidence_fitted - found.evidence_baseline).sum("lag").values
    expected = found.weight.values[source, target] * found.spike_count.values[source]
    np.testing.assert_allclose(extra, expected, rtol=0.1)
    observed, fitted = found.evidence_observed.values, found.evidence_fitted.values
    assert np.mean((observed - fitted) ** 2 / (fitted + 1)) < 1.3


@pytest.mark.parametrize(
    "shared",
    [
        {},
        {"bursts": 0.5, "rate": 1.5},
        {"frequency": 60, "oscillation": 1.5},
        {"slow": 1, "slow_seconds": 0.01, "bursts": 0},
        {"synchrony": 0.2, "latency": 0, "jitter": 0.001},
        {"synchrony": 0.2, "latency": 0.008, "jitter": 0.005},
        {"synchrony": 0.2, "latency": 0.002, "jitter": 0.001},
        {"synchrony": 0.5, "latency": 0.001},
    ],
    ids=str,
)
def test_unconnected_units_have_honest_p_values(shared):
    result = raw(unconnected_units(units=40, **shared).recording).compute()
    p = result.p.values[result.tested.values & ~np.eye(40, dtype=bool)]
    assert len(p) > 1400
    assert (p < 0.05).mean() < 0.075
    assert (p < 0.01).mean() < 0.016
    assert p.min() * len(p) > 0.01


def test_a_synapse_is_told_from_drive_that_is_as_brief():
    trains = unconnected_units(units=12, synchrony=0.3, latency=0.002, jitter=0.001).trains
    excite(trains, 0, 1, 0.1, 0.002, np.random.default_rng(0))
    assert edges(ntm.connectivity(ntm.from_spikes(trains))) == {(0, 1): 1}


def test_pairs_that_fire_only_in_volleys_are_untested():
    rng = np.random.default_rng(1)
    volleys, trains = np.arange(0.1, 600, 0.2), poisson(rng, units=2)
    trains += [rng.normal(volleys + delay, 0.001) for delay in np.linspace(0, 0.004, 8)]
    excite(trains, 0, 1, 0.1, 0.002, rng)
    result = ntm.connectivity(ntm.from_spikes(trains))
    assert edges(result) == {(0, 1): 1}
    assert not result.tested[2:, 2:].any()
    assert result.tested[:2, 2:].all()
    assert "brief volleys" in str(result.attrs)


@pytest.mark.parametrize("rate", [500, 1000, 2500, 5000, 10_000, 25_000, 30_000])
def test_a_grid_of_spike_times_neither_makes_nor_hides_edges(rate):
    rng = np.random.default_rng(2)
    trains = poisson(rng, units=4, rate=60)
    excite(trains, 0, 1, 0.03, 0.003, rng)
    result = ntm.connectivity(ntm.from_spikes([np.round(own * rate) / rate for own in trains]))
    assert edges(result) == {(0, 1): 1}
    assert result.weight[0, 1] == pytest.approx(0.03, rel=0.3)
    assert result.delay[0, 1] == pytest.approx(0.003, abs=0.001)
    flank = result.evidence_observed[0, : result.lag.size // 2].values
    assert flank.var() < 2 * flank.mean()  # bins of unequal width would ripple


def test_coarse_times_are_refused():
    trains = [own.round(2) for own in poisson(np.random.default_rng(0))]
    with pytest.raises(ntm.NtmError, match="grid of 10 ms"):
        ntm.connectivity(ntm.from_spikes(trains))


def test_only_shared_observed_time_counts():
    rng = np.random.default_rng(3)
    trains = [*poisson(rng, units=3), np.arange(1.0, 20), np.empty(0)]
    excite(trains, 0, 1, 0.1, 0.002, rng)
    observed = [[0, 600], [0, 200], [300, 600], [0, 600], [0, 600]]
    result = ntm.connectivity(ntm.from_spikes(trains, observed=observed))
    assert edges(result) == {(0, 1): 1}
    assert result.weight[0, 1] == pytest.approx(0.1, rel=0.12)
    assert np.argwhere(result.tested.values).tolist() == [[0, 1], [0, 2], [1, 0], [2, 0]]


def test_nothing_is_tested_without_enough_spikes():
    result = ntm.connectivity(ntm.from_spikes([[1.0, 2.37], [1.502, 3.1]]))
    assert not result.tested.any()


def test_short_trials_hold_only_their_own_edges():
    rng = np.random.default_rng(4)
    trains = poisson(rng, rate=40)
    excite(trains, 0, 1, 0.05, 0.002, rng)
    between = trains[2][trains[2] % 0.1 > 0.05]
    trains[3] = np.sort(np.r_[trains[3], between[::5] + 0.002 - 1e-9])
    trains[3] = trains[3][trains[3] % 0.1 > 0.002]
    start = np.arange(0.003, 600, 0.1)
    tables = {"trials": {"start_time": start, "stop_time": start + 0.03}}
    recording = ntm.from_spikes(trains, tables=tables)
    assert edges(ntm.connectivity(recording, windows="trials")) == {(0, 1): 1}
    assert edges(ntm.connectivity(recording))[2, 3] == 1


def test_trials_shorter_than_a_synapse_are_refused():
    start = np.arange(0, 600, 0.1)
    tables = {"trials": {"start_time": start, "stop_time": start + 0.005}}
    recording = ntm.from_spikes(poisson(np.random.default_rng(0)), tables=tables)
    with pytest.raises(ntm.NtmError, match="too short"):
        ntm.connectivity(recording, windows="trials")


@pytest.mark.parametrize("blind", [0.0005, 0.001, 0.0015])
def test_spikes_lost_to_collisions_are_no_inhibition(blind):
    rng = np.random.default_rng(5)
    trains = poisson(rng, rate=20)
    excite(trains, 0, 1, 0.03, 0.002, rng)
    for one, other in ((0, 1), (2, 3)):
        near = np.diff(np.searchsorted(trains[one], trains[other] + [[-blind], [blind]]), axis=0)
        trains[other] = trains[other][near[0] == 0]
    assert edges(ntm.connectivity(ntm.from_spikes(trains))) == {(0, 1): 1}


def test_the_parts_of_a_sparse_bursting_cell_are_not_connected():
    rng = np.random.default_rng(0)
    first = np.cumsum(0.05 + rng.exponential(0.5, 500))
    cell = (first[:, None] + rng.normal(0.0025, 0.0002, (500, 3)).cumsum(1)).ravel()
    part = rng.random(len(cell)) < 0.5
    others = np.sort(rng.uniform(0, cell[-1], (6, 1500)))
    result = ntm.connectivity(ntm.from_spikes([cell[part], cell[~part], *others]))
    assert not result["edge"].any() and not result["tested"][0, 1]


def test_duplicated_spikes_and_split_cells_are_no_synapses():
    rng = np.random.default_rng(6)
    trains = unconnected_units(units=8, rate=15, bursts=0.4).trains
    copies = trains[0][rng.random(len(trains[0])) < 0.3] + 0.0004
    trains[1] = np.sort(np.r_[trains[1], copies])
    half = rng.random(len(trains[2])) < 0.5
    follows = np.diff(trains[3], prepend=-1) < 0.01
    trains += [trains[2][half], trains[3][follows]]
    trains[2], trains[3] = trains[2][~half], trains[3][~follows]
    result = ntm.connectivity(ntm.from_spikes(trains))
    assert not edges(result)
    assert not result.tested[0, 1]
    assert "two parts of one cell" in str(result.attrs)


def test_chains_and_common_sources_add_no_edge():
    rng = np.random.default_rng(7)
    trains = poisson(rng)
    planted = {(0, 1): 0.001, (1, 2): 0.002, (3, 4): 0.001, (3, 5): 0.004}
    for pair, delay in planted.items():
        excite(trains, *pair, 0.3, delay, rng)
    assert edges(ntm.connectivity(ntm.from_spikes(trains))) == dict.fromkeys(planted, 1)


def test_a_bursty_source_gets_no_edge_back():
    rng = np.random.default_rng(8)
    trains = unconnected_units(units=6, rate=20, bursts=0.5).trains
    planted = [(0, 1), (3, 2), (4, 5)]
    for pair in planted:
        excite(trains, *pair, 0.2, 0.001, rng)
    assert edges(ntm.connectivity(ntm.from_spikes(trains))) == dict.fromkeys(planted, 1)


@pytest.mark.parametrize("jitter", [0, 0.0005])
def test_strong_precise_synapses_keep_their_sign_and_direction(jitter):
    rng = np.random.default_rng(10)
    trains = [
        np.sort(np.r_[own, own[::2] + interval, own[::2] + 2 * interval])
        for own, interval in zip(poisson(rng, rate=20), np.linspace(0.004, 0.007, 6), strict=True)
    ]
    planted = [(0, 1), (3, 2), (4, 5)]
    for source, target in planted:
        passed = trains[source][rng.random(len(trains[source])) < 0.3]
        trains[target] = np.sort(np.r_[trains[target], rng.normal(passed + 0.0025, jitter)])
    result = ntm.connectivity(ntm.from_spikes(trains))
    assert edges(result) == dict.fromkeys(planted, 1)
    np.testing.assert_allclose([result.weight[pair] for pair in planted], 0.3, rtol=0.1)
    np.testing.assert_allclose([result.delay[pair] for pair in planted], 0.0022, atol=0.0005)


def test_a_grid_that_only_most_spikes_keep_to_makes_no_edges():
    rng = np.random.default_rng(11)
    trains = [own.round(3) for own in poisson(rng, rate=30)]
    excite(trains, 0, 1, 0.1, 0.002, rng)
    assert edges(ntm.connectivity(ntm.from_spikes(trains))) == {(0, 1): 1}


def test_longer_delays_can_be_sought():
    rng = np.random.default_rng(9)
    trains = poisson(rng, units=2)
    excite(trains, 1, 0, 0.03, 0.013, rng)
    recording = ntm.from_spikes(trains)
    assert not edges(ntm.connectivity(recording))
    result = ntm.connectivity(recording, method=Synapses(max_delay=0.015))
    assert edges(result) == {(1, 0): 1}
    assert result.delay[1, 0] == pytest.approx(0.013, abs=0.0005)


def test_tiles_and_workers_change_nothing(network, monkeypatch):
    with dask.config.set(scheduler="synchronous"):
        whole = raw(network.recording).compute()
    monkeypatch.setattr(method, "SOURCES", 5)
    monkeypatch.setattr(method, "TARGETS", 9)
    graph = pickle.loads(pickle.dumps(raw(network.recording)))
    xr.testing.assert_allclose(graph.compute(num_workers=3), whole, rtol=1e-2, atol=1e-4)
