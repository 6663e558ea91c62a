"""Where new sources should start: matched filters of several widths on the residual."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ntm_tlsa.field import Field, Fit, natural_size

GROWTH = 1.6  # of the filters' size from one level to the next
DEPTH = 0.01  # gains below this share of the best may be leftovers of sources found before
KEPT = 1500  # the strongest candidates of each level


class Hotspots:
    """Candidate sources on lattices of growing pitch. Each filter spans a few of its cells."""

    def __init__(self, field: Field):
        self.field = field
        points = field.points
        self._levels = []
        self._single = np.c_[points, np.zeros(len(points))]  # about one point wide
        pitch = 2.0
        while pitch < field.extent:
            corner = ((points - points.min(0) + 0.25) // pitch).astype(np.int64)
            key = np.ravel_multi_index(tuple(corner.T), corner.max(0) + 1)
            _, cell, size = np.unique(key, return_inverse=True, return_counts=True)
            members = np.arange(len(points) + 1)
            pool = sparse.csc_array((np.ones(len(points), np.float32), cell, members))
            middle = pool @ points / size[:, None]
            tree = KDTree(middle)
            pairs = tree.sparse_distance_matrix(tree, 1.8 * pitch, output_type="ndarray")
            height = np.exp(-((pairs["v"] / pitch) ** 2))
            height /= np.sqrt(np.bincount(pairs["i"], height**2 * size[pairs["j"]]))[pairs["i"]]
            filters = sparse.csr_array((height.astype(np.float32), (pairs["i"], pairs["j"])))
            width = np.full(len(middle), np.log(1.2 * pitch**2))  # the cells blur it a little
            self._levels.append((np.c_[middle, width], pool, filters))
            pitch *= GROWTH

    def find(self, fit: Fit, most: int, least_gain: float) -> np.ndarray:
        """Up to ``most`` sources, each of which would lower the loss by over ``least_gain``.

        If that is negative, there are exactly ``most``.
        """
        sources, course = self._candidates(fit, max(KEPT, most))
        center, width = sources[:, :-1].T.copy(), np.exp(sources[:, -1])
        gain = np.einsum("ct,ct->c", course, course)
        found: list[int] = []
        if least_gain > 0:
            least_gain = max(least_gain, DEPTH * gain.max())
        while len(found) < most and gain.max() > least_gain:
            best = int(gain.argmax())
            found.append(best)
            # Its neighbours see the same source. Taking its time course out of theirs removes
            # it whatever its exact shape, and leaves any other source that overlaps it.
            apart = ((center - center[:, best, None]) ** 2).sum(0)
            near = np.flatnonzero(apart < 4 * (width + width[best]))
            own = course[best] / np.sqrt(max(gain[best], 1e-20))
            others = course[near]
            others -= np.outer(others @ own, own)
            course[near], gain[near] = others, np.einsum("ct,ct->c", others, others)
            gain[found] = -np.inf
        return sources[found]

    def _candidates(self, fit: Fit, kept: int) -> tuple[np.ndarray, np.ndarray]:
        """Sources, and the time course that each filter of norm 1 finds in the residual."""
        left = self.field.values
        if len(fit.sources):
            left = np.empty_like(left)
            tiles = self.field.residuals(fit.sources, fit.weights, slopes=False)
            for rows, (_, _, part) in zip(self.field.rows, tiles, strict=True):
                left[rows] = part
        levels = [(self._single, left)]
        levels += [(sources, filters @ (pool @ left)) for sources, pool, filters in self._levels]
        chosen = [self._twins(fit)] if len(fit.sources) else []
        for sources, course in levels:
            best = np.argsort(-np.einsum("ct,ct->c", course, course))[:kept]
            chosen.append((sources[best], course[best]))
        return np.concatenate([c[0] for c in chosen]), np.concatenate([c[1] for c in chosen])

    def _twins(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """The same for a twin beside each source, since no filter sees two that were merged.

        They leave a derivative of their map in the residual, and the twin goes that way.
        """
        size = natural_size(fit.sources)
        own = np.einsum("kakb,ka,kb->kab", self.field.stiffness(fit), size, size)
        power, turn = np.linalg.eigh(own)
        white = turn / np.sqrt(power.clip(0) + 1e-4 * fit.gram.diagonal()[:, None])[:, None]
        seen = white.mT @ (self.field.pulls(fit) * size[:, :, None])
        best = np.linalg.eigh(seen @ seen.mT)[1][:, :, -1:]
        way = (white @ best)[:, :, 0]
        twins = fit.sources + 0.5 * size * way / np.linalg.norm(way, axis=1, keepdims=True)
        return np.clip(twins, *self.field.bounds), (best.mT @ seen)[:, 0].astype(np.float32)
