"""A two-state Markov chain, and the store of residuals."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def neighbours(ratio: np.ndarray, share: np.ndarray, persistence: np.ndarray) -> np.ndarray:
    """The odds (window, topic) of being on, given the likelihood ``ratio`` of all *other* windows.

    With the chance ``persistence`` a state stays; otherwise it is drawn anew, on with ``share``.
    """
    windows, topics = ratio.shape
    odds = np.empty((windows, topics))
    usual = share / (1 - share)
    for backward in range(2):  # the chain is the same in both directions
        chance = share.copy()
        for step in range(windows):
            window = windows - 1 - step if backward else step
            for topic in range(topics):
                prior, stay = chance[topic] / (1 - chance[topic]), persistence[topic]
                odds[window, topic] = (
                    odds[window, topic] * prior / usual[topic] if backward else prior
                )
                posterior = prior * ratio[window, topic]
                chance[topic] = stay * posterior / (1 + posterior) + (1 - stay) * share[topic]
    return odds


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
