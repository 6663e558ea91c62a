"""Labels from three witnesses: tuning curves, a linear discriminant and the encoder.

Each gives a log-likelihood for every cell of a grid of labels. They err in different ways, so
their sum is better than the best of them.
"""

from functools import partial

import numpy as np
import xarray as xr

import ntm_nwb as ntm
from ntm_pivae.encoding import encode, stored_encoder
from ntm_pivae.inputs import Inputs, stretches, thinned
from ntm_pivae.networks import Weights
from ntm_pivae.problem import Problem, proper
from ntm_pivae.tuning import fit_discriminant, fit_tuning

WITNESSES = ("tuning", "discriminant", "head")
MOST_JUDGED = 4000  # windows on which they are weighed
# Alternatives to trusting all three alike: leaving out one, or two.
JURIES = np.r_[(1 - np.eye(3)) / 2, np.eye(3)]


def fit_readout(
    problem: Problem, labels: xr.Dataset, final: Weights, early: Weights
) -> dict[str, np.ndarray]:
    """For each grid and witness, weights (feature + 1, cell) whose last row is the bias.

    They are weighed on fold 0, by versions that have not seen it, such as the ``early`` weights.
    """
    activity, inputs, found = problem.activity, problem.inputs, {}
    for number, (grid, cell) in enumerate(zip(problem.grids, problem.cells, strict=True)):
        basis, rows = problem.bases[number], thinned(np.flatnonzero(cell >= 0), 12_000)
        points, others = inputs(activity, rows)[:, -1], problem.fold[rows] > 0
        tunings = fit_tuning(activity.values, cell, problem.fold, grid, inputs.root)
        whole, trial = (
            [
                tuning,
                fit_discriminant(points[used], cell[rows][used], basis),
                np.pad(weights[f"head{number}"][:, : basis.shape[1]] @ basis.T, [(0, 1), (0, 0)]),
            ]
            for tuning, used, weights in zip(
                tunings, (rows >= 0, others), (final, early), strict=True
            )
        )
        shares = np.array([1.0, 0, 0])
        if len(rows := _runs(np.flatnonzero((problem.fold == 0) & (cell >= 0)))):
            breaks = (np.diff(rows) > 1) | (np.diff(stretches(activity)[rows]) > 0)
            known = labels.isel(window=rows)
            known = known.assign_coords(stretch=("window", np.r_[0, breaks.cumsum()]))
            shares = np.ones(3)
            if grid.per_trial and len(inputs.scales):  # context repeats itself through a trial
                shares[1:] = (grid.trials(known).max() + 1) / len(rows)
            evidence = _testimony(trial, early, inputs, activity, rows)
            shares *= _weigh(grid, known, evidence * shares[:, None, None])
        for name, share, weight in zip(WITNESSES, shares, whole, strict=True):
            found[f"{name}{number}"] = (share * weight).astype(np.float32)
    return found


def decode(state: xr.Dataset, activity: xr.DataArray) -> xr.Dataset:
    """Flanks are no part of the smoothing, and get the value of a window nearby."""
    rows, decoded = proper(activity), xr.Dataset()
    windows = activity[:, 0].isel(window=rows)

    def evidence(number: int, part: slice) -> np.ndarray:
        witnesses = [state[f"{name}{number}"].values for name in WITNESSES]
        encoder, inputs = stored_encoder(state), Inputs.stored(state)
        return _testimony(witnesses, encoder, inputs, activity, rows[part]).sum(0)

    for number, grid in enumerate(ntm.LabelGrid.stored(state)):
        decoded.update(grid.read(partial(evidence, number), windows))
    return decoded.isel(
        window=np.searchsorted(rows, np.arange(len(activity))).clip(max=len(rows) - 1)
    )


def _testimony(
    witnesses: list[np.ndarray],
    encoder: Weights,
    inputs: Inputs,
    activity: xr.DataArray,
    rows: np.ndarray,
) -> np.ndarray:
    """Log-likelihoods (witness, row, cell)."""
    seen = inputs(activity, rows)
    features = activity.values[rows], seen[:, -1], encode(encoder, seen)[1]
    return np.stack([x @ w[:-1] + w[-1] for x, w in zip(features, witnesses, strict=True)])


def _runs(rows: np.ndarray) -> np.ndarray:
    """No more than can be judged quickly, in runs that are long enough to be smoothed."""
    run = np.arange(len(rows)) // (MOST_JUDGED // 12)
    return rows[run % max(-(-len(rows) // MOST_JUDGED), 1) == 0]


def _weigh(grid: ntm.LabelGrid, labels: xr.Dataset, evidence: np.ndarray) -> np.ndarray:
    """A factor for each witness. All count alike unless others do clearly better without one."""
    count = labels.sizes["window"]
    pieces = np.array_split(np.arange(count), min(count, 18))
    tempers = np.array([grid.tuned(own, labels).temper for own in evidence])

    def scores(shares: np.ndarray) -> np.ndarray:
        each = grid.scores(np.tensordot(shares, evidence, 1), labels)
        return np.array([each[piece].mean() for piece in pieces])

    best, base, top = tempers / 3, scores(tempers / 3), 0.0
    for shares in JURIES * tempers:
        gain = scores(shares) - base
        if gain.mean() > max(top, 0.03 + 2 * gain.std() / np.sqrt(len(gain))):
            best, top = shares, gain.mean()
    return best
