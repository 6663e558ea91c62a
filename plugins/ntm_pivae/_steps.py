"""Compiled training steps. The only module that imports JAX."""

import os
from threading import Lock
from typing import Any

# Fits run side by side, and other programs may want the GPU too.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ntm_pivae.networks import Weights
from ntm_pivae.objective import Data, parts

ADAM = optax.scale_by_adam(b2=0.99)
DECAY = 0.1  # of the weights that lead from the activity to the latents and the labels
_compiled: dict[Any, Any] = {}
_compiling = Lock()


class Optimiser:
    """Holds the data and Adam's moments on the device, which is a GPU if JAX has one."""

    def __init__(self, weights: Weights, data: Data, masks: np.ndarray, poisson: bool) -> None:
        self._fixed, self._poisson = jax.device_put((data, masks)), poisson
        shapes = jax.eval_shape(ADAM.init, weights)
        self._moments = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)

    def advance(self, weights: Weights, plan: Any) -> tuple[Weights, np.ndarray]:
        """The weights after the steps of a ``Plan``, and minus the ELBO at each step."""
        arguments = weights, self._moments, *self._fixed, plan
        leaves, structure = jax.tree.flatten(arguments)
        key = structure, self._poisson, tuple(leaf.shape for leaf in leaves)
        with _compiling:  # or folds that start together would each compile the same program
            if key not in _compiled:
                traced = jax.jit(_advance, static_argnums=0).lower(self._poisson, *arguments)
                _compiled[key] = traced.compile()
        (weights, self._moments), losses = _compiled[key](*arguments)
        return jax.device_get((weights, losses))


def _advance(
    poisson: bool, weights: Weights, moments: Any, data: Data, masks: Any, plan: Any
) -> Any:
    def loss(weights: Weights, now: Any) -> Any:
        kept = jax.lax.dynamic_slice_in_dim(masks, now.mask, len(now.batch.rows))
        found = parts(weights, data, now.batch, kept, poisson, jnp)
        return (jnp.stack(found) * now.emphasis).sum(), found.misfit + found.divergence

    def step(carry: Any, now: Any) -> Any:
        weights, moments = carry
        slope, value = jax.grad(loss, has_aux=True)(weights, now)
        change, moments = ADAM.update(slope, moments)
        moved = {
            name: old * (1 - now.rate * DECAY * name.startswith(("encoder_weight", "head")))
            - now.rate * change[name]
            for name, old in weights.items()
        }
        return (moved, moments), value

    return jax.lax.scan(step, (weights, moments), plan)
