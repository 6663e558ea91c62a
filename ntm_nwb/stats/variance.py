"""How much of the activity a growing number of latents explains, and how many are worth having."""

import numpy as np
from scipy import linalg

MOST_DIMENSIONS = 50
GROUPS = 4  # of units; each in turn is predicted from the others
BLOCKS = 20  # of windows, of which every fourth is held out
NEARLY = 0.98  # of the best score, which a smaller dimension need only reach


def orthonormal(training: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Latents (window, component), each less what those before it hold in the training windows."""
    mean = training.mean(0, dtype=np.float64)
    gram = (training - mean).T @ (training - mean)
    ridge = np.diag(1e-9 * gram.diagonal() + 1e-30)  # a latent may be constant, or a copy
    basis = linalg.solve_triangular(linalg.cholesky(gram + ridge), np.eye(len(gram)))
    return ((training - mean) @ basis).astype(np.float32), ((test - mean) @ basis).astype(
        np.float32
    )


def explained(weights: np.ndarray, cross: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """The sum of squares that the first k latents take out of the test windows, for each k.

    ``weights`` (component, unit) were fitted. Of the test windows, ``cross`` is the product of
    latents and activity, and ``gram`` that of the latents with themselves.
    """
    added = (gram * (weights @ weights.T)).cumsum(0).cumsum(1).diagonal()
    return 2 * (weights * cross).sum(1).cumsum() - added


def dimension_scores(activity: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Variance of held-out units, in held-out windows, that 1, 2, ... axes of the others predict.

    A unit's own noise helps no other unit, so the score falls once the shared axes run out.
    """
    held = np.arange(len(activity)) * BLOCKS // len(activity) % 4 == 1
    training, test = activity[~held], activity[held]
    varies = training.std(0) > 0
    if varies.sum() < 2 or len(training) < 3 or not len(test):
        return np.zeros(1)
    mean, spread = training[:, varies].mean(0), activity[:, varies].std(0)
    training, test = ((part[:, varies] - mean) / spread for part in (training, test))
    fitted, tested = (np.float64(1) * (part.T @ part) for part in (training, test))
    group = rng.permutation(varies.sum()) % GROUPS
    most = min(MOST_DIMENSIONS, (group > 0).sum(), len(training) - 2)
    score = np.zeros(most)
    for own in (group == one for one in np.unique(group)):
        others = np.flatnonzero(~own)
        top = (len(others) - most, len(others) - 1)
        values, axes = linalg.eigh(fitted[np.ix_(others, others)], subset_by_index=top)
        axes = (axes / np.sqrt(values.clip(1e-6 * values[-1])))[:, ::-1]
        score += explained(
            axes.T @ fitted[np.ix_(others, own)],
            axes.T @ tested[np.ix_(others, own)],
            axes.T @ tested[np.ix_(others, others)] @ axes,
        )
    return score / max(np.trace(tested), 1e-12)


def best_dimension(scores: np.ndarray) -> int:
    return int(np.argmax(scores >= NEARLY * scores.max())) + 1 if scores.max() > 0 else 1
