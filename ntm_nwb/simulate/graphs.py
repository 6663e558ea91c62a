"""Directed graphs of a given density, as masks (source, target) without self-connections."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

REWIRED = 0.2  # the share of a small world's edges that leave the ring


def random_graph(cells: int, density: float, rng: np.random.Generator) -> np.ndarray:
    """Each ordered pair is an edge with probability ``density``."""
    return (rng.random((cells, cells)) < density) & ~np.eye(cells, dtype=bool)


def small_world(cells: int, density: float, rng: np.random.Generator) -> np.ndarray:
    """A ring on which each cell reaches its nearest neighbours, with some edges sent elsewhere."""
    degree = max(1, round(density * (cells - 1)))
    steps = [(step // 2 + 1) * (-1) ** step for step in range(degree)]  # 1, -1, 2, -2, ...
    edges = np.zeros((cells, cells), bool)
    for source, row in enumerate(edges):
        row[(source + np.array(steps)) % cells] = True
        for target in np.flatnonzero(row)[rng.random(degree) < REWIRED]:
            row[target] = False
            row[rng.choice(np.setdiff1d(np.flatnonzero(~row), source))] = True
    return edges


def geometric(cells: int, density: float, rng: np.random.Generator) -> np.ndarray:
    """Cells scattered over a square. The closest pairs are connected in both directions."""
    distance = pdist(rng.random((cells, 2)))
    return squareform(distance.argsort().argsort() < round(density * len(distance)))


GRAPHS = {"random": random_graph, "small-world": small_world, "geometric": geometric}
