"""Rows of a matrix as directions."""

import numpy as np


def apart(vectors: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Each row without what the rows marked in its row of ``rivals`` explain, at unit length."""
    unit = unit_rows(vectors)
    alike, mixing = unit @ unit.T, np.eye(len(unit), dtype=np.float32)
    for row, others in enumerate(rivals & ~np.eye(len(unit), dtype=bool)):
        among = alike[np.ix_(others, others)] + 0.01 * np.eye(others.sum())
        mixing[row, others] = -np.linalg.solve(among, alike[others, row])
    return unit_rows(mixing @ unit)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-20)
