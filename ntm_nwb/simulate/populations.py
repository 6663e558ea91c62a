"""Populations without a stimulus: planted groups, and units that share nothing."""

from dataclasses import replace

import numpy as np
import xarray as xr

from ntm_nwb.simulate.simulation import Simulation, spike_trains, wander


def overlapping_groups(
    *,
    units: int = 367,
    windows: int = 10_000,
    groups: int = 12,
    size: int = 28,
    boost: float = 2.0,
    on: float = 0.05,
    dwell: int = 1,
    rate: float = 4.0,
    gain: float = 0.3,
    drift: float = 0.3,
    drift_seconds: float = 100.0,
    width: float = 0.1,
    seed: int = 0,
) -> Simulation:
    """Random groups of ``size`` units whose rates rise by ``boost`` times while the group is on.

    Groups are on for the share ``on`` of the time, ``dwell`` windows at a stretch. ``rate`` is the
    median in Hz. ``gain`` and ``drift`` are the SD of the log of a factor that all units share
    and of each unit's own.
    """
    rng = np.random.default_rng(seed)
    member = np.zeros((groups, units), np.int8)
    for row in member:
        row[rng.choice(units, size, replace=False)] = 1
    active = (rng.random((windows // dwell + 1, groups)) < on).repeat(dwell, axis=0)[:windows]
    log_factor = gain * wander((windows, 1), 2 / width, rng)
    log_factor = log_factor + drift * wander((windows, units), drift_seconds / width, rng)
    expected = width * rng.lognormal(np.log(rate), 0.8, units) * np.exp(log_factor)
    expected *= (1 + boost * (active.astype(np.float32) @ member)).clip(0)
    truth = xr.Dataset(
        {
            "member": (("group", "unit"), member * int(np.sign(boost))),
            "active": (("window", "group"), active),
        }
    )
    return Simulation(spike_trains(expected, width, rng), windows * width, truth)


def independent_units(
    *,
    units: int = 100,
    windows: int = 5_000,
    rate: float = 4.0,
    drift: float = 0.0,
    drift_seconds: float = 100.0,
    bursts: float = 0.0,
    seed: int = 0,
) -> Simulation:
    """Units that share nothing. The share ``bursts`` of their spikes each set off five more."""
    plain = overlapping_groups(
        units=units, windows=windows, groups=0, rate=rate, gain=0, drift=drift,
        drift_seconds=drift_seconds, seed=seed,
    )  # fmt: skip
    rng = np.random.default_rng([seed, 1])
    trains = []
    for train in plain.trains:
        first = train[rng.random(len(train)) < bursts]
        extra = first[:, None] + rng.exponential(0.01, (len(first), 5)).cumsum(1)
        trains.append(np.sort(np.r_[train, extra[extra < plain.duration]]))
    return replace(plain, trains=trains)
