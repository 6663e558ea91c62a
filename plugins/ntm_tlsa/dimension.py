"""The number of sources that best predicts held-out points of held-out images."""

import numpy as np
import xarray as xr
from scipy import linalg

from ntm_tlsa.field import RIDGE, Field
from ntm_tlsa.point import by_worth, point_fit
from ntm_tlsa.space import condensed

SIZES = (20, 80, 320)
HELD_OUT = 0.2  # of the images, and of their points
MOST_TESTED = 400  # images


def choose_count(points: np.ndarray, images: np.ndarray, rng: np.random.Generator) -> xr.Dataset:
    """Fits grow until their weakest sources stop helping. One fit scores every smaller number."""
    held = max(round(HELD_OUT * len(images)), 1)
    field = condensed(points, images[:-held], rng)
    tested = images[-held :: -(-held // MOST_TESTED)]
    order = rng.permutation(len(points))
    hidden, shown = np.split(order, [max(round(HELD_OUT * len(points)), 1)])
    given, asked = (Field(points[part], tested[:, part]) for part in (shown, hidden))
    sources, total = None, (asked.values**2).sum(dtype=float) + 1e-30
    for size in sorted({min(size, len(points) // 2) for size in SIZES}):
        fit = point_fit(field, size, sources)
        sources = fit.sources[by_worth(fit.gram, fit.weights)]
        explained = _explained(sources, given, asked)
        behind = explained[explained.sum(1).argmax()] - explained
        count = int((behind.mean(1) <= behind.std(1) / np.sqrt(len(tested))).argmax()) + 1
        if count <= 0.85 * size:
            break
    return xr.Dataset(
        {"components": count, "dimension_score": ("dimension", explained.sum(1) / total)},
        {"dimension": np.arange(len(explained)) + 1},
    )


def _explained(sources: np.ndarray, given: Field, asked: Field) -> np.ndarray:
    """(number of sources, image): the squares at the asked points that the first sources remove."""
    gram, overlap = given.moments(sources)
    # In the basis that Gram-Schmidt gives, a further source changes no earlier weight.
    unmix = linalg.solve_triangular(
        linalg.cholesky(gram, lower=True), np.eye(len(gram)), lower=True
    )
    weights = unmix @ overlap
    gram, overlap = asked.moments(sources)
    gram = unmix @ (gram - RIDGE * np.eye(len(gram))) @ unmix.T
    earlier = 2 * np.tril(gram, -1) + np.diag(gram.diagonal())
    return np.cumsum(weights * (2 * unmix @ overlap - earlier @ weights), 0)
