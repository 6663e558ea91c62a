"""The forward-backward recursion of a two-state Markov chain."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def neighbours(ratio: np.ndarray, share: np.ndarray, persistence: np.ndarray) -> np.ndarray:
    """The odds (window, topic) of being on, given the likelihood ``ratio`` of all *other* windows.

    With the chance ``persistence`` a state stays; otherwise it is drawn anew, on with ``share``.
    """
    windows, topics = ratio.shape
    odds = np.empty((windows, topics))
    for topic in range(topics):
        usual, stay = share[topic], persistence[topic]
        for backward in range(2):  # the chain is the same in both directions
            chance = usual
            for step in range(windows):
                window = windows - 1 - step if backward else step
                prior = chance / (1 - chance)
                if backward:
                    odds[window, topic] *= prior * (1 - usual) / usual
                else:
                    odds[window, topic] = prior
                posterior = prior * ratio[window, topic]
                chance = stay * posterior / (1 + posterior) + (1 - stay) * usual
    return odds
