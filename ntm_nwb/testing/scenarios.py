"""What plugins are scored on, and the simulations for connectivity methods and reducers."""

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


def findings(variable: str, truth: xr.Dataset, result: xr.Dataset) -> float:
    return float(np.count_nonzero(result[variable]))


def _unrelated_colours(seed: int) -> simulate.Simulation:
    """Drifting units that know nothing of the trials."""
    tables = simulate.five_colours(units=1, trials=TRIALS, seed=seed).tables
    noise = simulate.independent_units(units=40, windows=5 * TRIALS, drift=0.3, seed=seed + 1)
    return replace(noise, tables=tables)


def _on_a_probe(simulator: Callable[..., Any], **options: Any) -> simulate.Simulation:
    """With depths, for methods that need positions."""
    simulation = simulator(**options)
    return replace(simulation, units={"depth": 20.0 * np.arange(len(simulation.trains))})


CONNECTIVITY = Course(
    connectivity,
    {
        "synapses": Scenario(partial(simulate.synaptic_network, units=20), _edges),
        "spiking network": Scenario(
            partial(simulate.izhikevich_network, protocol="free", duration=200), _edges
        ),
    },
    Scenario(
        partial(simulate.unconnected_units, units=20, duration=300), partial(findings, "edge")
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
    Scenario(partial(_on_a_probe, _unrelated_colours), partial(findings, "decodable"), COLOURS),
    "Accuracy is the held-out R² of the true latents on the found ones; chance is 0.\n"
    "A false finding is a decodable label that no unit follows.",
)
