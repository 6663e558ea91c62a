"""Labels from any latents: Gaussian around a smooth function of the label, then Bayes' rule."""

from functools import partial

import numpy as np
import xarray as xr
from scipy.sparse import csr_array
from scipy.special import log_softmax

from ntm_nwb.stats.label_grid import LabelGrid

FOLDS = 5
MOST_FITTED, MOST_JUDGED = 100_000, 4_000  # windows
# Searched one after the other, from the first of each: how far the tuning is smoothed, how many
# windows its prior is worth, and how far the covariance is shrunk to its diagonal.
CHOICES = {
    "length": (0.2, 0.05, 0.1, 0.5, 1.5),
    "ridge": (3, 0.1, 30),
    "shrink": (0.3, 1e-3, 0.05, 0.7, 1),
}


def fit_decoder(latent: xr.DataArray, labels: xr.Dataset) -> xr.Dataset:
    """A decoder of each label from ``latent`` (window, component), as plain arrays."""
    values = latent.values
    labels = labels.assign_coords(
        {k: latent[k].variable for k in ("stretch", "trial") if k in latent.coords}
    )
    spread = values.std(0, dtype=float)
    # Latents that are rounding errors must not be blown up.
    center, scale = values.mean(0, dtype=float), np.maximum(spread, 1e-5 * spread.max() or 1)
    parts = [xr.Dataset({"center": ("latent", center), "scale": ("latent", scale)})]
    blank = [str(name) for name, label in labels.data_vars.items() if label.dims == ("window",)]
    for number, grid in enumerate(LabelGrid.cover(labels)):
        cell, known = grid.cells(labels), labels
        points = values
        if grid.per_trial:
            trial = grid.trials(latent)
            rows = np.flatnonzero(cell >= 0)
            rows = np.sort(rows[np.unique(trial[rows], return_index=True)[1]])
            points, cell, known = (
                _trial_means(values, trial)[trial[rows]],
                cell[rows],
                labels.isel(window=rows),
            )
        grid, weight, bias = _fit(grid, points, cell, known, center, scale)
        along = f"cell{number}"
        linear = {f"weight{number}": (("latent", along), weight), f"bias{number}": (along, bias)}
        parts += [grid.to_dataset(number), xr.Dataset(linear)]
        blank = [name for name in blank if name not in grid.names]
    if blank:
        parts.append(xr.Dataset({"blank": ("blank_label", np.array(blank))}))
    return xr.merge(parts)


def decode_latents(decoder: xr.Dataset, latent: xr.DataArray) -> xr.Dataset:
    """Each label (window,); NaN for one that had no value in training."""
    decoded = xr.Dataset()
    for number, grid in enumerate(LabelGrid.stored(decoder)):
        points, share = latent.values, np.ones(len(latent))
        if grid.per_trial:  # a trial's windows share the evidence of its mean
            trial = grid.trials(latent)
            points, share = _trial_means(points, trial)[trial], 1 / np.bincount(trial)[trial]
        decoded.update(grid.read(partial(_evidence, decoder, number, points, share), latent))
    for name in decoder["blank"].values if "blank" in decoder else []:
        decoded[str(name)] = "window", np.full(len(latent), np.nan)
    return decoded


def _evidence(
    decoder: xr.Dataset, number: int, points: np.ndarray, share: np.ndarray, rows: slice
) -> np.ndarray:
    standard = (points[rows] - decoder["center"].values) / decoder["scale"].values
    linear = standard @ decoder[f"weight{number}"].values + decoder[f"bias{number}"].values
    return linear * share[rows, None]


def _trial_means(values: np.ndarray, trial: np.ndarray) -> np.ndarray:
    return _sums(values, trial, trial.max() + 1) / np.bincount(trial)[:, None].astype(values.dtype)


def _sums(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    ones = np.ones(len(group), values.dtype)
    return csr_array((ones, (group, np.arange(len(group)))), (groups, len(group))) @ values


def _fit(
    grid: LabelGrid,
    points: np.ndarray,
    cell: np.ndarray,
    labels: xr.Dataset,
    center: np.ndarray,
    scale: np.ndarray,
) -> tuple[LabelGrid, np.ndarray, np.ndarray]:
    """Choose the regularisation and the temper on held-out blocks, and then fit on all."""
    known, cells = np.flatnonzero(cell >= 0), len(grid.prior)
    # Four blocks in each fold: sorted labels then still have examples in every fold, and
    # neighbours in time seldom straddle two.
    fold = np.full(len(cell), -1)
    fold[known] = np.arange(len(known)) * FOLDS * 4 // len(known) % FOLDS
    fitted = known[:: -(-len(known) // MOST_FITTED)]
    run = MOST_JUDGED // 20
    judged = known[np.arange(len(known)) // run % -(-len(known) // MOST_JUDGED) == 0]
    moments = []
    for k in range(FOLDS):
        rows = fitted[fold[fitted] == k]
        x = (points[rows] - center) / scale
        moments.append(
            (np.bincount(cell[rows], minlength=cells), _sums(x, cell[rows], cells), x.T @ x)
        )
    total = [np.sum(part, 0) for part in zip(*moments, strict=True)]
    trial = (points[judged] - center) / scale

    def held_out(choice: dict[str, float]) -> np.ndarray:
        evidence, alike = np.zeros((len(judged), cells)), grid.similarity(choice["length"])
        for k, own in enumerate(moments):
            rest = [whole - part for whole, part in zip(total, own, strict=True)]
            weight, bias = _discriminant(rest, alike, choice)
            rows = fold[judged] == k
            evidence[rows] = trial[rows] @ weight + bias
        return evidence

    def score(choice: dict[str, float]) -> float:
        evidence, truth = (
            held_out(choice).astype(np.float32),
            (np.arange(len(judged)), cell[judged]),
        )
        prior = np.log(grid.prior, dtype=np.float32)
        return max(log_softmax(t * evidence + prior, 1)[truth].mean() for t in (1, 0.5, 0.2, 0.05))

    best = {key: float(options[0]) for key, options in CHOICES.items()}
    top = score(best)
    for key, options in CHOICES.items():
        if key == "length" and all(axis.kind == "category" for axis in grid.axes):
            continue
        for choice in [best | {key: option} for option in options[1:]]:
            if (found := score(choice)) > top:
                best, top = choice, found
    # Judged windows that are not neighbours must not be smoothed together.
    known_labels = labels.isel(window=judged)
    if "stretch" in labels.coords:
        breaks = (np.diff(judged) > 1) | (np.diff(known_labels["stretch"].values) != 0)
        known_labels = known_labels.assign_coords(stretch=("window", np.r_[0, breaks.cumsum()]))
    grid = grid.tuned(held_out(best), known_labels)
    return grid, *_discriminant(total, grid.similarity(best["length"]), best)


def _discriminant(
    moments: list[np.ndarray], alike: np.ndarray, choice: dict[str, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (latent, cell) and biases of the log-likelihood, from counts, sums and products."""
    count, sums, products = moments
    windows = max(count.sum(), 1)
    overall = sums.sum(0) / windows
    system = count[:, None] * alike + choice["ridge"] * np.eye(len(count))
    mean = overall + alike @ np.linalg.solve(system, sums - np.outer(count, overall))
    cross = sums.T @ mean
    noise = (products - cross - cross.T + (mean.T * count) @ mean) / windows
    noise = (1 - choice["shrink"]) * noise + np.diag(choice["shrink"] * noise.diagonal() + 1e-6)
    weight = np.linalg.solve(noise, mean.T)
    return weight, -(mean.T * weight).sum(0) / 2
