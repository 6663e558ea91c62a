"""The number of sources, chosen on held-out images."""

import numpy as np
import xarray as xr
from scipy import linalg

from ntm_tlsa.field import FLOOR, RIDGE, Field, Fit
from ntm_tlsa.point import by_worth, point_fit
from ntm_tlsa.space import condensed

SIZES = (20, 80, 320)
HELD_OUT = 0.2  # of the images, and of their points
MOST_TESTED = 400  # images
NEGLIGIBLE = 2e-4  # of the best score
MEANINGS = {
    False: "Share of the variance of held-out signals in held-out images that this many sources "
    "predict from the other signals.",
    True: "Gain in the log-likelihood of held-out images with this many sources, for each value.",
}


def choose_count(
    points: np.ndarray, images: np.ndarray, labelled: bool, rng: np.random.Generator
) -> xr.Dataset:
    """Fits grow until their weakest sources stop helping. One fit scores every smaller number.

    A source must predict hidden points, which noise of a single signal cannot. But a single
    signal may carry a label, so if ``labelled`` it need only make the images more likely.
    """
    held = max(round(HELD_OUT * len(images)), 1)
    field, tested = condensed(points, images[:-held], rng), images[-held :: -(-held // MOST_TESTED)]
    hidden = rng.permutation(len(points)) < HELD_OUT * len(points)
    sources = None
    for size in sorted({min(size, len(points) // 2) for size in SIZES}):
        fit = point_fit(field, size, sources)
        sources = fit.sources[by_worth(fit.gram, fit.weights)]
        fit = field.solve(sources)
        if labelled:
            score = _likelihood(fit, field, Field(points, tested))
        else:
            parts = (Field(points[part], tested[:, part]) for part in (~hidden, hidden))
            score = _prediction(fit, field.count, *parts)
        behind = score[score.sum(1).argmax()] - score
        slack = behind.std(1) / np.sqrt(len(tested)) + NEGLIGIBLE * abs(score.mean(1).max())
        count = int((behind.mean(1) <= slack).argmax()) + 1
        if count <= 0.85 * size:
            break
    scores = "dimension", score.mean(1), {"description": MEANINGS[labelled]}
    return xr.Dataset(
        {"components": count, "dimension_score": scores}, {"dimension": np.arange(size) + 1}
    )


def _prediction(fit: Fit, images: int, given: Field, asked: Field) -> np.ndarray:
    """(number of sources, image): the share of the asked points' variance that is predicted."""
    gram, overlap = given.moments(fit.sources)
    # Without a prior, a source whose own points are hidden would take any weight.
    prior = fit.noise / ((fit.weights**2).sum(1) / images + FLOOR)
    unmix = _gram_schmidt(gram + np.diag(prior))
    weights = unmix @ overlap
    gram, overlap = asked.moments(fit.sources)
    gram = unmix @ (gram - RIDGE * np.eye(len(gram))) @ unmix.T
    earlier = 2 * np.tril(gram, -1) + np.diag(gram.diagonal())
    explained = np.cumsum(weights * (2 * unmix @ overlap - earlier @ weights), 0)
    return explained / ((asked.values**2).sum(0, dtype=float).mean() + FLOOR)


def _likelihood(fit: Fit, field: Field, tested: Field) -> np.ndarray:
    """(number of sources, image), for each point, against white noise without any source."""
    unmix, points = _gram_schmidt(fit.gram), len(field.points)
    power = ((unmix @ fit.gram @ fit.weights) ** 2).sum(1)[:, None] / field.count + FLOOR
    free = points - np.arange(1, len(power) + 1)[:, None]
    total = fit.noise * free[-1] + power.sum()
    noise = ((total - power.cumsum(0)) / free).clip(FLOOR)
    seen = (unmix @ tested.moments(fit.sources)[1]) ** 2
    whole = (tested.values**2).sum(0, dtype=float)
    cost = (seen / power + np.log(power)).cumsum(0)
    cost += (whole - seen.cumsum(0)) / noise + free * np.log(noise)
    return (whole / total + np.log(total / points) - cost / points) / 2


def _gram_schmidt(gram: np.ndarray) -> np.ndarray:
    """Makes the maps orthonormal in turn, so that a further source changes no earlier weight."""
    return linalg.solve_triangular(linalg.cholesky(gram, lower=True), np.eye(len(gram)), lower=True)
