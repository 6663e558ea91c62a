"""Correlograms that say more about the spike sorter than about the two units."""

import numpy as np

DUPLICATED = 0.02  # share of the sparser unit's spikes
SAME_SPIKE = 0.0007  # seconds by which two templates may place one spike apart
REFRACTORY = 0.0011  # seconds within which no cell fires twice
BURST = 0.008  # seconds


def duplicated(counts: np.ndarray, lag: np.ndarray, spikes: int) -> bool:
    """Whether the units hold the same spikes: a peak earlier and thinner than a synapse's."""
    away, excess = np.abs(lag) / max(SAME_SPIKE, 1.1 * (lag[1] - lag[0])), counts - _level(counts)
    peak, rim = excess[away < 1].sum(), excess[(away >= 1) & (away < 3)].sum()
    early = abs(lag[counts.argmax()]) < 0.0005
    return bool(early and peak > max(DUPLICATED * spikes, 10) and rim < 0.15 * peak)


def share_a_pause(counts: np.ndarray, lag: np.ndarray) -> bool:
    """Whether neither unit fires just after the other, as if both were parts of one cell."""
    gap = counts[np.abs(lag) < REFRACTORY]
    # A sparse cell that bursts has few counts far out, and many on both sides of its pause.
    sides = (counts[(way * lag >= REFRACTORY) & (way * lag < BURST)].mean() for way in (-1, 1))
    expected = len(gap) * max(_level(counts), min(sides))
    return bool(expected > 4 and gap.sum() <= 0.12 * expected)


def _level(counts: np.ndarray) -> float:
    quarter = len(counts) // 4
    return (counts[:quarter].sum() + counts[-quarter:].sum()) / (2 * quarter)
