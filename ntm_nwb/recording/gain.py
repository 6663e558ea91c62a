"""Which units tell the population's gain.

The plain population rate will not do: a large group moves it too, and dividing by it would
turn that group's rise into everyone else's fall. A gain is in every unit and a group only in
some, so the weighted mean of the units that varies least holds the gain and little else.
"""

import numpy as np
from scipy.optimize import nnls

FEWEST_UNITS = 30  # among fewer, a gain cannot be told from a group
MOST_POOLS = 256  # more units than this are summed into pools of similar rate


def pooled_moments(observed: np.ndarray, expected: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """Of counts (window, unit): the summed products of the pools' surplus, and in a last row the
    pools' summed expectation."""
    units, pool = _pools(rate)
    if not len(units):
        return np.empty((1, 0))
    firsts = np.flatnonzero(np.diff(pool, prepend=-1))
    surplus = np.add.reduceat((observed - expected).take(units, axis=1), firsts, axis=1)
    return np.vstack([surplus.T @ surplus, np.bincount(pool, expected.sum(0)[units])])


def gain_weights(moments: np.ndarray, windows: int, rate: np.ndarray) -> np.ndarray:
    """The weight of each unit's spikes in the gain, from the ``pooled_moments`` of all windows.

    All are zero if there is no gain.
    """
    weights, (units, pool) = np.zeros(len(rate), np.float32), _pools(rate)
    if not len(units):
        return weights
    products, level, pools = moments[:-1], moments[-1] / windows, len(moments) - 1
    covariance = products / windows / np.outer(level, level)  # of rates relative to their mean
    # Poisson noise on the diagonal keeps the weights from fitting chance.
    noise = np.maximum(np.diag(covariance), 1 / level) * (0.1 + 2 * pools / windows)
    root = np.linalg.cholesky(covariance + np.diag(noise)).T
    share = nnls(root, np.linalg.solve(root.T, np.ones(pools)), maxiter=30 * pools)[0]
    share, plain = share / share.sum(), level / level.sum()
    # Where the plain rate tells the same story, no group moves it, and it is the less noisy.
    share = plain + (share - plain) * np.clip(
        (0.92 - _agreement(covariance, share, plain)) / 0.1, 0, 1
    )
    if not _is_shared(covariance, share):
        # A few units may ignore the gain, and then the mean that varies least has lost it.
        if not _is_one_broad_factor(covariance, plain):
            return weights
        share = plain
    per_spike = share / level
    weights[units] = (per_spike / (per_spike @ share))[pool]
    return weights


def _pools(rate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The units that fire, by rising rate, and the pool of each. None if they are too few."""
    units = np.argsort(rate, kind="stable")[np.count_nonzero(rate == 0) :]
    units = units[: len(units) * (len(units) >= FEWEST_UNITS)]
    return units, np.arange(len(units)) * min(len(units), MOST_POOLS) // max(len(units), 1)


def _is_one_broad_factor(covariance: np.ndarray, share: np.ndarray) -> bool:
    """Whether one cause explains most of what units share, and three quarters of them follow it."""
    root = np.sqrt(share)
    values, vectors = np.linalg.eigh(
        np.outer(root, root) * (covariance - np.diag(np.diag(covariance)))
    )
    coupling = vectors[:, -1] / root
    broad = np.mean(coupling / (share @ coupling) > 0.25) > 0.75
    return bool(broad and values[-1] > 4 * values[-2])


def _agreement(covariance: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """The squared correlation of two weighted means, were they free of each unit's own noise."""
    apart = ~np.eye(len(covariance), dtype=bool)
    between, one, other = (
        a @ (covariance * apart) @ b / max(a @ apart @ b, 1e-12)
        for a, b in ((first, second), (first, first), (second, second))
    )
    return between**2 / (one * other) if min(one, other) > 0 else 0.0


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
