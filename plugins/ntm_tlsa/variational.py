"""Uncertainty of centres and widths, by stochastic variational inference."""

import numpy as np
from scipy import linalg

from ntm_tlsa.field import Field, Fit, natural_size

STEPS = 10
BLOCKS = 60  # of consecutive images, taken as independent of each other
IMAGES = 96  # in a batch
POINTS, POINTS_A_SOURCE = 12_000, 40  # in a batch, whichever is more


def posterior(field: Field, fit: Fit, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Mean (source, parameter) and covariance (source, parameter, parameter) of the sources.

    The approximation is one Gaussian over all parameters. Each natural-gradient step draws a
    mirrored pair of samples from it and a batch of points and images, whose weights are the
    local variables. The point fit's gradient on the same batch serves as a control variate.
    """
    shape, size = fit.sources.shape, natural_size(fit.sources)
    prior = (4 * size).ravel() ** -2.0  # weak, around the point fit
    curvature = field.curvature(fit) / fit.noise
    mean, precision = fit.sources, curvature + np.diag(prior)
    root = linalg.cholesky(precision)
    scatter = _scatter(field, fit, root)
    for step in range(STEPS):
        batch, scale = _batch(field, len(mean), rng)
        anchor = batch.solve(fit.sources)
        draw = linalg.solve_triangular(root, rng.standard_normal(mean.size)).reshape(shape)
        draw /= np.abs(draw / size).max(1, keepdims=True).clip(1)
        pair = [batch.solve(np.clip(mean + sign * draw, *field.bounds)) for sign in (1, -1)]
        slope = fit.slope + scale * ((pair[0].slope + pair[1].slope) / 2 - anchor.slope)
        slope = slope.ravel() / fit.noise - prior * (mean - fit.sources).ravel()
        rate = 1 / (step + 4)
        sampled = batch.curvature(pair[0]) * (scale / fit.noise) + np.diag(prior)
        precision += rate * (sampled - precision)
        root = linalg.cholesky(precision)
        move = rate * linalg.cho_solve((root, False), slope).reshape(shape)
        mean = mean + move / np.abs(move / (rate * size)).max(1, keepdims=True).clip(1)
    whole = linalg.cho_solve((root, False), np.eye(mean.size)).reshape(*shape, *shape)
    covariance = np.einsum("kakb->kab", whole)
    widen = np.sqrt((scatter / np.einsum("kaa->ka", covariance)).clip(1))
    # Noise in the fitted weights passes for curvature, though it holds no source in place.
    noise = field.count * fit.noise * linalg.inv(fit.gram).diagonal()
    widen /= (1 - noise / ((fit.weights**2).sum(1) + 1e-30)).clip(0.1)[:, None]
    return mean, covariance * widen[:, :, None] * widen[:, None, :]


def _batch(field: Field, sources: int, rng: np.random.Generator) -> tuple[Field, float]:
    """A random part of the field, and how many times as large the whole is."""
    points, images = field.values.shape
    rows = np.sort(rng.permutation(points)[: max(POINTS, POINTS_A_SOURCE * sources)])
    values = field.values[np.ix_(rows, rng.permutation(images)[:IMAGES])]
    return Field(field.points[rows], values.T.copy()), field.values.size / values.size


def _scatter(field: Field, fit: Fit, root: np.ndarray) -> np.ndarray:
    """The variance of each parameter that follows from how much the images disagree on it.

    It exceeds the model's where noise is uneven, or shared by neighbours in space or time.
    """
    pull = field.pulls(fit)
    pull *= fit.weights[:, None] / fit.noise
    pull = np.add.reduceat(pull, np.arange(0, field.count, max(field.count // BLOCKS, 1)), axis=2)
    shift = linalg.cho_solve((root, False), pull.reshape(fit.sources.size, -1))
    return (shift**2).sum(1).reshape(fit.sources.shape)
