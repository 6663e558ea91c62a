"""Scores of decoded labels, tested against the true ones cut into pieces and shuffled."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ntm_nwb.recording.intervals import runs
from ntm_nwb.stats.significance import surrogate_p
from ntm_nwb.stats.tuning import SURROGATES

MOST_SAMPLES = 2500  # that the null is drawn from
PIECE = 5  # times the label's memory: the mean length of the pieces
MOST_CUTS = 30


class Column(NamedTuple):
    """One column of a label, at the samples that are scored."""

    true: np.ndarray
    decoded: np.ndarray
    category: bool
    period: float

    def numbered(self) -> "Column":
        if not self.category:
            return self._replace(true=self.true.astype(float), decoded=self.decoded.astype(float))
        codes = pd.factorize(np.r_[self.true.astype(object), self.decoded.astype(object)])[0]
        return self._replace(true=codes[: len(self.true)], decoded=codes[len(self.true) :])

    def errors(self, true_at: np.ndarray, decoded_at: np.ndarray) -> np.ndarray:
        difference = self.true[true_at] - self.decoded[decoded_at]
        if self.category:
            return (difference != 0).astype(np.float32)
        if self.period:
            difference = (difference + self.period / 2) % self.period - self.period / 2
        return difference


def score(columns: Sequence[Column]) -> float:
    """Accuracy for categories, and else the median distance between true and decoded."""
    everywhere = np.arange(len(columns[0].true))
    return float(_score([column.numbered() for column in columns], everywhere, everywhere))


def chance(
    columns: Sequence[Column], crossed: bool, rng: np.random.Generator
) -> tuple[float, float]:
    """The score by chance, and the p value of the real one."""
    columns, count = [column.numbered() for column in columns], len(columns[0].true)
    places = np.arange(0, count, count // MOST_SAMPLES + 1)
    memory = _memory(columns, places, rng)
    pieces = len(places) / (PIECE * memory)
    if memory == 1:
        orders = _permutations(places, SURROGATES, rng)
    else:
        orders = places[_in_pieces(len(places), int(min(pieces, MOST_CUTS)) + 1, rng)]
    null = _score(columns, orders, places)
    better = 1 if all(column.category for column in columns) else -1
    excess = better * (np.r_[_score(columns, places, places), null] - null.mean())
    # Each of two folds is fitted on the other, so their luck counts twice: the variance of a
    # cross-validated score is up to double what shuffling shows. Cuts, too, lose some of it.
    spread = np.sqrt(2) if crossed else 1.2
    p = float(surrogate_p(excess[:1], spread * excess[1:, None])[0])
    # A label that changes only a few times can be matched by drift, in one order of so many.
    return float(null.mean()), max(p, 1 / math.gamma(min(pieces, 20) + 1) if memory > 1 else 0)


def _memory(columns: Sequence[Column], places: np.ndarray, rng: np.random.Generator) -> float:
    """Samples after which the label is half as far from itself as by chance; 1 without memory."""
    own = [column._replace(decoded=column.true) for column in columns]

    def distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return _distances(own, first, second).mean(-1)

    mixed = _permutations(places, 50, rng)
    unrelated = distance(mixed[:, 1:], mixed[:, :-1])
    if distance(places[1:], places[:-1]) >= unrelated.mean() - 1.5 * unrelated.std():
        return 1
    lags = np.unique(np.geomspace(2, max(len(places) - 1, 2), 60).astype(int))
    far = (lag for lag in lags[:-1] if distance(places[lag:], places[:-lag]) > unrelated.mean() / 2)
    return float(next(far, len(places)))


def _permutations(places: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permuted(np.tile(places, (count, 1)), axis=1)


def _in_pieces(samples: int, pieces: int, rng: np.random.Generator) -> np.ndarray:
    """(surrogate, sample): a circle of samples, cut at random and put together in any order."""
    first = np.sort(rng.integers(samples, size=(SURROGATES, pieces)))
    length = np.diff(first, append=first[:, :1] + samples)
    order = _permutations(np.arange(pieces), SURROGATES, rng)
    first, length = (np.take_along_axis(part, order, 1).ravel() for part in (first, length))
    piece, place = runs(length)
    return (first[piece] + place).reshape(SURROGATES, samples) % samples


def _score(columns: Sequence[Column], true_at: np.ndarray, decoded_at: np.ndarray) -> np.ndarray:
    distances = _distances(columns, true_at, decoded_at)
    if all(column.category for column in columns):
        return np.mean(distances == 0, axis=-1)
    return np.median(distances, axis=-1)


def _distances(
    columns: Sequence[Column], true_at: np.ndarray, decoded_at: np.ndarray
) -> np.ndarray:
    return np.sqrt(sum(np.square(column.errors(true_at, decoded_at)) for column in columns))
