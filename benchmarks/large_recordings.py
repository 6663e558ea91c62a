"""Large recordings with planted groups, simulated unit by unit and written once."""

from pathlib import Path

import numpy as np
import xarray as xr

from ntm_nwb.simulate.simulation import Simulation, spike_trains, wander

WIDTH, RATE, BOOST, ON = 0.1, 5.0, 2.0, 0.05
GROUPS, SIZES = 30, (20, 200)


def planted(units: int, seconds: int) -> np.ndarray:
    """(group, unit). In a small population no group takes more than a twentieth of the units."""
    rng = np.random.default_rng([units, seconds])
    member = np.zeros((GROUPS, units), np.int8)
    sizes = np.geomspace(SIZES[0], np.clip(units // 20, *SIZES), GROUPS).astype(int)
    for row, size in zip(member, sizes, strict=True):
        row[rng.choice(units, size, replace=False)] = 1
    return member


def recording(folder: Path, units: int, seconds: int) -> Path:
    """An NWB file of units at 5 Hz on average, under a shared gain and private drift."""
    path = folder / f"{units}x{seconds}.nwb"
    if path.exists():
        return path
    rng, member = np.random.default_rng([units, seconds, 1]), planted(units, seconds)
    windows = round(seconds / WIDTH)
    active = (rng.random((GROUPS, windows)) < ON).astype(np.float32)
    gain = np.exp(0.3 * wander((windows,), 2 / WIDTH, rng))
    rates = rng.lognormal(0, 0.8, units)
    trains = []
    for rate, groups in zip(RATE * rates / rates.mean(), member.T, strict=True):
        drift = np.exp(0.3 * wander((seconds,), 100, rng)).repeat(windows // seconds)
        relative = gain * drift * (1 + BOOST * active[groups > 0].sum(0))
        trains += spike_trains((relative * (WIDTH * rate / relative.mean()))[:, None], WIDTH, rng)
    starts = np.arange(0, seconds, 3.0)
    trials = {"start_time": starts, "stop_time": starts + 2, "kind": np.arange(len(starts)) % 8}
    Simulation(trains, seconds, xr.Dataset(), tables={"trials": trials}).save(path)
    return path
