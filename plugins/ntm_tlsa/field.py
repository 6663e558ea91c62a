"""Images cut into compact tiles, and the fit of given sources to them.

A source is a row: its centre, then the logarithm of its width. It reaches few tiles, so work
grows with the volume that the sources cover, on grids and on scattered points alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

TILE = 800  # most points in one
REACH = 7.0  # of d^2 / width; beyond it lie 4 millionths of a source's energy
RIDGE = 1e-3  # on weights, which keeps coinciding sources from cancelling each other
FLOOR = 1e-6  # least noise variance, for images of variance 1


@dataclass(frozen=True)
class Fit:
    """Sources with the weights that suit them best."""

    sources: np.ndarray  # (source, axis + 1)
    weights: np.ndarray  # (source, image)
    gram: np.ndarray  # (source, source), with the ridge
    loss: float  # squared residual, with the ridge
    noise: float  # variance of the residual
    slope: np.ndarray  # like sources: minus half the gradient of the loss


class Field:
    """``images`` (image, point) at ``points`` (point, axis), in units of their spacing.

    They may be condensed from ``count`` images, at the price of a sum of squares ``lost``.
    """

    def __init__(self, points: np.ndarray, images: np.ndarray, count: int = 0, lost: float = 0):
        tiles = _split(points, np.arange(len(points)))
        stops = np.cumsum([len(tile) for tile in tiles])
        self.rows = [slice(stop - len(tile), stop) for stop, tile in zip(stops, tiles, strict=True)]
        self.points = points[np.concatenate(tiles)]
        self.count, self._lost = count or len(images), lost
        self.values = np.empty((len(points), len(images)), np.float32)
        for rows, tile in zip(self.rows, tiles, strict=True):
            self.values[rows] = images.take(tile, 1).T
        self._low = np.array([points[tile].min(0) for tile in tiles])
        self._high = np.array([points[tile].max(0) for tile in tiles])
        self._by_axis = np.ascontiguousarray(self.points.T, np.float32)
        low, high = points.min(0), points.max(0)
        self.extent = max(float(np.linalg.norm(high - low)), 1.0)
        margin = 1 + 0.1 * self.extent  # a source may lie just outside the mask
        self.bounds = (
            np.r_[low - margin, np.log(0.25)],
            np.r_[high + margin, 2 * np.log(self.extent)],
        )

    def shapes(
        self, sources: np.ndarray, slopes: bool
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """For each tile: its rows, the sources that reach it, and their maps (source, kind, point).

        Kind 0 is the map. With ``slopes``, its derivatives by each parameter follow.
        """
        center, narrow = sources[:, :-1], np.exp(-sources[:, -1])
        gap = np.maximum(self._low[:, None] - center, center - self._high[:, None]).clip(0)
        reached = (gap**2).sum(2) * narrow < REACH
        center, narrow = center.astype(np.float32), narrow.astype(np.float32)
        for rows, reaches in zip(self.rows, reached, strict=True):
            near = np.flatnonzero(reaches)
            offset = self._by_axis[:, rows] - center[near, :, None]
            power = np.einsum("kap,kap->kp", offset, offset) * narrow[near, None]
            kinds = 1 + slopes * sources.shape[1]
            maps = np.empty((len(near), kinds, offset.shape[2]), np.float32)
            np.exp(-np.minimum(power, 20), out=maps[:, 0])  # subnormal products would be slow
            if slopes:
                np.multiply(offset, (2 * narrow[near, None] * maps[:, 0])[:, None], maps[:, 1:-1])
                np.multiply(power, maps[:, 0], maps[:, -1])
            yield rows, near, maps

    def moments(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The maps' products with each other (plus the ridge) and with the images."""
        gram = RIDGE * np.eye(len(sources))
        overlap = np.zeros((len(sources), self.values.shape[1]))
        for rows, near, maps in self.shapes(sources, slopes=False):
            exact = maps[:, 0].astype(float)
            gram[np.ix_(near, near)] += exact @ exact.T
            overlap[near] += maps[:, 0] @ self.values[rows]
        return gram, overlap

    def residuals(
        self, sources: np.ndarray, weights: np.ndarray, slopes: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each tile: the sources that reach it, their maps, and the residual (point, image)."""
        weights = weights.astype(np.float32)
        for rows, near, maps in self.shapes(sources, slopes):
            left = maps[:, 0].T @ weights[near]
            yield near, maps, np.subtract(self.values[rows], left, left)

    def solve(self, sources: np.ndarray) -> Fit:
        """Eliminate the weights, which leaves a loss in centres and widths alone."""
        gram, overlap = self.moments(sources)
        weights = linalg.cho_solve(linalg.cho_factor(gram), overlap) if len(sources) else overlap
        short, slope, squares = weights.astype(np.float32), np.zeros_like(sources), 0.0
        for near, maps, left in self.residuals(sources, weights, slopes=True):
            squares += np.einsum("pt,pt->p", left, left).sum(dtype=float)
            slope[near] += np.einsum("kap,kp->ka", maps[:, 1:], short[near] @ left.T)
        freedom = self.count * max(len(self.points) - len(sources), 1)
        noise = max((squares + self._lost) / freedom, FLOOR)
        return Fit(sources, weights, gram, squares + RIDGE * (weights**2).sum(), noise, slope)

    def pulls(self, fit: Fit) -> np.ndarray:
        """The product (source, parameter, image) of each map's derivatives with each residual."""
        pull = np.zeros((*fit.sources.shape, self.values.shape[1]), np.float32)
        for near, maps, left in self.residuals(fit.sources, fit.weights, slopes=True):
            seen = maps[:, 1:].reshape(-1, len(left)) @ left
            pull[near] += seen.reshape(len(near), *pull.shape[1:])
        return pull

    def curvature(self, fit: Fit) -> np.ndarray:
        """Half the Gauss-Newton Hessian of the loss, over the sources' parameters in row order."""
        blocks = self.stiffness(fit) * (fit.weights @ fit.weights.T)[:, None, :, None]
        return blocks.reshape(fit.sources.size, -1)

    def stiffness(self, fit: Fit) -> np.ndarray:
        """Products (source, parameter, source, parameter) of the maps' derivatives, without the
        part that a change of weights can imitate."""
        count, size = fit.sources.shape
        products = np.zeros((count, count, size + 1, size + 1), np.float32)
        for _, near, maps in self.shapes(fit.sources, slopes=True):
            flat = maps.reshape(-1, maps.shape[2])
            block = (flat @ flat.T).reshape(len(near), size + 1, len(near), size + 1)
            products[np.ix_(near, near)] += block.transpose(0, 2, 1, 3)
        own = products[:, :, 1:, 1:].transpose(0, 2, 1, 3).reshape(count * size, -1).astype(float)
        cross = products[:, :, 0, 1:].reshape(count, -1).astype(float)
        # The diagonals are raised by more than single precision can have taken away.
        own.flat[:: len(own) + 1] *= 1 + 2e-5
        root = linalg.cholesky(fit.gram * (1 + 2e-5 * np.eye(count)), lower=True)
        absorbed = linalg.solve_triangular(root, cross, lower=True)
        return (own - absorbed.T @ absorbed).reshape(count, size, count, size)


def natural_size(sources: np.ndarray) -> np.ndarray:
    """For each parameter, a change that alters its source noticeably but leaves it in place."""
    size = np.full(sources.shape, 0.7)
    size[:, :-1] *= np.exp(sources[:, -1:] / 2)
    return size


def _split(points: np.ndarray, members: np.ndarray) -> list[np.ndarray]:
    """Halve along the longest side until the tiles are small."""
    if len(members) <= TILE:
        return [np.sort(members)]
    own = points[members]
    half = len(members) // 2
    order = members[np.argpartition(own[:, np.ptp(own, axis=0).argmax()], half)]
    return _split(points, order[:half]) + _split(points, order[half:])
