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
    steps = result["step" if "trial_step" not in result.coords else "trial_step"].values
    latent = truth["latent"].coarsen(step=truth.sizes["step"] // (steps.max() + 1)).mean()
    condition = np.searchsorted(truth["condition"], result["true_frequency"].values.astype(float))
    return _explained(latent.values[condition, steps], result)


def _findings(variable: str, truth: xr.Dataset, result: xr.Dataset) -> float:
    return np.count_nonzero(result[variable])


def _unrelated_colours(seed: int) -> simulate.Simulation:
    """Drifting units that know nothing of the trials."""
    tables = simulate.five_colours(units=1, trials=TRIALS, seed=seed).tables
    noise = simulate.independent_units(units=40, windows=5 * TRIALS, drift=0.3, seed=seed + 1)
    return replace(noise, tables=tables, units=_on_a_probe(40))


def _colours(seed: int) -> simulate.Simulation:
    colours = simulate.five_colours(units=40, trials=TRIALS, seed=seed)
    return replace(colours, units=_on_a_probe(40))


def _on_a_probe(units: int) -> dict[str, np.ndarray]:
    return {"depth": 20.0 * np.arange(units)}


def _topic_course(legend: str, units: int, groups: int, size: int, weak: float) -> Course:
    sizes = {"units": units, "windows": 2500}
    planted = partial(simulate.overlapping_groups, groups=groups, size=size, **sizes)
    return Course(
        partial(topics, runs=RUNS),
        {
            "strong groups": Scenario(partial(planted, boost=3.0), _members),
            "weak groups": Scenario(partial(planted, boost=weak), _members),
        },
        Scenario(
            partial(simulate.independent_units, drift=0.4, bursts=0.1, **sizes),
            partial(_findings, "reliable"),
        ),
        f"Accuracy is the average precision of each planted group's {size} members among {units} "
        f"units, from {RUNS} runs. A false finding is a reliable topic. {legend}",
    )


RUNS = 8
TRIALS = 800
COLOURS = {"windows": "trials", "label": "colour", "components": 2}
COURSES = {
    "words": _topic_course(
        "The groups raise their rates, which words about timing need not see. LFP and calcium "
        "follow the units' spikes.",
        32, 3, 7, 1.5,
    ),
    "topics": _topic_course(
        "--refine 0 leaves out the core's refinement of each topic as a group that is on or off.",
        80, 5, 12, 1.3,
    ),
    "connectivity": Course(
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
        "Accuracy is the Matthews correlation of found with true edges among 20 units. A false "
        "finding is an edge among units that only share input.",
    ),
    "reducer": Course(
        partial(reduce, holdout=0.25),
        {
            "bent latents": Scenario(_colours, _latents, COLOURS),
            "dynamics": Scenario(
                partial(simulate.memory_task, units=80, trials=48, depth=0.5),
                _courses,
                {"windows": "trials", "bin": 0.1, "label": "frequency", "components": 5},
            ),
            "image sources": Scenario(
                partial(simulate.planted_sources, (10, 10, 6), 160, 4),
                _weights,
                {"components": 4},
            ),
        },
        Scenario(_unrelated_colours, partial(_findings, "decodable"), COLOURS),
        "Accuracy is the share of the true latents' variance that a linear map of the found ones "
        "explains in held-out windows. A false finding is a decodable label that no unit follows.",
    ),
}  # fmt: skip
