"""Which signals belong to a topic."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
from scipy.stats import false_discovery_control, rankdata

from ntm_nwb.stats.evidence import FEWEST, HELD, leading
from ntm_nwb.stats.fluctuations import Fluctuations, power_spectrum
from ntm_nwb.stats.pairs import (
    Population,
    bartlett,
    covariance_noise,
    epoch_variances,
    normal_ratio,
    relative_sensitivity,
)


class Courses(NamedTuple):
    """The topics of one scale. With a = Σ w x over a topic's signals, its course is
    a + bend (a² - Σ w² x²): a group that is seldom on shows in products more than in sums."""

    scale: int
    topics: np.ndarray  # (topic,): their places among all
    linear: np.ndarray  # (topic, window): a, with variance 1
    values: np.ndarray  # (topic, window): the course, with mean 0
    bend: np.ndarray  # (topic, 1)
    weights: np.ndarray  # (topic, signal): w
    explained: np.ndarray  # (topic, signal): the covariance with a that rivals account for


def courses(
    population: Population,
    weights: np.ndarray,
    scales: np.ndarray,
    strengths: np.ndarray,
    gain: np.ndarray,
    signals: int,
) -> list[Courses]:
    """Of topics with these ``weights`` (topic, signal of the population), each at its scale.

    Other topics explain as much as their ``strengths`` (topic, scale) say, and so does the
    ``gain`` (scale, signal).
    """
    found, reference = [], population.scales[population.window_scale]
    for scale in np.unique(scales).tolist():
        series, topics = population.scales[scale], np.flatnonzero(scales == scale)
        loadings = np.vstack([weights, gain[scale]]) * relative_sensitivity(series, reference)
        own = loadings[topics].astype(np.float32)
        linear = np.hstack([own @ chunk for _, chunk in series.chunks()])
        spread = linear.std(1, keepdims=True).clip(1e-20)
        own, linear = own / spread, linear / spread
        rivals = np.r_[strengths[:, scale], 1] * (topics[:, None] != np.arange(len(loadings)))
        explained = (rivals * (own @ loadings.T)) @ loadings - own * (rivals @ np.square(loadings))
        wide = np.zeros((2, len(topics), signals), np.float32)
        wide[..., population.signals] = own, explained
        found.append(Courses(scale, topics, linear, *_bent(series, own, linear), *wide))
    return found


def _bent(
    series: Fluctuations, weights: np.ndarray, linear: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Courses and their bends. Sums and products each weigh as their signal over their noise."""
    squares = np.hstack([weights**2 @ np.square(chunk) for _, chunk in series.chunks()])
    products = np.square(linear) - squares
    # The mean products of two, and of three, different signals.
    two = products.mean(1, keepdims=True)
    three = (linear * (products - 2 * squares)).mean(1) + 2 * weights**3 @ series.skewness
    bend = three[:, None].clip(0) / (two.clip(1e-3) * products.var(1, keepdims=True) + 1e-3)
    return linear + bend * (products - two), bend


def membership(block: list[Fluctuations], place: slice, topics: list[Courses]) -> np.ndarray:
    """(2, topic, signal) for a block of signals: the correlation of each with the topic's *other*
    signals; and what rivals leave of that, as a standard normal z."""
    found = np.zeros((2, sum(len(one.topics) for one in topics), len(block[0].levels)), np.float32)
    for series, course in zip(block, topics, strict=True):
        windows, own = course.values.shape[1], course.weights[:, place]
        straight = bent = echo = squares = np.zeros((1, 1), np.float32)
        for first, chunk in series.chunks():
            times = slice(first, first + chunk.shape[1])
            straight = straight + course.linear[:, times] @ chunk.T / windows
            bent = bent + course.values[:, times] @ chunk.T / windows
            echo = echo + course.linear[:, times] @ np.square(chunk).T / windows
            squares = squares + epoch_variances(chunk, first, windows)
        spread = course.values.std(1, keepdims=True).clip(1e-10)
        rest = spread * np.sqrt((1 - 2 * own * straight + np.square(own)).clip(1e-3))
        correlation = (bent - own * (1 + 2 * course.bend * (echo - own * series.skewness))) / rest
        values = course.values / spread
        noise = covariance_noise(epoch_variances(values, 0, windows), squares, windows)
        error = np.sqrt(noise * bartlett(power_spectrum(values), series.spectrum))
        skewness = np.outer((np.square(values) * values).mean(1), series.skewness) * error
        z = (correlation - course.explained[:, place] / rest) / error * (series.unit > 0)
        found[:, course.topics] = correlation, z * normal_ratio(z, skewness)
    return found


def members(
    weights: np.ndarray, correlation: np.ndarray, z: np.ndarray, reliable: np.ndarray
) -> np.ndarray:
    """+1 and -1 for the signals that are significant and that matter to the topic.

    With enough data nearly every cell differs from zero. So the topic must hold a member, with
    a quarter of its leading weight, at a false discovery rate of 0.05; the evidence of a
    ``reliable`` topic vouches for its three clearest. As most models have no weights for cells
    that fall while the others rise, those must fall half as much, and pass Bonferroni's bound.
    """
    p, rise = 2 * ndtr(-np.abs(z, dtype=float)), np.sign((weights**3).sum(1, keepdims=True))
    held = np.sign(z) * weights > HELD * leading(weights)[:, None]
    vouched = (rankdata(-np.abs(z) * held, "ordinal", axis=1) <= FEWEST) & reliable[:, None]
    falls = (rise * z < 0) & (-rise * correlation > 2 * HELD * leading(correlation * held)[:, None])
    held &= (false_discovery_control(p, axis=1) < 0.05) | vouched
    return (np.sign(z) * (held | (falls & (p < 0.05 / z.shape[1])))).astype(np.int8)
