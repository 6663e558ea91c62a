"""The point fit: add sources at hotspots, move them all by Gauss-Newton steps, drop the weakest."""

import numpy as np
from scipy import linalg

from ntm_tlsa.field import Field, Fit, natural_size
from ntm_tlsa.hotspots import Hotspots

ROUNDS = 6


def point_fit(field: Field, count: int, start: np.ndarray | None = None) -> Fit:
    """``count`` sources of least squared error, which may grow out of those in ``start``."""
    hotspots = Hotspots(field)
    fit = field.solve(np.empty((0, field.points.shape[1] + 1)) if start is None else start)
    most = min(count + 2 + count // 10, len(field.points))  # a surplus undoes early mistakes
    for _ in range(ROUNDS):
        least = _chance_gain(field, fit)
        full = len(fit.sources) == count
        if full:  # a filter sees only part of what a neighbour of other sources would gain
            least = max(least, 0.1 * _worth(linalg.inv(fit.gram), fit.weights).min())
        new = hotspots.find(fit, most - len(fit.sources), least)
        if not len(new):
            break
        trial = refine(field, np.r_[fit.sources, new], steps=4)
        if len(trial.sources) > count:
            trial = refine(field, trial.sources[by_worth(trial.gram, trial.weights)[:count]], 3)
        settled = full and trial.loss > fit.loss - 0.1 * least
        fit = trial if not full or trial.loss < fit.loss else fit
        if settled:
            break
    missing = count - len(fit.sources)
    spare = hotspots.find(fit, missing, -1.0) if missing else fit.sources[:0]
    return refine(field, np.r_[fit.sources, spare], steps=10)


def refine(field: Field, sources: np.ndarray, steps: int) -> Fit:
    """Levenberg-Marquardt steps, until one gains less than the noise can tell."""
    fit, damping = field.solve(sources), 3e-4
    for _ in range(steps):
        curvature = field.curvature(fit)
        size = natural_size(fit.sources)
        strength = (fit.weights**2).sum(1) * fit.gram.diagonal() + fit.noise
        for _ in range(6):
            damped = curvature + np.diag((damping * strength[:, None] / size**2).ravel())
            step = linalg.cho_solve(linalg.cho_factor(damped), fit.slope.ravel())
            if step @ fit.slope.ravel() < 0.005 * fit.noise * fit.sources.size:
                return fit
            step = step.reshape(size.shape)
            step /= np.abs(step / size).max(1, keepdims=True).clip(1)
            trial = field.solve(np.clip(fit.sources + step, *field.bounds))
            if trial.loss < fit.loss:
                break
            damping *= 8
        else:
            return fit
        fit, damping = trial, max(damping / 4, 1e-6)
    return fit


def by_worth(gram: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sources' places, best first: the least useful is taken out again and again."""
    inverse, weights = linalg.inv(gram), weights.copy()
    left, order = np.arange(len(gram)), []
    while len(left):
        worst = _worth(inverse, weights).argmin()
        order.append(left[worst])
        rest = np.arange(len(left)) != worst
        share = inverse[rest, worst] / inverse[worst, worst]
        weights = weights[rest] - np.outer(share, weights[worst])
        inverse = inverse[rest][:, rest] - np.outer(share, inverse[worst, rest])
        left = left[rest]
    return np.array(order[::-1])


def _worth(inverse_gram: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How much the loss would rise without each source."""
    return (weights**2).sum(1) / inverse_gram.diagonal()


def _chance_gain(field: Field, fit: Fit) -> float:
    """What the best of all filters gains on white noise: a tail bound for chi-squared."""
    tail = np.log(len(field.points)) + 3
    return fit.noise * (field.count + 2 * np.sqrt(field.count * tail) + 2 * tail)
