"""The change of coordinates under which the latents are most nearly Gaussian, given the labels.

Bending the latent space, and bending it back in the decoder, changes only the prior's part of the
likelihood. That part is what identifies the latents, but gradient steps hardly follow it, since
encoder and decoder would have to move in step. So it is maximised on its own.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

KNOTS, WIDTH = 40, 0.7  # Gaussian bumps, and their SD in whitened latents
STIFF_WARP, STIFF_MEAN, STIFF_VARIANCE = 12.0, 0.1, 20.0  # precisions of the coefficients' priors
ANCHOR = 0.25  # of the way to the first guess, whose errors are other ones
FOLDED = 1000  # nats for a point at which the space is turned over: more than any fold can gain


class Warp(NamedTuple):
    """Whitening, and then a linear map of the latents and of bumps around ``knots``."""

    center: np.ndarray
    whiten: np.ndarray
    knots: np.ndarray
    weight: np.ndarray  # (component + knot, component)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        z = (z - self.center) @ self.whiten
        return np.c_[z, _bumps(z, self.knots)] @ self.weight


def fit_warp(z: np.ndarray, design: np.ndarray, guess: np.ndarray) -> Warp:
    """The prior's mean and log variance are linear in ``design`` (window, feature).

    The likelihood cannot tell where a cloud lies that touches no other. There only the activity's
    geometry can, so the result leans towards ``guess``, an embedding that follows it.
    """
    z, design = z.astype(float), design.astype(float)
    count, size = z.shape
    center = z.mean(0)
    whiten = _whitening(z - center)
    z = (z - center) @ whiten
    knots = z[:1]
    while len(knots) < KNOTS:  # spread out, but not drawn to the rarest outliers
        some = z[:: max(count // 500, 1)]
        knots = np.r_[knots, some[[cdist(some, knots).min(1).argmax()]]]
    bumps = _bumps(z, knots)
    linear = np.broadcast_to(np.eye(size), (count, size, size))
    bent = (knots.T - z[:, :, None]) * bumps[:, None] / WIDTH**2
    slopes = np.concatenate([linear, bent], 2).reshape(count * size, -1)
    features = np.c_[z, bumps - bumps.mean(0)]
    gram, unit = design.T @ design, np.eye(design.shape[1])
    residual = features - design @ np.linalg.solve(gram + STIFF_MEAN * unit, design.T @ features)
    first = np.eye(size + KNOTS, size) @ _whitening(residual[:, :size])
    stiffness = np.diag(np.repeat([0, STIFF_WARP], [size, KNOTS]))

    # Both sets of coefficients are searched in a basis where the cost is about round.
    basis = _inverse_root((10 * residual.T @ residual + slopes.T @ slopes + stiffness) / count)
    spread = _inverse_root((gram + STIFF_VARIANCE * unit) / count)
    residual, slopes, terms = residual @ basis, slopes @ basis, design @ spread
    stiff, steady = basis.T @ stiffness @ basis, STIFF_VARIANCE * spread.T @ spread

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weight, gain = np.split(flat.reshape(-1, size), [len(basis)])
        jacobian = (slopes @ weight).reshape(count, size, size)
        sign, volume = np.linalg.slogdet(jacobian)
        off, log_variance = residual @ weight, terms @ gain
        pull = off * np.exp(-log_variance.clip(-30))
        value = (pull * off + log_variance).sum() / 2 - volume.sum() + FOLDED * (sign <= 0).sum()
        value += ((weight * (stiff @ weight)).sum() + (gain * (steady @ gain)).sum()) / 2
        back = np.linalg.inv(jacobian).transpose(0, 2, 1).reshape(-1, size)
        by_weight = residual.T @ pull - slopes.T @ back + stiff @ weight
        by_gain = terms.T @ (1 - pull * off) / 2 + steady @ gain
        return value / count, np.r_[by_weight, by_gain].ravel() / count

    start = np.r_[np.linalg.solve(basis, first), np.zeros((len(spread), size))].ravel()
    found = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 100})
    weight = basis @ found.x.reshape(-1, size)[: len(basis)]
    guess = guess - guess.mean(0)
    aligned = guess @ np.linalg.lstsq(guess, features @ weight)[0]
    guessed = np.linalg.solve(features.T @ features + stiffness, features.T @ aligned)
    return Warp(center, whiten, knots, weight + ANCHOR * (guessed - weight))


def _bumps(z: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.exp(-cdist(z, knots, "sqeuclidean") / 2 / WIDTH**2)


def _whitening(centered: np.ndarray) -> np.ndarray:
    return _inverse_root(centered.T @ centered / len(centered))


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    size, axes = np.linalg.eigh(matrix)
    return axes / np.sqrt(size.clip(1e-10)) @ axes.T
