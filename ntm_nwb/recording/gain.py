"""Which units tell the population's gain.

The plain population rate will not do: a large group moves it too, and dividing by it would
turn that group's rise into everyone else's fall. A gain is in every unit and a group only in
some, so the weighted mean of the units that varies least holds the gain and little else.
"""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import nnls

FEWEST_UNITS = 30  # among fewer, a gain cannot be told from a group
MOST_POOLS = 256  # more units than this are summed into pools of similar rate


def gain_weights(blocks: Iterable[tuple[np.ndarray, np.ndarray]], rate: np.ndarray) -> np.ndarray:
    """The weight of each unit's spikes in the gain; all zero if there is no gain.

    ``blocks`` gives observed and expected counts (window, unit).
    """
    weights = np.zeros(len(rate), np.float32)
    units = np.argsort(rate, kind="stable")[np.count_nonzero(rate == 0) :]
    if len(units) < FEWEST_UNITS:
        return weights
    pools = min(len(units), MOST_POOLS)
    pool = np.arange(len(units)) * pools // len(units)
    firsts = np.searchsorted(pool, np.arange(pools))
    products, level, windows = np.zeros((pools, pools)), np.zeros(pools), 0
    for observed, expected in blocks:
        surplus = np.add.reduceat((observed - expected)[:, units], firsts, axis=1)
        products += surplus.T @ surplus
        level += np.bincount(pool, expected.sum(0)[units])
        windows += len(surplus)
    level /= windows
    covariance = products / windows / np.outer(level, level)  # of rates relative to their mean
    # Poisson noise on the diagonal keeps the weights from fitting chance.
    noise = np.maximum(np.diag(covariance), 1 / level) * (0.1 + 2 * pools / windows)
    root = np.linalg.cholesky(covariance + np.diag(noise)).T
    share = nnls(root, np.linalg.solve(root.T, np.ones(pools)), maxiter=30 * pools)[0]
    share, plain = share / share.sum(), level / level.sum()
    # Where the plain rate varies hardly more, no group moves it, and it is the less noisy.
    excess = (plain @ covariance @ plain) / max(share @ covariance @ share, 1e-12)
    share = plain + (share - plain) * np.clip((excess - 1.1) / 0.2, 0, 1)
    if _is_shared(covariance, share):
        per_spike = share / level
        weights[units] = (per_spike / (per_spike @ share))[pool]
    return weights


def _is_shared(covariance: np.ndarray, share: np.ndarray) -> bool:
    """Whether even the two most different halves of the weighted units rise and fall together."""
    used = share > 0
    covariance, share = covariance[np.ix_(used, used)], share[used]
    if len(share) < 6:
        return False
    pairs = np.outer(share, share) * ~np.eye(len(share), dtype=bool)
    average = np.average(covariance, weights=pairs)
    if average < 0.2 * np.square(share) @ np.diag(covariance):  # lost in its own noise
        return False
    contrast = np.linalg.eigh(np.sqrt(pairs) * (covariance - average))[1][:, -1] > 0
    across = pairs * (contrast[:, None] != contrast)
    return not across.any() or bool(np.average(covariance, weights=across) > 0.6 * average)
