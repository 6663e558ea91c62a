"""Applying a trained encoder. This takes numpy alone, so a stored model runs without JAX."""

import numpy as np
import xarray as xr

from ntm_pivae.inputs import Inputs
from ntm_pivae.networks import Weights, run
from ntm_pivae.warp import Warp

BLOCK = 16_384


def stored_encoder(state: xr.Dataset) -> Weights:
    return {str(name): part.values for name, part in state.items() if "encoder_" in str(name)}


def encode(weights: Weights, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of q(z|x), and the encoder's last hidden layer."""
    output, hidden = run(weights, "encoder", inputs.reshape(len(inputs), -1), np)
    return output[:, : output.shape[1] // 2], hidden


def latents(state: xr.Dataset, activity: xr.DataArray) -> np.ndarray:
    weights, inputs, blocks = stored_encoder(state), Inputs.stored(state), []
    for rows in np.split(np.arange(len(activity)), range(BLOCK, len(activity), BLOCK)):
        z = encode(weights, inputs(activity, rows))[0]
        if "warp_weight" in state:
            z = Warp(*(state[f"warp_{name}"].values for name in Warp._fields))(z)
        blocks.append((z - state["latent_center"].values) @ state["latent_map"].values)
    return np.concatenate(blocks, dtype=np.float32)
