"""p values from surrogates, and q values from p values."""

import numpy as np
from scipy.stats import false_discovery_control

SMALLEST_P = 1e-12  # surrogates support no finer claim
MOST_RANKED = 2_000_000


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini-Yekutieli, which holds however the tests depend on each other. NaN stays NaN."""
    q = np.full(p.shape, np.nan)
    tested = ~np.isnan(p)
    if tested.any():
        q[tested] = false_discovery_control(p[tested].clip(SMALLEST_P, 1), method="by")
    return q


def topic_q(p: np.ndarray, reliable: np.ndarray) -> np.ndarray:
    """Reliable topics are a family of their own, so that spare candidates cost them nothing."""
    return np.where(reliable, q_values(np.where(reliable, p, np.nan)), q_values(p))


def surrogate_p(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Share of the ``null`` (surrogate, ...) that reaches ``observed``.

    Beyond the largest surrogate the top twentieth is continued as an exponential tail, which
    falls no faster than the tails of these statistics do.
    """
    reached = (null >= observed - 1e-6 * np.abs(observed)).sum(0)
    p = (1 + reached) / (1 + len(null))
    edge = np.quantile(null, 0.95, axis=0)
    scale = np.maximum(np.maximum(null - edge, 0).mean(0) * 20, 0.3 * null.std(0))
    with np.errstate(all="ignore"):
        beyond = p * np.exp((null.max(0) - observed) / scale)
    return np.where((reached == 0) & (scale > 0), beyond, p)


def predictive_p(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """The chance that one more of a few ``null`` values reaches each of the ``observed``.

    Above their median it is exact for an exponential tail of unknown scale, and too large for a
    lighter one. The fewer the values, the more slowly it falls.
    """
    null = np.sort(null)
    top = max(len(null) // 2, min(len(null) - 1, 3))
    edge = null[-top - 1]
    reached = (1 + len(null) - np.searchsorted(null, observed)) / (1 + len(null))
    beyond = (observed - edge).clip(0) / max((null[-top:] - edge).sum(), 1e-9)
    return np.where(observed > edge, (1 + top) / (1 + len(null)) * (1 + beyond) ** -top, reached)


def pooled_p(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Share of one pool of ``null`` values that reaches each of the ``observed``.

    The largest fifty are replaced by an exponential tail, which goes on beyond them.
    """
    null = np.sort(null)
    p = (1 + len(null) - np.searchsorted(null, observed)) / (1 + len(null))
    top = min(50, len(null) // 4)
    edge = null[-top - 1]
    scale = np.mean(null[-top:] - edge)
    if scale > 0:
        beyond = observed > edge
        p[beyond] = (1 + top) / (1 + len(null)) * np.exp((edge - observed[beyond]) / float(scale))
    return p


def sparse_q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini-Hochberg, with five times the smallest q as a floor.

    Where nothing is real, plain FDR control still finds something with a chance equal to the
    rate. The floor makes that five times rarer, and costs nothing once one finding is clear.
    """
    q, ranked = np.ones(len(p), np.float32), np.ones(len(p), bool)
    if len(p) > MOST_RANKED:  # the rest keep a q of one, which spares sorting them
        ranked = p <= np.quantile(p[:: len(p) // MOST_RANKED], MOST_RANKED / len(p))
    if len(p):
        q[ranked] = false_discovery_control(p[ranked]) * (len(p) / ranked.sum())
    return q.clip(np.clip(5 * q.min(initial=1), np.finfo(np.float32).tiny, 1), 1, out=q)
