"""The inner loop of LDA. Topics are the contiguous axis, so that it runs on vector units."""

import numpy as np
from numba import njit

TINY = np.float32(1e-30)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def sweep(
    indptr,
    words,
    tokens,
    documents,
    weights,
    mixtures,
    word_topic,
    scale,
    alpha,
    beta,
    fresh,
    rounds,
) -> None:
    width = len(alpha)
    share = np.empty(width, np.float32)
    prior = np.empty(width, np.float32)
    total = np.empty(width, np.float32)
    for document in documents:
        mixture = mixtures[document]
        for turn in range(rounds):
            weight = weights[document] if turn == rounds - 1 else np.float32(0)
            for k in range(width):
                prior[k] = (mixture[k] + alpha[k]) * scale[k]
                total[k] = 0
            for entry in range(indptr[document], indptr[document + 1]):
                word = words[entry]
                norm = TINY
                for k in range(width):
                    share[k] = (word_topic[word, k] + beta) * prior[k]
                    norm += share[k]
                inverse = np.float32(1) / norm
                norm = TINY
                for k in range(width):
                    own = share[k] * inverse
                    share[k] = (
                        (max(word_topic[word, k] - own, np.float32(0)) + beta)
                        * (max(mixture[k] - own, np.float32(0)) + alpha[k])
                        * scale[k]
                    )
                    norm += share[k]
                inverse = tokens[entry] / norm
                for k in range(width):
                    part = share[k] * inverse
                    total[k] += part
                    fresh[word, k] += weight * part
            for k in range(width):
                mixture[k] = total[k]
