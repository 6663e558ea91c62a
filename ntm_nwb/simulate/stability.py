"""Why a spike spreads with a random delay: the phase plane of a regular-spiking Izhikevich cell.

Potentials ``v`` and recoveries ``u`` are in mV, and times in seconds.
"""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ntm_nwb.simulate.izhikevich import PEAK, STEP, A, B
from ntm_nwb.simulate.simulation import Simulation

PATIENCE = 0.1  # seconds after which a cell that has not fired is back at rest
HORIZON = 0.02


def nullcline(v: np.ndarray, current: float = 0.0) -> np.ndarray:
    """The recovery at which the potential stands still. Below it, the potential rises."""
    return 0.04 * v**2 + 5 * v + 140 + current


def fixed_points(current: float = 0.0) -> xr.Dataset:
    """``v``, ``u`` and ``stable`` of each point, by rising ``v``. Above a current of 4, none."""
    roots = np.roots([0.04, 5 - B, 140 + current])
    v = np.sort(roots[np.isreal(roots)].real)
    stable = [np.linalg.eigvals([[0.08 * one + 5, -1], [A * B, -A]]).real.max() < 0 for one in v]
    return xr.Dataset(
        {"v": ("point", v), "u": ("point", B * v), "stable": ("point", np.array(stable, bool))}
    )


def time_to_spike(v: ArrayLike, u: ArrayLike, current: float = 0.0) -> np.ndarray:
    """From each state, without noise and in the simulator's steps; infinite if it never fires."""
    v, u = np.broadcast_arrays(np.asarray(v, float), np.asarray(u, float))
    waited = np.full(v.shape, np.inf)
    for step in range(round(1000 * PATIENCE / STEP)):
        v, u = (v + STEP * (nullcline(v, current) - u)).clip(max=PEAK), u + STEP * A * (B * v - u)
        waited[(v >= PEAK) & np.isinf(waited)] = step * STEP / 1000
    return waited


def unstable(v: ArrayLike, u: ArrayLike, current: float = 0.0) -> np.ndarray:
    """Whether each state lies in the region from which the cell fires without further input."""
    return np.isfinite(time_to_spike(v, u, current))


def edge_delays(network: Simulation, weakest: float, strongest: float) -> np.ndarray:
    """Delays to the target's next spike, over the edges whose weights (mV) lie in this range.

    Only delays up to 20 ms count, and only from source spikes that find the target at rest.
    """
    weight, delays = network.truth["weight"].values, [np.empty(0)]
    for source, target in np.argwhere((weight != 0) & (weight >= weakest) & (weight < strongest)):
        sent, own = network.trains[source], np.r_[-np.inf, network.trains[target], np.inf]
        following = own.searchsorted(sent, "right")
        delay = own[following] - sent
        delays.append(delay[(delay <= HORIZON) & (sent - own[following - 1] > PATIENCE)])
    return np.concatenate(delays)
