"""Prefrontal cortex while a frequency is held in memory, as a five-dimensional network."""

import numpy as np
import xarray as xr
from scipy.linalg import block_diag, expm

from ntm_nwb.simulate.simulation import Simulation

WIDTH = 0.01  # seconds over which a rate is constant
DELAY, PAUSE = 3.0, 0.5
FREQUENCIES = np.array([10, 14, 18, 24, 30, 34])
# Per second: a memory that hardly fades, a ramp, a brief response, and a slow rotation.
DYNAMICS = block_diag(-0.1, -0.4, -3.0, [[-0.5, -3.0], [3.0, -0.5]])
STRENGTH = np.array([1.0, 0.9, 0.7, 0.6, 0.6])


def memory_task(
    *,
    units: int = 200,
    trials: int = 180,
    rate: float = 10.0,
    depth: float = 0.3,
    gain_noise: float = 0.1,
    seed: int = 0,
) -> Simulation:
    """A vibration at one of six frequencies is remembered for 3 s.

    The table ``trials`` spans each delay and has ``frequency``, in Hz. The median unit fires at
    ``rate`` Hz. The task moves a unit's rate by about ``depth`` times its mean, and each trial
    scales all rates by a gain with the SD ``gain_noise``. The truth has ``latent(condition, step,
    component)``, ``rate(condition, step, unit)`` in Hz, and each ``mode``'s ``time_constant`` (s)
    and ``frequency`` (Hz).
    """
    rng = np.random.default_rng(seed)
    latent = _trajectories()
    loading = rng.uniform(-1, 1, (len(STRENGTH), units)) * STRENGTH[:, None]
    loading *= depth * np.sqrt(3) / np.linalg.norm(STRENGTH)
    baseline = rng.lognormal(np.log(rate), 0.5, units)
    rates = baseline * (1 + latent @ loading).clip(0)

    condition = rng.permutation(np.arange(trials) % len(FREQUENCIES))
    gain = rng.lognormal(-(gain_noise**2) / 2, gain_noise, trials)
    start = np.arange(trials) * (DELAY + PAUSE)
    table = {"start_time": start, "stop_time": start + DELAY, "frequency": FREQUENCIES[condition]}

    modes = np.sort_complex(np.linalg.eigvals(DYNAMICS))[::-1]
    truth = xr.Dataset(
        {
            "latent": (("condition", "step", "component"), latent),
            "rate": (("condition", "step", "unit"), rates),
            "time_constant": ("mode", -1 / modes.real),
            "frequency": ("mode", np.abs(modes.imag) / (2 * np.pi)),
        },
        {
            "condition": FREQUENCIES,
            "step_time": ("step", (np.arange(rates.shape[1]) + 0.5) * WIDTH),
        },
    )
    pause = np.ones((len(FREQUENCIES), round(PAUSE / WIDTH)))
    trains = [
        _spikes(np.hstack([rates[..., unit], pause * baseline[unit]]), condition, gain, rng)
        for unit in range(units)
    ]
    columns = {"region": np.full(units, "PFC")}
    return Simulation(trains, trials * (DELAY + PAUSE), truth, columns, {"trials": table})


def _spikes(
    rates: np.ndarray, condition: np.ndarray, gain: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Poisson spikes at ``rates`` (condition, step), thinned from a train at the highest rate."""
    steps = rates.shape[1]
    trial = np.repeat(np.arange(len(gain)), rng.poisson(rates.max() * WIDTH * steps * gain))
    step = rng.random(len(trial)) * steps
    kept = rng.random(len(trial)) * rates.max() < rates[condition[trial], step.astype(int)]
    return np.sort((trial * steps + step)[kept]) * WIDTH


def _trajectories() -> np.ndarray:
    """(condition, step, component), each component with a mean of 0 and an SD of 1."""
    stimulus = (FREQUENCIES - FREQUENCIES.mean()) / FREQUENCIES.std()
    initial = np.array([0, 1, 0.5, 1, 0]) + np.outer(stimulus, [1, 0, 1, 0, 0.5])
    times = (np.arange(round(DELAY / WIDTH)) + 0.5) * WIDTH
    latent = np.einsum("sij,cj->csi", expm(times[:, None, None] * DYNAMICS), initial)
    return (latent - latent.mean((0, 1))) / latent.std((0, 1))
