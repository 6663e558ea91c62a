"""Stand-ins for strangers' connectivity plugins, and spike trains with known edges."""

import dask
import numpy as np
import xarray as xr
from scipy.stats import poisson

import ntm_nwb as ntm
from ntm_nwb.simulate.simulation import spike_trains, wander

PAIR = ("source", "target")


def lagged(blocks, targets, low, high):
    trains = [block[unit] for block in blocks for unit in range(len(block))]
    counts = [
        [(to.searchsorted(of + high) - to.searchsorted(of + low)).sum() for to in trains[targets]]
        for of in trains
    ]
    return xr.DataArray(counts, dims=PAIR)


class Lagged(ntm.Connectivity):
    """Counts the target's spikes just after the source's, and knows no statistics."""

    low: float = 0.001
    high: float = 0.004

    def weight(self, state, recording, windows, targets):
        blocks = [trains for _, trains in recording.shifted(windows, None).trains]
        return dask.delayed(lagged)(blocks, targets, self.low, self.high)


def against_earlier(after, before):
    expected = (before + 1) / 10
    p = 2 * np.minimum(poisson.sf(after - 1, expected), poisson.cdf(after, expected))
    return xr.Dataset({"weight": after - expected, "p": (PAIR, p.clip(max=1))}).assign(
        delay=xr.full_like(expected, 0.002)
    )


class WithP(Lagged):
    """The same against a span ten times as long, with a p value and so without surrogates."""

    def weight(self, state, recording, windows, targets):
        before = Lagged(low=-0.04, high=-0.01).weight(state, recording, windows, targets)
        after = super().weight(state, recording, windows, targets)
        return dask.delayed(against_earlier)(after, before)


def given(block=None, evidence=None):
    """A plugin that returns ``block(units, targets)``."""

    class Given(ntm.Connectivity):
        def weight(self, state, recording, windows, targets):
            return block(len(recording.rows), targets)

        def evidence(self, *arguments):
            return evidence

    return Given()


def with_edges(edge):
    """A plugin that is sure of just these edges."""
    values = {"weight": edge / 10, "p": np.where(edge, 1e-30, 0.9), "delay": abs(edge) / 500}
    whole = xr.Dataset({name: (PAIR, one) for name, one in values.items()})
    return given(lambda _, targets: whole.isel(target=targets))


def steady(units, seconds=60, rate=5, seed=0):
    rng = np.random.default_rng(seed)
    return [np.sort(rng.uniform(0, seconds, seconds * rate)) for _ in range(units)]


def comodulated(units, seconds, seed):
    """Unconnected, with a shared slow input, a shared rhythm of 6 Hz, and bursts."""
    rng, step = np.random.default_rng(seed), 0.005
    time = np.arange(0, seconds, step)[:, None]
    shared = 0.6 * wander(time.shape, 0.3 / step, rng) + 0.5 * np.sin(2 * np.pi * 6 * time)
    trains = spike_trains(step * rng.uniform(1, 8, units) * np.exp(shared), step, rng)
    for unit in range(0, units, 2):
        starts = trains[unit][rng.random(len(trains[unit])) < 0.3, None]
        more = starts + rng.uniform(0.002, 0.005, (len(starts), 3)).cumsum(1)
        trains[unit] = np.sort(np.r_[trains[unit], more.ravel()])
    return trains


def connect(trains, edges, share=0.2):
    """Each (source, target) makes the target fire 2 ms after a share of the source's spikes."""
    rng, wired = np.random.default_rng(1), list(trains)
    for source, target in edges:
        passed = trains[source][rng.random(len(trains[source])) < share]
        wired[target] = np.sort(
            np.r_[wired[target], passed + rng.normal(0.0022, 2e-4, len(passed))]
        )
    return wired
