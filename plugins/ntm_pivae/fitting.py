"""One fit from start to end, and the choice of dimension."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from ntm_pivae.decoding import fit_readout
from ntm_pivae.encoding import encode
from ntm_pivae.inputs import thinned
from ntm_pivae.isomap import dimension_scores
from ntm_pivae.problem import Problem, first_weights
from ntm_pivae.training import Course
from ntm_pivae.warp import fit_warp

if TYPE_CHECKING:
    from ntm_pivae.model import PiVAE

PASSES, FEWEST_STEPS, MOST_STEPS = 100, 300, 3000
DROPOUT = (0.1, 0.5, 0.5)  # of the window's own inputs, and of its two contexts
ENOUGH = 0.95  # of the best score, for a smaller dimension to be preferred
MOST_WARPED = 8  # components


def choose_dimension(
    activity: xr.DataArray,
    labels: xr.Dataset,
    poisson: bool,
    temporal: str,
    rng: np.random.Generator,
) -> xr.Dataset | None:
    """The fewest unfolded coordinates that predict other units about as well as any number."""
    problem = Problem.of(activity, labels, poisson, temporal)
    points = problem.points(problem.inputs(activity, thinned(problem.rows, 3000)))
    if points.shape[1] < 4:
        return None
    scores = dimension_scores(rng.permutation(points), rng)
    enough = (scores >= ENOUGH * scores.max()).argmax() + 1 if scores.max() > 0 else 1
    return xr.Dataset(
        {"components": enough, "dimension_score": ("dimension", scores)},
        {"dimension": np.arange(1, len(scores) + 1)},
    )


def fit_model(
    model: "PiVAE",
    activity: xr.DataArray,
    labels: xr.Dataset,
    poisson: bool,
    rng: np.random.Generator,
) -> xr.Dataset:
    components = model.components or 2
    temporal = "off" if model.paper and model.temporal == "auto" else model.temporal
    problem = Problem.of(activity, labels, poisson, temporal)
    data, inputs = problem.data(components), problem.inputs
    if model.paper:
        data = data._replace(start=np.zeros_like(data.start))
    steps = np.clip(PASSES * len(problem.rows) // model.batch, FEWEST_STEPS, MOST_STEPS)
    course = Course(model.steps or steps, model.batch, model.learning_rate, poisson, model.paper)
    dropout = np.repeat(DROPOUT[: len(inputs.gain)], inputs.gain.shape[1]) * (not model.paper)
    weights = first_weights(data, model.decoder == "flow", rng)
    held = problem.fold[problem.rows] == 0
    weights, early = course.train(weights, data, held, dropout, rng)

    arrays = {name: values for name, values in weights.items() if name.startswith("encoder")}
    rows = thinned(problem.rows, 8000 // max(components, 2))
    seen = inputs(activity, rows)
    z, design = encode(weights, seen)[0], problem.design(rows)
    values = _label_values(problem)
    identified = values > 2 * components
    roomy = len(rows) >= max(500, 5 * design.shape[1]) and components <= MOST_WARPED
    if identified and roomy and not model.paper:
        warp = fit_warp(z, design, data.start[np.searchsorted(problem.rows, rows)])
        z = warp(z)
        arrays |= {f"warp_{name}": part for name, part in warp._asdict().items()}
    arrays |= {
        "latent_center": z.mean(0),
        "latent_map": _arrangement(z, seen[:, -1]),
    }
    parts = [inputs.to_dataset()]
    if not model.paper:
        arrays |= fit_readout(problem, labels, weights, early)
        parts += [grid.to_dataset(number) for number, grid in enumerate(problem.grids)]
    named = {key: ([f"{key}_{n}" for n in range(a.ndim)], a) for key, a in arrays.items()}
    state = xr.merge([xr.Dataset(named), *parts])
    return state.assign_attrs(notes=_notes(model, problem, values))


def _label_values(problem: Problem) -> float:
    """How many distinct values the labels take together; a binned label has any number."""
    if any(axis.binned for grid in problem.grids for axis in grid.axes):
        return np.inf
    cells = np.array(problem.cells).reshape(len(problem.grids), len(problem.fold))
    return np.unique(cells[:, (cells >= 0).any(0)], axis=1).shape[1]


def _arrangement(z: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Scale each latent to unit variance, and put first those that follow the activity most."""
    spread = z.std(0)
    scale = 1 / np.maximum(spread, 0.01 * spread.max() + 1e-12)
    strength = ((inputs.T @ ((z - z.mean(0)) * scale)) ** 2).sum(0)
    return np.diag(scale)[:, np.argsort(-strength)]


def _notes(model: "PiVAE", problem: Problem, values: float) -> list[str]:
    notes, needed = [], 2 * (model.components or 2) + 1
    if not problem.grids:
        notes.append(
            "With no label this is a plain VAE: its latents cannot be identified, and any smooth "
            "bending of them would fit as well."
        )
    elif values < needed:
        most = int(values - 1) // 2
        notes.append(
            f"The labels cannot identify {model.components} components: that takes {needed} "
            f"distinct values, and they have {values}, enough for {most or 'none'}. Decoding "
            "holds, but the shape of the latents is one of many that fit as well."
        )
    counts = problem.activity.attrs.get("counts", False)
    if model.noise == "auto" and not counts:
        notes.append("The activity is not counts, so the pi-VAE takes its noise as Gaussian.")
    elif model.noise == "poisson" and not counts:
        notes.append(
            "The activity has fractional values. The Poisson model takes them as they are, with a "
            "variance equal to their mean."
        )
    if len(problem.inputs.scales):
        notes.append("The pi-VAE's encoder also sees the activity around each window.")
    return notes
