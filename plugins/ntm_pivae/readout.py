"""Using a trained encoder: latents, and labels from its evidence and that of tuning curves."""

from functools import partial

import numpy as np
import xarray as xr

import ntm_nwb as ntm
from ntm_pivae.inputs import Inputs, stretches
from ntm_pivae.networks import Weights, run
from ntm_pivae.problem import Problem, proper
from ntm_pivae.tuning import fit_tuning
from ntm_pivae.warp import Warp

BLOCK = 16_384
MOST_JUDGED = 6000  # windows on which the evidence is weighed


def encode(
    weights: Weights, inputs: Inputs, activity: xr.DataArray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of q(z|x), and the encoder's last hidden layer."""
    output, hidden = run(weights, "encoder", inputs(activity, rows).reshape(len(rows), -1), np)
    return output[:, : output.shape[1] // 2], hidden


def latents(state: xr.Dataset, activity: xr.DataArray) -> np.ndarray:
    weights, inputs, blocks = _encoder(state), Inputs.stored(state), []
    for first in range(0, len(activity), BLOCK):
        z = encode(weights, inputs, activity, np.arange(len(activity))[first:][:BLOCK])[0]
        if "warp_weight" in state:
            z = Warp(*(state[f"warp_{name}"].values for name in Warp._fields))(z)
        blocks.append((z - state["latent_center"].values) @ state["latent_map"].values)
    return np.concatenate(blocks, dtype=np.float32)


def fit_readout(problem: Problem, labels: xr.Dataset, final: Weights, early: Weights) -> dict:
    """For each grid, the weights from units and from hidden units to log-likelihoods.

    The two are weighed on fold 0, which neither the ``early`` weights nor their rivals have seen.
    """
    activity, poisson, found = problem.activity, problem.inputs.root, {}
    for number, (grid, cell) in enumerate(zip(problem.grids, problem.cells, strict=True)):
        tuning, rival = fit_tuning(activity.values, cell, problem.fold, grid, poisson)
        basis = problem.bases[number].T
        head, early_head = (w[f"head{number}"][:, : len(basis)] @ basis for w in (final, early))
        rows = np.flatnonzero((problem.fold == 0) & (cell >= 0))
        runs = np.arange(len(rows)) // (MOST_JUDGED // 12)
        rows = rows[runs % max(-(-len(rows) // MOST_JUDGED), 1) == 0]
        shares = np.array([1.0, 0.0])
        if len(rows):
            breaks = (np.diff(rows) > 1) | (np.diff(stretches(activity)[rows]) > 0)
            known = labels.isel(window=rows)
            known = known.assign_coords(stretch=("window", np.r_[0, breaks.cumsum()]))
            network = encode(early, problem.inputs, activity, rows)[1] @ early_head
            curves = activity.values[rows] @ rival[:-1] + rival[-1]
            shares = _weigh(grid, known, np.stack([curves, network]))
        found[f"tuning{number}"] = (shares[0] * tuning).astype(np.float32)
        found[f"head{number}"] = (shares[1] * head).astype(np.float32)
    return found


def decode(state: xr.Dataset, activity: xr.DataArray) -> xr.Dataset:
    """Flanks are no part of the smoothing, and get the value of a window nearby."""
    rows, decoded = proper(activity), xr.Dataset()
    windows = activity.coords.to_dataset().assign(row=("window", np.arange(len(activity))))
    for number, grid in enumerate(ntm.LabelGrid.stored(state)):
        evidence = partial(_evidence, state, number, activity, rows)
        decoded.update(grid.read(evidence, windows.isel(window=rows)))
    nearby = np.searchsorted(rows, np.arange(len(activity))).clip(max=len(rows) - 1)
    return decoded.isel(window=nearby, missing_dims="ignore")


def _evidence(
    state: xr.Dataset, number: int, activity: xr.DataArray, rows: np.ndarray, part: slice
) -> np.ndarray:
    tuning = state[f"tuning{number}"].values
    hidden = encode(_encoder(state), Inputs.stored(state), activity, rows[part])[1]
    curves = activity.values[rows[part]] @ tuning[:-1] + tuning[-1]
    return curves + hidden @ state[f"head{number}"].values


def _encoder(state: xr.Dataset) -> Weights:
    return {str(name): part.values for name, part in state.items() if "encoder_" in str(name)}


def _weigh(grid: ntm.LabelGrid, labels: xr.Dataset, evidence: np.ndarray) -> np.ndarray:
    """Factors for the evidence (2, window, cell) of the tuning curves and of the network.

    The network must do better by a standard error, since few trials can flatter it.
    """
    count = labels.sizes["window"]
    pieces = np.array_split(np.arange(count), min(count, 18))

    def judge(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mixed = np.tensordot(shares, evidence, 1)
        tuned = grid.tuned(mixed, labels)
        score = tuned.scores(mixed, labels)
        return tuned.temper * shares, np.array([score[piece].mean() for piece in pieces])

    (curves, base), (network, alone) = map(judge, np.eye(2))
    best, top = curves, 0.0
    mixes = (judge(share * curves + (1 - share) * network) for share in (0.15, 0.4))
    for shares, score in ((network, alone), *mixes):
        gain = score - base
        if gain.mean() > max(top, gain.std() / np.sqrt(len(gain))):
            best, top = shares, gain.mean()
    return best
