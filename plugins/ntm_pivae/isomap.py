"""Landmark Isomap: an unfolded first guess at the latents, and their number."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial.distance import cdist

from ntm_pivae.inputs import principal_axes

NODES, LANDMARKS, NEIGHBOURS, AXES = 2500, 120, 20, 20
MOST_CHOSEN, JUDGED = 8, 1000
DETOUR = 10  # times its length: a path that is still preferred to a doubtful edge


def unfold(points: np.ndarray, dimensions: int) -> np.ndarray:
    """(point, dimension), with a mean variance of 1, whose distances follow the data's surface."""
    # Not the fit's seed: runs that differ in theirs should still find the same arrangement.
    nodes = np.random.default_rng(0).permutation(len(points))[:NODES]
    points = (points - points[nodes].mean(0)) @ principal_axes(points[nodes], max(AXES, dimensions))
    # Axes that hold only noise would choose the neighbours at random.
    variance = points.var(0) + 1e-12
    if len(variance) >= AXES:
        points = points * np.sqrt(1 - 0.9 * variance.min() / variance)
    near = _nearest(points, points[nodes], 8)
    calm = points[nodes][near[nodes]].mean(1)  # or noise would open short cuts
    # One short cut folds the map, and one bridge too few flattens an island. Neither graph is safe
    # from both, so the map is taken in which neighbours are most alike.
    plain = _graph(calm)
    maps = [_placed(graph, dimensions)[near].mean(1) for graph in (plain, _wary(plain))]
    placed = min(maps, key=lambda one: _error(one[nodes], points[nodes], 10))
    placed -= placed.mean(0)
    return (placed / (placed.std() or 1)).astype(np.float32)


def dimension_scores(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For 1, 2, ... coordinates from half of the columns: how much of the others they predict."""
    most = min(MOST_CHOSEN, points.shape[1] // 2)
    halves = np.array_split(points[:, rng.permutation(points.shape[1])], 2, axis=1)
    errors = np.zeros(most)
    for seen, hidden in (halves, halves[::-1]):
        placed = unfold(seen, most)
        for count in range(1, most + 1):
            errors[count - 1] += _error(placed[:, :count], hidden, 20)
    return 1 - errors / (((points[:JUDGED] - points.mean(0)) ** 2).sum() or 1)


def _error(placed: np.ndarray, points: np.ndarray, neighbours: int) -> float:
    """Of predicting the first points by the mean of the others that are placed nearest."""
    near = _nearest(placed[:JUDGED], placed, neighbours, skip_self=True)
    return ((points[:JUDGED] - points[near].mean(1)) ** 2).sum()


def _placed(graph: csr_array, dimensions: int) -> np.ndarray:
    """Classical scaling of the nodes' distances from the first of them, the landmarks."""
    squared = dijkstra(graph, False, np.arange(min(LANDMARKS, graph.shape[0]))) ** 2
    squared -= squared.mean(0)
    squared -= squared[:, : len(squared)].mean(1, keepdims=True)
    size, axes = np.linalg.eigh(-squared[:, : len(squared)] / 2)
    size, axes = size[::-1][:dimensions], axes[:, ::-1][:, :dimensions]
    placed = np.zeros((graph.shape[0], dimensions))
    placed[:, : len(size)] = squared.T @ axes / np.sqrt(size.clip(1e-3 * size[0] + 1e-12))
    return placed


def _wary(graph: csr_array) -> csr_array:
    """With longer edges where a stray point may join distant parts: one-sided, long or lonely."""
    edges, joined = graph.tocoo(), (graph > 0).astype(np.float32)
    ends, length = (edges.row, edges.col), edges.data
    mutual, common = joined[ends[::-1]] > 0, (joined @ joined.T)[ends]
    trusted = mutual & (common >= NEIGHBOURS / 5) & (length < np.quantile(length, 0.97))
    return csr_array((np.where(trusted, length, DETOUR * length), ends), graph.shape)


def _nearest(
    points: np.ndarray, among: np.ndarray, count: int, skip_self: bool = False
) -> np.ndarray:
    """Places (point, count) in ``among``, which begins with the points if ``skip_self``."""
    count, found = min(count, len(among) - skip_self), []
    for first in range(0, len(points), 1024):
        block = points[first : first + 1024]
        distance = (among**2).sum(1) - 2 * block @ among.T
        if skip_self:
            distance[np.arange(len(block)), first + np.arange(len(block))] = np.inf
        found.append(np.argpartition(distance, count - 1, axis=1)[:, :count].copy())
    return np.concatenate(found)


def _graph(points: np.ndarray) -> csr_array:
    """Each point joined to its neighbours, and islands by their shortest bridges."""
    near = _nearest(points, points, NEIGHBOURS, skip_self=True)
    source, target = np.arange(len(points)).repeat(near.shape[1]), near.ravel()
    while True:
        length = np.linalg.norm(points[source] - points[target], axis=1) + 1e-6
        ends = source.astype(np.int32), target.astype(np.int32)
        graph = csr_array((length.astype(float), ends), (len(points),) * 2)
        islands, island = connected_components(graph, directed=False)
        if islands == 1:
            return graph
        for own in range(islands):
            inside, outside = np.flatnonzero(island == own), np.flatnonzero(island != own)
            i, j = divmod(cdist(points[inside], points[outside]).argmin(), len(outside))
            source, target = np.r_[source, inside[i]], np.r_[target, outside[j]]
