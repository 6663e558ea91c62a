import runpy
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import ntm_nwb as ntm
from ntm_nwb.simulate import izhikevich_network, stability
from ntm_nwb.simulate.graphs import GRAPHS


@pytest.fixture(scope="module")
def network():
    return izhikevich_network(cells=20, density=0.05, seed=1)


def test_graphs_have_their_density_and_their_structure():
    graphs = {name: make(100, 0.1, np.random.default_rng(0)) for name, make in GRAPHS.items()}
    for edges in graphs.values():
        assert edges.sum() == pytest.approx(990, rel=0.1)
        assert not edges.diagonal().any()
    clustering = {name: nx.average_clustering(nx.DiGraph(one)) for name, one in graphs.items()}
    assert min(clustering["small-world"], clustering["geometric"]) > 3 * clustering["random"]
    assert (graphs["geometric"] == graphs["geometric"].T).all()


def test_each_cell_is_driven_in_turn_and_the_file_says_when(tmp_path):
    alone = izhikevich_network(cells=5, density=0)
    alone.save(tmp_path / "network.nwb")
    recording = ntm.open(tmp_path / "network.nwb")
    counts = recording.counts(windows="trials").values
    assert recording.table("trials")["driver"].tolist() == counts.argmax(1).tolist() == [*range(5)]


def test_the_seed_decides_the_spikes():
    first, again, other = (izhikevich_network(cells=3, seed=seed).trains[0] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_free_network_has_inhibitory_cells_and_shared_input():
    def correlation(shared):
        free = izhikevich_network(cells=10, protocol="free", density=0, duration=40, shared=shared)
        return np.corrcoef(free.recording.counts(bin=0.2).values.T)[np.triu_indices(10, 1)].mean()

    assert correlation(1.0) > 0.15 > 0.05 > abs(correlation(0.0))
    edge = izhikevich_network(cells=10, protocol="free", density=1, duration=1).truth["edge"]
    assert sorted(edge.sum("target").values) == [-9] * 2 + [9] * 8


@pytest.mark.parametrize("options", [{"graph": "ring"}, {"protocol": "x"}, {"cells": 1}])
def test_impossible_networks_are_refused(options):
    with pytest.raises(ntm.NtmError, match=str(*options.values())):
        izhikevich_network(**options)


def test_rest_and_saddle_merge_as_the_current_grows():
    points = stability.fixed_points()
    assert np.allclose([points["v"], points["u"]], [[-70, -50], [-14, -10]])
    assert points["stable"].values.tolist() == [True, False]
    assert stability.fixed_points(3)["stable"][0]  # the driven cell needs noise to fire
    assert not stability.fixed_points(3.9)["stable"].any()
    assert stability.fixed_points(4.1).sizes["point"] == 0


def test_time_to_spike_matches_the_talk_and_an_exact_integration():
    assert stability.time_to_spike([-80, -40], [-20, -30]) == pytest.approx([0.007, 0.0007])

    def flow(_, state):
        v, u = state
        return 0.04 * v**2 + 5 * v + 140 - u, 0.02 * (0.2 * v - u)

    def peak(_, state):
        return state[0] - 30

    peak.terminal = True
    exact = solve_ivp(flow, (0, 100), (-52, -14), events=peak, rtol=1e-8).t[-1]
    assert 1000 * stability.time_to_spike(-52, -14) == pytest.approx(exact, abs=0.3)


def test_only_a_large_kick_from_rest_reaches_the_unstable_region():
    kicks = np.array([0, 10, 14, 16, 30])
    assert stability.unstable(-70 + kicks, -14).tolist() == [False] * 3 + [True] * 2


def test_weak_edges_have_longer_and_more_varied_delays(network):
    weak, strong = stability.edge_delays(network, 4, 12), stability.edge_delays(network, 20, 30)
    assert len(weak) > 50
    assert np.median(weak) > 2 * np.median(strong)
    assert weak.std() > 2 * strong.std()


def test_the_example_writes_its_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["stability.py", str(tmp_path)])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "stability.py", run_name="__main__")
    assert {path.name for path in tmp_path.iterdir()} == {"phase_plane.png", "delays.png"}
