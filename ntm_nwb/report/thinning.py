"""Fewer points than values, without losing a peak."""

import numpy as np


def extremes(values: np.ndarray, most: int, axis: int = -1) -> np.ndarray:
    """At most ``most`` entries along an axis: of each run of neighbours, the farthest from zero."""
    if values.shape[axis] <= most:
        return values
    firsts = np.arange(most) * values.shape[axis] // most
    low, high = (ufunc.reduceat(values, firsts, axis) for ufunc in (np.fmin, np.fmax))
    return np.where(-low > high, low, high)


def envelope(
    start: np.ndarray, stop: np.ndarray, values: np.ndarray, columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """Cut time into ``columns``. Gives their edges, and (3, column): least, mean and greatest.

    A column that no window touches is NaN, so that nothing is drawn across a gap.
    """
    edges = np.linspace(start.min(), stop.max(), columns + 1)
    first = (np.searchsorted(edges, start, "right") - 1).clip(0, columns - 1)
    spans = (np.searchsorted(edges, stop).clip(max=columns) - first).clip(1)
    column = np.repeat(first - (spans.cumsum() - spans), spans) + np.arange(spans.sum())
    values = np.repeat(values.astype(float), spans)
    low, high = np.full((2, columns), np.nan)
    np.fmin.at(low, column, values)
    np.fmax.at(high, column, values)
    count = np.bincount(column, minlength=columns)
    mean = np.bincount(column, values, columns) / np.where(count, count, np.nan)
    return edges, np.stack([low, mean, high])
