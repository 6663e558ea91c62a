"""Units that share input and fire in bursts, without synapses and with planted ones."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ntm_nwb.simulate.simulation import Simulation, wander

STEP = 0.001  # seconds between samples of the shared input
REFRACTORY = 0.002
REGIONS = ("thalamus", "hippocampus", "cortex")  # from the tip of the probe upwards
PROBE = 3840.0  # micrometres
RISE = 0.0005  # seconds; an excited spike follows its delay by two such waits
INHIBITION = (0.9, 0.004)  # the share of spikes that it stops at first, and seconds to fade


def unconnected_units(
    *,
    units: int = 30,
    duration: float = 600.0,
    rate: float = 5.0,
    slow: float = 0.5,
    slow_seconds: float = 0.2,
    oscillation: float = 0.6,
    frequency: float = 8.0,
    synchrony: float = 0.0,
    jitter: float = 0.002,
    latency: float = 0.005,
    bursts: float = 0.15,
    drift: float = 0.3,
    seed: int = 0,
) -> Simulation:
    """Units on a probe that are correlated in many ways, though none drives another.

    ``rate`` is about the mean in Hz. ``slow`` is the SD of the log of a shared gain that changes
    over ``slow_seconds``, and ``oscillation`` the amplitude of a rhythm in it. The share
    ``synchrony`` of spikes falls into shared events, give or take ``jitter`` seconds. Each unit
    follows all this with its own latency, whose SD is ``latency``. The share ``bursts`` of spikes
    sets off one to four more, and ``drift`` is the SD of the log of each unit's own slow factor.
    """
    rng = np.random.default_rng(seed)
    steps = int(duration / STEP) + 1
    phase = 2 * np.pi * frequency * STEP * (1 + 0.1 * wander((steps,), 0.3 / STEP, rng)).cumsum()
    gain = np.exp(slow * wander((steps,), slow_seconds / STEP, rng) + oscillation * np.cos(phase))
    # Spikes that are even in this clock follow the gain in real time.
    clock, time = np.r_[0, gain.cumsum() / gain.sum()], STEP * np.arange(steps + 1)
    events = rng.uniform(0, duration, int(5 * duration) + 1)
    knots = np.linspace(0, duration, int(duration / 10) + 2)
    trains = []
    for mean in rate * rng.lognormal(-0.18, 0.6, units):
        own = np.exp(drift * wander(knots.shape, 10, rng))
        count = rng.poisson(mean * duration * own.max() / own.mean() / (1 + 2.5 * bursts))
        locked = rng.binomial(count, synchrony)
        driven = rng.binomial(count - locked, rng.uniform(0.6, 1))
        train = rng.normal(0, latency) + np.concatenate(
            [
                rng.uniform(0, duration, count - locked - driven),
                rng.normal(rng.choice(events, locked), jitter),
                np.interp(np.sort(rng.random(driven)), clock, time),
            ]
        )
        train = train[rng.random(count) * own.max() < np.interp(train, knots, own)]
        trains.append(_tidy(np.r_[train, _bursts(train, bursts, rng)], duration))
    depth = np.sort(rng.uniform(0, PROBE, units)).round()
    region = np.array(REGIONS)[np.digitize(depth, PROBE * np.array([0.3, 0.6]))]
    nothing = np.zeros((units, units), np.float32)
    truth = _truth(nothing, nothing + np.nan)
    return Simulation(trains, duration, truth, {"region": region, "depth": depth})


def synaptic_network(
    *,
    units: int = 30,
    duration: float = 600.0,
    inputs: float = 2.0,
    inhibitory: float = 0.2,
    strength: float = 0.04,
    seed: int = 0,
    **shared: Any,
) -> Simulation:
    """``unconnected_units``, which takes the other options, with synapses among neighbours.

    A unit has ``inputs`` of them on average. The share ``inhibitory`` of units inhibits; the
    others add a median of ``strength`` spikes for each of their own. The true ``weight`` is the
    spikes added or stopped per source spike, and ``delay`` is when that begins.
    """
    plain = unconnected_units(units=units, duration=duration, seed=seed, **shared)
    rng = np.random.default_rng([seed, 1])
    near = np.exp(-np.abs(np.subtract.outer(*[plain.units["depth"]] * 2)) / (PROBE / 6))
    np.fill_diagonal(near, 0)
    edges = np.argwhere(rng.random(near.shape) * near.sum() < near * inputs * units)
    inhibits = (rng.permutation(units) < inhibitory * units)[edges[:, 0]]
    weight = np.zeros((units, units), np.float32)
    delay = weight + np.nan
    delay[tuple(edges.T)] = rng.uniform(0.0008, 0.004, len(edges))
    trains, fresh = list(plain.trains), plain.trains
    chances = (strength * rng.lognormal(0, 0.4, (~inhibits).sum())).clip(max=1)
    for _ in range(3):  # an excited spike excites in turn; later generations are too few to matter
        added = [[np.empty(0)] for _ in trains]
        for (source, target), chance in zip(edges[~inhibits], chances, strict=True):
            passed = fresh[source][rng.random(len(fresh[source])) < chance]
            added[target].append(passed + delay[source, target] + rng.gamma(2, RISE, len(passed)))
            weight[source, target] = chance
        fresh = [np.concatenate(parts) for parts in added]
        for unit, extra in enumerate(fresh):
            trains[unit] = _tidy(np.r_[trains[unit], extra], duration)
    for source, target in edges[inhibits]:
        arrivals = np.r_[-np.inf, trains[source] + delay[source, target]]
        since = trains[target] - arrivals[np.searchsorted(arrivals, trains[target]) - 1]
        stopped = rng.random(len(since)) < INHIBITION[0] * np.exp(-((since / INHIBITION[1]) ** 2))
        trains[target] = trains[target][~stopped]
        weight[source, target] = -stopped.sum() / len(arrivals)
    return replace(plain, trains=trains, truth=_truth(weight, np.where(weight, delay, np.nan)))


def _bursts(train: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """The spikes that follow the first of each burst, at an interval that is the unit's own."""
    first = train[rng.random(len(train)) < share]
    intervals = rng.uniform(0.003, 0.008) * rng.lognormal(0, 0.2, (len(first), 4))
    kept = np.arange(4) < rng.integers(1, 5, (len(first), 1))
    return (first[:, None] + intervals.cumsum(1))[kept]


def _tidy(times: np.ndarray, duration: float) -> np.ndarray:
    times = np.sort(times[(times >= 0) & (times < duration)])
    return times[np.diff(times, prepend=-np.inf) > REFRACTORY]


def _truth(weight: np.ndarray, delay: np.ndarray) -> xr.Dataset:
    pair, ids = ("source", "target"), np.arange(len(weight))
    edge = np.sign(weight).astype(np.int8)
    variables = {"edge": (pair, edge), "weight": (pair, weight), "delay": (pair, delay)}
    return xr.Dataset(variables, dict.fromkeys(pair, ids))
