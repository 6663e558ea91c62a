"""The evidence that a topic's signals go together, beyond the gain and stronger topics."""

import numpy as np
from scipy.special import gammaln

from ntm_nwb.stats.pairs import Pairs

FEWEST, MOST = 3, 512  # signals of a topic that count
HELD = 0.25  # of a topic's leading weights, from which it holds a signal


def evidence(
    pairs: Pairs, topics: np.ndarray, origin: np.ndarray, signals: int
) -> tuple[np.ndarray, np.ndarray]:
    """In nats for each of the ``topics`` (topic, signal), and the scale at which it is highest.

    Topics are taken strongest first. What the gain, earlier topics and their correlations
    explain is subtracted, and a pair counts only for a topic that adds more to it than those
    did. So a copy of a topic has no evidence, and neither has the overlap or the sum of two.
    """
    # Only the heavier sign counts, so that the null's search ranges over every model's topics.
    falls = (topics**3).sum(1) < 0
    topics = np.where(falls[:, None], -topics, topics).clip(0)
    pairs = _without_gain(pairs, topics)
    known: list[tuple[np.ndarray, np.ndarray]] = []  # weights, and strengths at each scale
    alone = np.array([_scan(pairs, weights, known, origin, signals)[0] for weights in topics])
    # Of a group and its mirror image, "these fire less the rest of the time", the group stays.
    alone[falls & (alone > 0)] /= 2
    nats, scales = np.zeros(len(topics)), np.zeros(len(topics), int)
    for topic in np.argsort(-alone, kind="stable"):
        weights = topics[topic]
        nats[topic], scales[topic] = _scan(pairs, weights, known, origin, signals)
        if nats[topic] > 0:
            known.append((weights, pairs.fit(weights)[0]))
            pairs.explain(*known[-1])
            _explain_between(pairs, weights, topics[nats > 0])
    return nats, scales


def leading(values: np.ndarray) -> np.ndarray:
    """The size of the larger values along the last axis: their self-weighted root mean square."""
    squares = np.square(values, dtype=float)
    return np.sqrt(np.square(squares).sum(-1) / squares.sum(-1).clip(1e-300))


def _without_gain(pairs: Pairs, topics: np.ndarray) -> Pairs:
    """The gain is fitted jointly with the topics, and they are put back."""
    pairs = pairs.copy()
    for weights, strength in zip(topics, pairs.explain_jointly(topics), strict=True):
        pairs.explain(weights, -strength)
    return pairs


def _explain_between(pairs: Pairs, weights: np.ndarray, others: np.ndarray) -> None:
    """Take out the covariance of a topic with ``others``: groups that are often on together do
    not make one more. Both are found by least squares."""
    own = np.flatnonzero(weights)
    mine = weights[own]
    for score, precision in zip(pairs.score, pairs.precision, strict=True):
        slope, information = mine @ score[own], np.square(mine) @ precision[own]
        partner = np.linalg.lstsq((others * information) @ others.T, others @ slope)[0] @ others
        both = partner[own] * mine
        length = information @ np.square(partner) + both @ precision[np.ix_(own, own)] @ both
        step = precision[own] * np.outer(mine, partner * (slope @ partner) / (length + 1e-30))
        score[own] -= step
        score[:, own] -= step.T


def _scan(
    pairs: Pairs,
    weights: np.ndarray,
    known: list[tuple[np.ndarray, np.ndarray]],
    origin: np.ndarray,
    signals: int,
) -> tuple[float, int]:
    """The log likelihood ratio of the best number of the heaviest signals, less their price.

    That is the log of the ways to choose them, and one nat for each weight (Akaike).
    """
    top = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), MOST)]
    size = np.arange(1, len(top) + 1)
    price = gammaln(signals + 1) - gammaln(size + 1) - gammaln(signals - size + 1) + size
    best = -FEWEST * np.log(signals) - FEWEST, 0
    products, strength = np.tril(np.outer(weights[top], weights[top]), -1), pairs.fit(weights)[0]
    for scale, windows in enumerate(pairs.windows if len(top) >= FEWEST else ()):
        earlier = [loadings[top] * np.sqrt(power[scale]) for loadings, power in known]
        factors = np.array([*earlier, pairs.gain[scale, top]])
        own = products * (factors[:-1].T @ factors[:-1] <= strength[scale] * products)
        score = pairs.score[scale][np.ix_(top, top)] * own
        precision = pairs.precision[scale][np.ix_(top, top)] * np.square(own)
        # One pair is no group: it may be a synapse, or the same spikes sorted twice.
        ends = np.divmod((score / np.sqrt(precision + 1e-30)).argmax(), len(top))
        first, second = (origin[top] == origin[top[end]] for end in ends)
        others = ~(np.outer(first, second) | np.outer(second, first))
        total, information = ((one * others).sum(1).cumsum() for one in (score, precision))
        z = total.clip(0) / np.sqrt(information + 1e-30)
        count = FEWEST + int((_log_ratio(z, windows) - price)[FEWEST - 1 :].argmax())
        design = (np.sqrt(precision) * others)[:count, :count]
        z = z[count - 1] / np.sqrt(_inflation(design + design.T, factors[:, :count]))
        best = max(best, (float(_log_ratio(z, windows) - price[count - 1]), scale))
    return best


def _log_ratio(z: np.ndarray, windows: float) -> np.ndarray:
    """Of a variance that lies ``z`` standard errors above 1. With many windows it is z² / 2."""
    excess = z * np.sqrt(2 / windows)
    return windows / 2 * (excess - np.log1p(excess))


def _inflation(design: np.ndarray, shared: np.ndarray) -> float:
    """How much known factors (factor, signal) widen the variance of a weighted sum of
    correlations: tr(D C D C) / tr(D D), where C is the correlation matrix that they imply."""
    product = design + design @ shared.T @ shared - design * np.square(shared).sum(0)
    return max(float((product * product.T).sum() / (np.square(design).sum() + 1e-30)), 1.0)
