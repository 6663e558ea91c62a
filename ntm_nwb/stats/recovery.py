"""How well found edges match true ones."""

import numpy as np
import xarray as xr

MOST_POINTS = 200


def edge_recovery(
    true: np.ndarray, edge: np.ndarray, score: np.ndarray, signed: bool = True
) -> xr.Dataset:
    """Precision, recall, F1, Matthews correlation, average precision and sign agreement.

    All three arrays are (source, target), and the diagonal is ignored. Only ``sign_agreement``
    looks at signs. What is undefined, such as recall without true edges, is NaN.
    """
    apart = ~np.eye(len(true), dtype=bool)
    true, edge, score = true[apart], edge[apart], score[apart]
    both = (true != 0) & (edge != 0)
    hits, found, real, pairs = np.array(
        [both.sum(), np.count_nonzero(edge), np.count_nonzero(true), len(true)], float
    )
    # Precision changes the average only where a true edge is passed. Ties are passed together.
    levels = np.sort(score[true != 0])[::-1]
    passed = len(levels) - np.searchsorted(levels[::-1], levels)
    precision = passed / (len(score) - np.searchsorted(np.sort(score), levels))
    spread = np.sqrt(found * real * (pairs - found) * (pairs - real))
    with np.errstate(invalid="ignore"):
        figures = {
            "precision": hits / found,
            "recall": hits / real,
            "f1": 2 * hits / (found + real),
            "mcc": (hits * pairs - found * real) / spread if spread else 0.0,
            "average_precision": precision.sum() / real,
            "sign_agreement": (edge[both] * true[both] > 0).sum() / hits if signed else np.nan,
        }
    kept = np.linspace(0, len(levels) - 1, min(len(levels), MOST_POINTS)).round().astype(int)
    return xr.Dataset(figures).assign(
        curve_precision=("threshold_rank", precision[kept]),
        curve_recall=("threshold_rank", passed[kept] / real),
    )
