"""Recordings from a table of expected counts, for tests that plant something particular."""

import numpy as np

import ntm_nwb as ntm
from ntm_nwb.simulate.simulation import spike_trains, wander

WIDTH = 0.1


def population(rng, units, states, members, boost=3.0, gain=0.0, drift=0.2):
    """Expected counts (window, unit), given ``states`` (window, group) and lists of members."""
    windows = len(states)
    log_rate = np.log(5 * WIDTH) + 0.6 * rng.standard_normal(units)
    log_rate = log_rate + gain * wander((windows, 1), 10, rng)
    log_rate += drift * wander((windows, units), 600, rng)
    for state, group in zip(states.T, members, strict=True):
        log_rate[:, list(group)] += np.log1p(boost * state)[:, None]
    return np.exp(log_rate)


def recording(rng, expected, units=None, **labels):
    """Its table ``steps`` has a row for each window."""
    edges = WIDTH * np.arange(len(expected) + 1)
    steps = {"start_time": edges[:-1], "stop_time": edges[1:], **labels}
    observed = [[[0, edges[-1]]]] * expected.shape[1]
    trains = spike_trains(expected, WIDTH, rng)
    return ntm.from_spikes(trains, units=units, tables={"steps": steps}, observed=observed)


def matched(result, members):
    """The topic of each group, and its average precision."""
    planted = [np.isin(np.arange(result.sizes["unit"]), list(group)) * 1 for group in members]
    found = ntm.simulate.match_groups(planted, result["membership"])
    return found["topic"].values, found["precision"].values
