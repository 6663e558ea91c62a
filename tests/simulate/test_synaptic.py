import numpy as np
import pytest

import ntm_nwb as ntm
from ntm_nwb.simulate.synaptic import synaptic_network, unconnected_units


def test_unconnected_units_share_a_rhythm_and_burst():
    simulation = unconnected_units(units=12, frequency=20, oscillation=1, latency=0)
    assert not simulation.truth.edge.any()
    counts = ntm.correlograms(simulation.recording, window=0.12, bin=0.002).compute()
    own = np.einsum("iil->l", counts.values)
    cross = counts.sum(["source", "target"]) - own
    trough, peak = cross.sel(lag=[0.025, 0.049], method="nearest").values
    assert peak > 1.4 * trough
    assert own[29:31].sum() == 0
    assert own[31:35].mean() > 2 * own[-5:].mean()


def test_planted_weights_are_the_spikes_that_a_source_adds():
    quiet = {"slow": 0, "oscillation": 0, "bursts": 0, "drift": 0}
    simulation = synaptic_network(units=12, rate=15, inputs=1.5, inhibitory=0.3, **quiet)
    counts, truth = ntm.correlograms(simulation.recording).compute(), simulation.truth
    assert set(np.unique(truth.edge)) == {-1, 0, 1}
    for source, target in np.argwhere(truth.edge.values):
        own, since = (
            counts.values[source, target],
            counts.lag.values - float(truth.delay[source, target]),
        )
        extra = (own - own[:12].mean())[(since > -0.001) & (since < 0.007)].sum()
        weight = float(truth.weight[source, target])
        assert extra / len(simulation.trains[source]) == pytest.approx(weight, abs=0.025)
        assert np.sign(extra) == np.sign(weight)
