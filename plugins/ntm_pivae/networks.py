"""The encoder and the decoders. They run on numpy arrays and on JAX's alike."""

from itertools import pairwise
from typing import Any

import numpy as np

Weights = dict[str, Any]
COUPLINGS = 4  # two blocks of two, as in the paper


def perceptron(name: str, sizes: list[int], last: float, rng: np.random.Generator) -> Weights:
    """First weights of three layers; those of the last are scaled by ``last``."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        spread = (last if layer == 2 else 1) / np.sqrt(inputs)
        weights[f"{name}_weight{layer}"] = rng.normal(0, spread, (inputs, outputs))
        # With few inputs, the kinks must not all pass through the origin.
        weights[f"{name}_bias{layer}"] = rng.normal(0, 0.5 * (inputs < 16), outputs)
    return weights


def decoder_weights(flow: bool, components: int, units: int, rng: np.random.Generator) -> Weights:
    if not flow:
        return perceptron("decoder", [components, 64, 64, units], 0.1, rng)
    hidden, half = int(np.clip(units // 4, 16, 64)), _half(components, units)
    weights = perceptron("decoder", [components, hidden, hidden, 2 * half - components], 0.1, rng)
    for number in range(COUPLINGS):
        weights |= perceptron(f"coupling{number}", [half, hidden, hidden, 2 * half], 0.1, rng)
    return weights


def run(weights: Weights, name: str, x: Any, xp: Any) -> tuple[Any, Any]:
    """A perceptron's output and its last hidden layer."""
    for layer in range(2):
        x = x @ weights[f"{name}_weight{layer}"] + weights[f"{name}_bias{layer}"]
        x = xp.where(x > 0, x, 0)
    return x @ weights[f"{name}_weight2"] + weights[f"{name}_bias2"], x


def gaussian(output: Any, xp: Any) -> tuple[Any, Any]:
    """A mean and a bounded log variance, from the two halves of the last axis."""
    mean, raw = xp.split(output, 2, axis=-1)
    return mean, 8 * xp.tanh(raw / 8)


def generate(weights: Weights, z: Any, units: int, xp: Any) -> Any:
    """Each unit's log rate or mean, relative to its average.

    The flow is injective: it pads z with a function of z, and every coupling can be undone and
    keeps volume.
    """
    x = run(weights, "decoder", z, xp)[0]
    if "coupling0_bias0" not in weights:
        return x
    kept, moved = xp.split(xp.concatenate([z, x], 1), 2, axis=1)
    for number in range(COUPLINGS):
        if number == COUPLINGS // 2:  # deal the columns anew between the blocks
            cut = kept.shape[1] // 2
            kept, moved = (
                xp.concatenate([a[:, :cut], b[:, cut:]], 1)
                for a, b in ((kept, moved), (moved, kept))
            )
        stretch, shift = xp.split(run(weights, f"coupling{number}", kept, xp)[0], 2, axis=1)
        stretch = 0.1 * xp.tanh(stretch)
        kept, moved = moved * xp.exp(stretch - stretch.mean(1, keepdims=True)) + shift, kept
    return xp.concatenate([kept, moved], 1)[:, :units]


def _half(components: int, units: int) -> int:
    return (max(units, components + 1) + 1) // 2
