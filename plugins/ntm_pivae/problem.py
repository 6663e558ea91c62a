"""From activity and labels to what training needs: folds, data and first weights."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

import ntm_nwb as ntm
from ntm_pivae.inputs import Inputs, context_helps, stretches, thinned
from ntm_pivae.isomap import unfold
from ntm_pivae.networks import Weights, decoder_weights, perceptron
from ntm_pivae.objective import Data, Label

FOLDS = 6  # fold 0 validates
HIDDEN = 128
MOST_ROWS, MOST_VALUES = 2**16, 2**25  # that the networks are trained on


@dataclass(frozen=True)
class Problem:
    """``fold`` and ``cells`` have an entry for each window, which is -1 in flanks."""

    activity: xr.DataArray
    grids: list[ntm.LabelGrid]
    cells: list[np.ndarray]
    bases: list[np.ndarray]
    fold: np.ndarray
    rows: np.ndarray  # the windows that the networks are trained on
    inputs: Inputs

    @classmethod
    def of(
        cls, activity: xr.DataArray, labels: xr.Dataset, poisson: bool, context: str
    ) -> "Problem":
        own = proper(activity)
        labels = labels.isel(window=own, missing_dims="ignore")
        grids = ntm.LabelGrid.cover(labels)
        cells = [np.full(len(activity), -1) for _ in grids]
        for cell, grid in zip(cells, grids, strict=True):
            cell[own] = grid.cells(labels)
        labelled = np.any([cell[own] >= 0 for cell in cells] or [own < 0], 0)
        trial, fold = ntm.LabelGrid.trials(activity), np.full(len(activity), -1)
        for part in own[labelled], own[~labelled]:
            fold[part] = _folds(trial[part])
        most = int(np.clip(MOST_VALUES // activity.shape[1], 4096, MOST_ROWS))
        # Unlabelled windows teach the labels nothing, and so must not crowd the others out.
        rows = thinned(own[labelled], most)
        spare = min(max(len(rows), 512), most - len(rows)) if grids else most
        rows = np.sort(np.r_[rows, thinned(own[~labelled], spare)])
        neighbours = context != "off" and stretches(activity)[-1] < len(activity) - 1
        inputs = Inputs.of(activity, rows, poisson, neighbours)
        problem = cls(activity, grids, cells, [_basis(g) for g in grids], fold, rows, inputs)
        if neighbours and context == "auto":
            some = thinned(own[labelled] if grids else own, 6000)
            target = problem.design(some) if grids else None
            if not context_helps(inputs(activity, some), target, fold[some] == 0):
                return replace(problem, inputs=inputs.alone())
        return problem

    def design(self, rows: np.ndarray) -> np.ndarray:
        """(row, feature): smooth functions of the labels, and a mark for each that is missing."""
        columns: list[np.ndarray] = [np.ones((len(rows), 1), np.float32)]
        for basis, cell in zip(self.bases, self.cells, strict=True):
            missing = cell[rows, None] < 0
            columns += [basis[cell[rows]] * ~missing, missing]
        return np.hstack(columns)

    def data(self, components: int) -> Data:
        inputs, seen = self.inputs(self.activity, self.rows), self.activity.values[self.rows]
        mean = seen.mean(0, dtype=float)
        if self.inputs.root:
            level = np.log(mean + 0.1 / len(seen))
        else:
            spread = seen.std(0, dtype=float)
            level, seen = spread > 0, (seen - mean) / np.where(spread > 0, spread, 1)
        labels = []
        for grid, basis, cell in zip(self.grids, self.bases, self.cells, strict=True):
            # Padded, since folds differ by a few cells and should share their compiled program.
            extra = [(0, -size % 16) for size in basis.shape]
            share = np.pad(np.log(grid.prior, dtype=np.float32), extra[0], constant_values=-1e4)
            labels.append(Label(cell[self.rows].astype(np.int32), np.pad(basis, extra), share))
        return Data(
            inputs.reshape(len(inputs), -1),
            seen.astype(np.float32, copy=False),
            level.astype(np.float32),
            unfold(self.points(inputs), components),
            labels,
        )

    def points(self, inputs: np.ndarray) -> np.ndarray:
        """The smoothest part of the inputs; for counts, in the units in which noise is even."""
        gain = self.inputs.gain[-1]
        return inputs[:, -1] / np.where(gain > 0, gain, 1) if self.inputs.root else inputs[:, -1]


def proper(activity: xr.DataArray) -> np.ndarray:
    """The windows that are no flanks."""
    flank = activity["flank"].values if "flank" in activity.coords else np.zeros(len(activity))
    return np.flatnonzero(flank == 0)


def first_weights(data: Data, flow: bool, rng: np.random.Generator) -> Weights:
    """Random networks, and a prior whose means are those of the start."""
    components, units = data.start.shape[1], data.activity.shape[1]
    weights = perceptron(
        "encoder", [data.inputs.shape[1], HIDDEN, HIDDEN, 2 * components], 0.1, rng
    )
    weights["encoder_bias2"][components:] = -3
    weights |= decoder_weights(flow, components, units, rng) | {"noise": np.zeros(units)}
    left = data.start
    for number, label in enumerate(data.labels):
        design = label.basis[label.cell] * (label.cell[:, None] >= 0)
        mean = np.linalg.solve(design.T @ design + 10 * np.eye(design.shape[1]), design.T @ left)
        left = left - design @ mean
        weights[f"prior{number}"] = np.c_[mean, np.zeros_like(mean)]
        weights[f"missing{number}"] = np.zeros(2 * components)
        weights[f"head{number}"] = np.zeros((HIDDEN, len(mean)))
    return {name: values.astype(np.float32) for name, values in weights.items()}


def _folds(trial: np.ndarray) -> np.ndarray:
    """Six blocks of time in each fold, which cut no trial unless trials are very few."""
    place = np.unique(trial, return_inverse=True)[1]
    if place.max(initial=0) < 2 * FOLDS:
        place = np.arange(len(trial))
    count = place.max(initial=0) + 1
    return place * min(6 * FOLDS, count) // count % FOLDS


def _basis(grid: ntm.LabelGrid) -> np.ndarray:
    """(cell, feature). Finer features are fainter, so that they are learned more slowly."""
    size, axes = np.linalg.eigh(grid.similarity(0.1))
    kept = size > 0.01
    return (axes[:, kept] * np.sqrt(size[kept])).astype(np.float32)
