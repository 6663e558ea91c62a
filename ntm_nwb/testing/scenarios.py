"""The simulations that each kind of plugin is scored on, and how accuracy is measured."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ntm_nwb import simulate
from ntm_nwb.stats.recovery import edge_recovery
from ntm_nwb.workflows.connectivity import connectivity
from ntm_nwb.workflows.reduce import reduce
from ntm_nwb.workflows.topics import topics

RUNS = 8
FEW_UNITS, MORE_UNITS = {"units": 32, "windows": 2500}, {"units": 80, "windows": 2500}
# Among few units a shared gain is hard to tell from the groups, whatever the words.
FEW_GROUPS: dict[str, Any] = {"groups": 3, "size": 6, "gain": 0}
MORE_GROUPS = {"groups": 5, "size": 12}
ABOUT_GROUPS = (
    f"Accuracy is the average precision of the planted groups' members, from {RUNS} runs; chance "
    "is about 0.3.\nA false finding is a reliable topic among independent units."
)
TRIALS = 800
COLOURS = {"windows": "trials", "label": "colour", "components": 2}


class Scenario(NamedTuple):
    simulate: Callable[..., Any]  # takes a seed
    measure: Callable[[xr.Dataset, xr.Dataset], float]  # of the truth and the result
    options: dict[str, Any] = {}  # noqa: RUF012


class Course(NamedTuple):
    """All that plugins of one kind go through."""

    analyse: Callable[..., xr.Dataset]
    planted: dict[str, Scenario]
    noise: Scenario  # its measure counts findings
    legend: str


def _members(truth: xr.Dataset, result: xr.Dataset) -> float:
    # Words that are not about units leave the units' own membership at zero.
    names = ("roi_membership", "channel_membership", "membership")
    membership = result[next(name for name in names if name in result)].fillna(0)
    membership = membership.max(set(membership.dims) & {"band"})
    return float(simulate.match_groups(truth["member"], membership)["precision"].mean())


def _edges(truth: xr.Dataset, result: xr.Dataset) -> float:
    figures = edge_recovery(truth["edge"].values, result["edge"].values, result["score"].values)
    return float(figures["mcc"])


def _explained(true: np.ndarray, result: xr.Dataset) -> float:
    """The share of the truth's variance that a linear map of the latents explains, held out."""
    true, held = true.reshape(-1, true.shape[-1]), result["held_out"].values
    latent = np.c_[result["latent"].values, np.ones(len(true))]
    error = true[held] - latent[held] @ np.linalg.lstsq(latent[~held], true[~held])[0]
    return float(1 - np.square(error).mean(0).sum() / true[held].var(0).sum())


def _latents(truth: xr.Dataset, result: xr.Dataset) -> float:
    return _explained(truth["latent"].values, result)


def _weights(truth: xr.Dataset, result: xr.Dataset) -> float:
    return _explained(truth["weight"].values, result)


def _courses(truth: xr.Dataset, result: xr.Dataset) -> float:
    steps = result["trial_step" if "trial_step" in result.coords else "step"].values
    latent = truth["latent"].coarsen(step=truth.sizes["step"] // (steps.max() + 1)).mean()
    condition = np.searchsorted(truth["condition"], result["true_frequency"].values.astype(float))
    return _explained(latent.values[condition, steps], result)


def _findings(variable: str, truth: xr.Dataset, result: xr.Dataset) -> float:
    return float(np.count_nonzero(result[variable]))


def _synchronous_groups(seed: int) -> simulate.Simulation:
    """Half of a group's members fire within a millisecond of each other, every two seconds."""
    plain = simulate.overlapping_groups(boost=1e-9, seed=seed, **FEW_UNITS, **FEW_GROUPS)
    rng, trains = np.random.default_rng([seed, 1]), list(plain.trains)
    for members in plain.truth["member"].values:
        events = rng.uniform(0, plain.duration, int(plain.duration / 2))
        for unit in np.flatnonzero(members):
            own = rng.normal(events, 0.0003)[rng.random(len(events)) < 0.5]
            trains[unit] = np.sort(np.r_[trains[unit], own])
    return replace(plain, trains=trains)


def _unrelated_colours(seed: int) -> simulate.Simulation:
    """Drifting units that know nothing of the trials."""
    tables = simulate.five_colours(units=1, trials=TRIALS, seed=seed).tables
    noise = simulate.independent_units(units=40, windows=5 * TRIALS, drift=0.3, seed=seed + 1)
    return replace(noise, tables=tables)


def _on_a_probe(simulator: Callable[..., Any], **options: Any) -> simulate.Simulation:
    """With depths, for methods that need positions."""
    simulation = simulator(**options)
    return replace(simulation, units={"depth": 20.0 * np.arange(len(simulation.trains))})


def _groups(boost: float, **sizes: int) -> Scenario:
    return Scenario(partial(simulate.overlapping_groups, boost=boost, **sizes), _members)


def _no_groups(**sizes: int) -> Scenario:
    noise = partial(simulate.independent_units, drift=0.4, bursts=0.1, **sizes)
    return Scenario(noise, partial(_findings, "reliable"))


WORDS = Course(
    partial(topics, runs=RUNS),
    {
        "strong groups": _groups(3.0, **FEW_UNITS, **FEW_GROUPS),
        "weak groups": _groups(1.6, **FEW_UNITS, **FEW_GROUPS),
        "synchronous groups": Scenario(_synchronous_groups, _members),
    },
    _no_groups(**FEW_UNITS),
    f"{ABOUT_GROUPS}\nLFP and calcium follow the spikes, with a channel and an ROI for each unit.",
)
TOPICS = Course(
    partial(topics, runs=RUNS),
    {
        "strong groups": _groups(3.0, **MORE_UNITS, **MORE_GROUPS),
        "weak groups": _groups(1.3, **MORE_UNITS, **MORE_GROUPS),
    },
    _no_groups(**MORE_UNITS),
    f"{ABOUT_GROUPS}\n--refine 0 leaves out the core's refinement of topics as on/off groups.",
)
CONNECTIVITY = Course(
    connectivity,
    {
        "synapses": Scenario(partial(simulate.synaptic_network, units=20), _edges),
        "spiking network": Scenario(
            partial(simulate.izhikevich_network, protocol="free", duration=200), _edges
        ),
    },
    Scenario(
        partial(simulate.unconnected_units, units=20, duration=300), partial(_findings, "edge")
    ),
    "Accuracy is the Matthews correlation of found with true edges; chance is 0.\n"
    "A false finding is an edge among units that only share input.",
)
REDUCERS = Course(
    partial(reduce, holdout=0.25),
    {
        "bent latents": Scenario(
            partial(_on_a_probe, simulate.five_colours, units=40, trials=TRIALS), _latents, COLOURS
        ),
        "dynamics": Scenario(
            partial(_on_a_probe, simulate.memory_task, units=80, trials=48, depth=0.5),
            _courses,
            {"windows": "trials", "bin": 0.1, "label": "frequency", "components": 5},
        ),
        "image sources": Scenario(
            partial(simulate.planted_sources, (10, 10, 6), 160, 4), _weights, {"components": 4}
        ),
    },
    Scenario(partial(_on_a_probe, _unrelated_colours), partial(_findings, "decodable"), COLOURS),
    "Accuracy is the held-out R² of the true latents on the found ones; chance is 0.\n"
    "A false finding is a decodable label that no unit follows.",
)
COURSES = {"words": WORDS, "topics": TOPICS, "connectivity": CONNECTIVITY, "reducer": REDUCERS}
