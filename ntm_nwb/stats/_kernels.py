"""Compiled loops over fluctuations, pairs, and the store of residuals."""

import numpy as np
from numba import njit

from ntm_nwb.recording._kernels import discounted, expected_discounted

# The power of the local rate that divides a residual: 1/2 suits a change in rate, and 1 added
# spikes. Groups planted in real trains score within 0.02 of their best anywhere between.
QUIET = 0.75
WHOLE_ROWS = 8  # times as fast to read, for each value, as scattered columns


@njit(cache=True, nogil=True, error_model="numpy")
def _sums(values: np.ndarray, before: int, after: int, hop: int, size: int) -> np.ndarray:
    """``size`` sums over [t - before, t + after), for every ``hop``-th t."""
    total, out = np.zeros(len(values) + 1), np.empty(size, np.float32)
    for t in range(len(values)):
        total[t + 1] = total[t] + values[t]
    for t in range(size):
        out[t] = total[min(t * hop + after, len(values))] - total[max(t * hop - before, 0)]
    return out


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def score(
    counts: np.ndarray, seconds: np.ndarray, width: int, hop: int, reach: int, levels: np.ndarray
) -> tuple[float, float, float, float]:
    """Fill ``levels``, and give the offset, unit, skewness and sensitivity of ``Fluctuations``."""
    size, after, overlap = len(levels), reach + 1, width // hop
    for t in range(len(counts)):
        counts[t] *= seconds[t] > 0
    counts, seconds = _sums(counts, 0, width, hop, size), _sums(seconds, 0, width, hop, size)
    near, time = _sums(counts, reach, after, 1, size), _sums(seconds, reach, after, 1, size)
    spikes, exposure = 0.0, 1e-12
    for t in range(size):
        spikes, exposure = spikes + counts[t], exposure + seconds[t]
    if not spikes:
        return 0.0, 0.0, 0.0, 0.0
    # By the method of moments: the negative binomial around the local rate, and the squared
    # coefficient of variation of that rate, from the products of different windows.
    rate, excess, square, drift, products = spikes / exposure, 0.0, 1e-12, 0.0, 1e-12
    for t in range(size):
        mean = near[t] * seconds[t] / max(time[t], 1e-12)
        excess, square = excess + (counts[t] - mean) ** 2 - mean, square + mean**2
        count, length = near[t] - overlap * counts[t], time[t] - overlap * seconds[t]
        drift += (counts[t] - rate * seconds[t]) * (count - rate * length)
        products += rate**2 * seconds[t] * length
    burstiness, drift = max(excess / square, 0.0), max(drift / products, 0.0)
    events = expected = length = usual = 0.0
    for t in range(size):
        if seconds[t] != length:
            length, usual = seconds[t], expected_discounted(rate * seconds[t], burstiness)
        counts[t], seconds[t] = discounted(counts[t], burstiness), usual
        events, expected = events + counts[t], expected + usual
    near, time = _sums(counts, reach, after, 1, size), _sums(seconds, reach, after, 1, size)
    largest = 0.0
    for t in range(size):
        local = near[t] / max(time[t], 1e-12)
        # The posterior mean of the local rate, under a gamma prior around the overall one.
        shrunk = (overlap + drift * near[t]) / (overlap * expected / events + drift * time[t])
        spread = np.sqrt(seconds[t] + 1e-12) * shrunk**QUIET
        counts[t] = (counts[t] - local * seconds[t]) / spread
        largest = max(largest, abs(counts[t]))
    if largest < 1e-3:  # only rounding
        return 0.0, 0.0, 0.0, 0.0
    first = second = third = 0.0
    for t in range(size):
        level = np.rint(counts[t] * 127 / largest)
        levels[t] = level
        first, second, third = first + level, second + level**2, third + level**3
    mean = first / size
    variance, count = max(second / size - mean**2, 1e-9), spikes / size
    skewness = (third / size - 3 * mean * variance - mean**3) / variance**1.5
    return mean, variance**-0.5, skewness, np.sqrt(count / (1 + burstiness * count))


@njit(cache=True, nogil=True)
def read(
    levels: np.ndarray,
    circle: int,
    offset: np.ndarray,
    unit: np.ndarray,
    firsts: np.ndarray,
    out: np.ndarray,
) -> None:
    for signal in range(len(out)):
        first, mean, scale = firsts[signal] % circle, offset[signal], unit[signal]
        head = levels[signal, first : min(first + out.shape[1], circle)]
        row, rest = out[signal], out[signal, len(head) :]
        for t in range(len(head)):
            row[t] = (np.float32(head[t]) - mean) * scale
        for t in range(len(rest)):
            rest[t] = (np.float32(levels[signal, t]) - mean) * scale


@njit(cache=True, nogil=True, fastmath=True)
def epoch_squares(values: np.ndarray, first: int, windows: int, epochs: int) -> np.ndarray:
    out = np.zeros((len(values), epochs), np.float32)
    for epoch in range(epochs):
        low, high = epoch * windows // epochs, (epoch + 1) * windows // epochs
        for signal in range(len(values)):
            own, total = values[signal, max(low - first, 0) : max(high - first, 0)], np.float32(0)
            for t in range(len(own)):
                total += own[t] * own[t]
            out[signal, epoch] = total / (high - low)
    return out


@njit(cache=True, nogil=True, fastmath=True)
def project(score: np.ndarray, precision: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """(2, scale): the score and the precision of a group's strength."""
    members, out = np.nonzero(loadings)[0], np.zeros((2, len(score)))
    squares = loadings * loadings
    for scale in range(len(score)):
        for i in members:
            row, weights = score[scale, i], precision[scale, i]
            first = second = np.float32(0)
            if WHOLE_ROWS * len(members) > len(loadings):
                for j in range(len(row)):
                    first, second = first + loadings[j] * row[j], second + squares[j] * weights[j]
            else:
                for k in members:
                    first, second = first + loadings[k] * row[k], second + squares[k] * weights[k]
            out[0, scale] += loadings[i] * first / 2
            out[1, scale] += squares[i] * second / 2
    return out


@njit(cache=True, nogil=True, fastmath=True)
def subtract(
    score: np.ndarray, precision: np.ndarray, loadings: np.ndarray, strength: np.ndarray
) -> None:
    members = np.nonzero(loadings)[0]
    for scale in np.nonzero(strength)[0]:
        for i in members:
            row, weights = score[scale, i], precision[scale, i]
            own = np.float32(strength[scale] * loadings[i])
            if WHOLE_ROWS * len(members) > len(loadings):
                for j in range(len(row)):
                    row[j] -= own * loadings[j] * weights[j]
            else:
                for k in members:
                    row[k] -= own * loadings[k] * weights[k]


@njit(cache=True, nogil=True)
def pack(
    block: np.ndarray, seen: np.ndarray, pattern: np.ndarray, lengths: np.ndarray, out: np.ndarray
) -> None:
    """Append the ``seen`` values of a ``block`` (window, signal) to the rows of ``out``."""
    for signal in range(len(out)):
        own, row, length = seen[pattern[signal]], out[signal], lengths[signal]
        for window in range(len(block)):
            if own[window]:
                row[length] = block[window, signal]
                length += 1
        lengths[signal] = length


@njit(cache=True, nogil=True)
def unpack(
    steps: np.ndarray,
    lengths: np.ndarray,
    place: np.ndarray,
    seen: np.ndarray,
    pattern: np.ndarray,
    step: np.float32,
    out: np.ndarray,
) -> None:
    """Fill the ``seen`` windows of ``out`` (signal, window), reading in a circle from ``place``."""
    windows = out.shape[1]
    whole = [own.all() for own in seen]
    for signal in range(len(out)):
        at, row = place[signal], out[signal]
        if whole[pattern[signal]] and at + windows < lengths[signal]:
            stored = steps[signal, at : at + windows]
            for window in range(windows):
                row[window] = np.float32(stored[window]) * step
            at += windows
        else:
            for window in range(windows):
                row[window] = 0
                if seen[pattern[signal], window]:
                    row[window] = np.float32(steps[signal, at]) * step
                    at = at + 1 if at + 1 < lengths[signal] else 0
        place[signal] = at
