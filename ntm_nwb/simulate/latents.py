"""Experiments in which two latent variables, set by a label, drive a population nonlinearly."""

import numpy as np
import xarray as xr

from ntm_nwb.simulate.simulation import Simulation, spike_trains

COLOURS = np.array(["red", "yellow", "green", "blue", "violet"])
WIDTH = 0.5  # seconds in a trial


def five_colours(
    *, units: int = 100, trials: int = 10_000, bend: float = 1.0, rate: float = 4.0, seed: int = 0
) -> Simulation:
    """Each trial shows one of five colours, and each ``colour`` has its own cloud of latents.

    ``truth`` has ``latent(window, component)`` and ``counts(window, unit)``, with a window for each
    row of the table ``trials``. ``bend`` says how nonlinear the units' tuning is: at 1, two
    principal components explain about 70% of the latents. ``rate`` is the median in Hz.
    """
    rng = np.random.default_rng(seed)
    angle = 2 * np.pi * (np.arange(len(COLOURS)) + rng.uniform(-0.2, 0.2, 5)) / len(COLOURS)
    center = rng.uniform(1.5, 3, (5, 1)) * np.c_[np.cos(angle), np.sin(angle)]
    spread = rng.uniform(0.4, 1.1, (5, 2))
    colour = rng.permutation(trials) % len(COLOURS)
    latent = rng.normal(center[colour], spread[colour])
    return _experiment(latent, {"colour": COLOURS[colour]}, units, bend, rate, seed)


def continuous_latents(
    *, units: int = 100, trials: int = 10_000, bend: float = 1.0, rate: float = 4.0, seed: int = 0
) -> Simulation:
    """Like ``five_colours``, but the cloud moves along a wave with a continuous ``stimulus``."""
    rng = np.random.default_rng(seed)
    stimulus = rng.uniform(0, 10, trials)
    phase = 2 * np.pi * (stimulus / 10 - 0.5)
    wave = np.sin(phase)
    variance = np.c_[0.6 - 0.3 * np.abs(wave), 0.05 + 0.3 * np.abs(wave)]
    latent = rng.normal(np.c_[phase, 2 * wave], np.sqrt(variance), (trials, 2))
    return _experiment(latent, {"stimulus": stimulus}, units, bend, rate, seed)


def _experiment(
    latent: np.ndarray,
    label: dict[str, np.ndarray],
    units: int,
    bend: float,
    rate: float,
    seed: int,
) -> Simulation:
    """Each unit's log rate is a sum of three random plane waves over the latents."""
    rng = np.random.default_rng([seed, 1])  # the same units for any number of trials
    standard = (latent - latent.mean(0)) / latent.std(0)
    waves = (
        np.sin(standard @ rng.normal(0, 0.95 * bend, (2, units)) + rng.uniform(0, 2 * np.pi, units))
        for _ in range(3)
    )
    expected = WIDTH * rng.lognormal(np.log(rate), 0.4, units) * np.exp(0.7 * sum(waves))
    trains = spike_trains(expected, WIDTH, rng)
    edges = np.arange(len(latent) + 1) * WIDTH
    counts = np.stack([np.diff(np.searchsorted(train, edges)) for train in trains], 1)
    truth = xr.Dataset(
        {"latent": (("window", "component"), latent), "counts": (("window", "unit"), counts)}
    )
    trials = {"start_time": edges[:-1], "stop_time": edges[1:], **label}
    return Simulation(trains, float(edges[-1]), truth, tables={"trials": trials})
