"""The inner loop of LDA. Topics are the contiguous axis, so that it runs on vector units."""

import numpy as np
from numba import njit

# A token must not vouch for its own topic, or short documents overfit. Collapsed updates take it
# out of its document's counts, which needs a stored vector for every token. Discounting the
# counts does the same job with none, and it takes out a few, since tokens come in bursts.
DISCOUNT = np.float32(4)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def sweep(
    indptr: np.ndarray,
    words: np.ndarray,
    tokens: np.ndarray,
    documents: np.ndarray,
    weights: np.ndarray,
    mixtures: np.ndarray,
    shares: np.ndarray,
    alpha: np.ndarray,
    rounds: int,
    assigned: np.ndarray,
) -> None:
    """Share out the tokens of some ``documents`` of a CSR block among the topics.

    Updates their ``mixtures`` (document, topic) for ``rounds`` under ``shares`` (word, topic),
    and adds the last round's tokens, weighted, to ``assigned`` (word, topic).
    """
    width = len(alpha)
    prior, total = np.empty(width, np.float32), np.empty(width, np.float32)
    for document in documents:
        weight = weights[document]
        for left in range(rounds - 1, -1, -1):
            for k in range(width):
                count = mixtures[document, k]
                prior[k] = count * count / (count + DISCOUNT) + alpha[k]
                total[k] = 0
            for entry in range(indptr[document], indptr[document + 1]):
                word = words[entry]
                chance = np.float32(1e-30)
                for k in range(width):
                    chance += shares[word, k] * prior[k]
                scale = tokens[entry] / chance
                if left:
                    for k in range(width):
                        total[k] += shares[word, k] * prior[k] * scale
                else:
                    for k in range(width):
                        part = shares[word, k] * prior[k] * scale
                        total[k] += part
                        assigned[word, k] += weight * part
            for k in range(width):
                # Counts that fade into denormal numbers would slow every later pass.
                mixtures[document, k] = max(total[k], np.float32(1e-6))
