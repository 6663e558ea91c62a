"""The small session that plugins are checked on. It has some of everything that one may need."""

from functools import cache

import numpy as np
import xarray as xr

from ntm_nwb.recording.recording import Recording
from ntm_nwb.simulate.simulation import Simulation, spike_trains
from ntm_nwb.sources.arrays import from_spikes
from ntm_nwb.testing.signals import with_signal

CUT = {"windows": "trials", "bin": 0.1}
LABELS = ("colour", "speed")
GROUPS, SIZE = 3, 5  # they are the first units
SYNAPSES = ([15, 18], [17, 16])  # places of the sources, and of their targets
LATE, SILENT, UNITS = 19, 20, 21
TRIALS, STEPS, PAUSE = 48, 10, 4  # the last two in windows


def session(*axes: str) -> Recording:
    """A new Recording each time, so that no check sees what another did to it.

    Three groups of neighbours follow a trial's ``colour``, and its ``speed`` sets how strongly.
    Two pairs have a synapse, one unit is observed late, and one never fires. Channels and ROIs
    are there if ``axes`` names them.
    """
    simulation = _simulation()
    observed = [[[20.0 * (unit == LATE), simulation.duration]] for unit in range(UNITS)]
    recording = from_spikes(
        [train.copy() for train in simulation.trains],
        units={name: column.copy() for name, column in simulation.units.items()},
        tables={"trials": {name: one.copy() for name, one in simulation.tables["trials"].items()}},
        observed=observed,
        name="the check session",
    )
    for axis in axes:
        recording = with_signal(simulation, recording, axis)
    return recording


@cache
def _simulation() -> Simulation:
    rng, width = np.random.default_rng(0), 0.1
    colour, speed = rng.permutation(TRIALS) % GROUPS, rng.uniform(1, 2, TRIALS)
    trial = np.arange(TRIALS).repeat(STEPS + PAUSE)
    on = rng.random((len(trial), GROUPS)) < np.where(np.eye(GROUPS)[colour[trial]], 0.4, 0.08)
    member = np.arange(UNITS) // SIZE == np.arange(GROUPS)[:, None]
    expected = width * rng.uniform(6, 12, UNITS) * (1 + 3 * speed[trial, None] * (on @ member))
    expected[:, SILENT] = 0
    trains = spike_trains(expected, width, rng)
    for source, target in zip(*SYNAPSES, strict=True):
        passed = trains[source][rng.random(len(trains[source])) < 0.4]
        trains[target] = np.sort(np.r_[trains[target], passed + rng.gamma(20, 1e-4, len(passed))])
    depth = 20.0 * np.arange(UNITS)
    units = {
        "id": 100 + rng.permutation(UNITS),  # so that a place is never taken for an id
        "x": 16.0 * (np.arange(UNITS) % 2),
        "y": depth,
        "z": np.zeros(UNITS),
        "depth": depth,
        "region": np.where(depth < 200, "CA1", "V1"),
    }
    start = width * (STEPS + PAUSE) * np.arange(TRIALS)
    trials = {
        "start_time": start,
        "stop_time": start + width * STEPS,
        "colour": np.array(["red", "green", "blue"])[colour],
        "speed": speed,
        "driver": units["id"][np.arange(TRIALS) % LATE],
    }
    return Simulation(trains, width * len(trial), xr.Dataset(), units, {"trials": trials})
