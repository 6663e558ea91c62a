"""The leading directions of a covariance, found in a subspace that grows with each product.

This is Davidson's method. PCA looks for the directions of most variance. Factor analysis looks
for those of most variance in proportion to the private variances, and then updates these.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

SPARE = 6  # directions beyond those wanted, which speed up the last of them
KEPT = 5  # the subspace keeps this many times the directions of one product
LEAST_PRIVATE = 1e-4  # share of a unit's variance; a unit that is a factor would reach zero
TOLERANCE = 1e-6  # change in a private share at which factor analysis has converged
MOST_ROUNDS = 1000


@dataclass(frozen=True)
class Search:
    """Everything is in scaled units: activity times ``scale``, which is 0 for silent units."""

    components: int
    factors: bool  # factor analysis, for which the units must be standardised
    scale: np.ndarray  # (unit,)
    private: np.ndarray  # (unit,); stays 1 for PCA
    basis: np.ndarray  # (unit, direction), best first
    image: np.ndarray  # the covariance times the basis
    values: np.ndarray  # (direction,) variance along the basis, over private variance

    @classmethod
    def start(cls, components: int, factors: bool, scale: np.ndarray) -> Self:
        nothing = np.empty((len(scale), 0))
        return cls(components, factors, scale, np.ones(len(scale)), nothing, nothing, np.empty(0))

    def proposal(self) -> np.ndarray:
        """Orthonormal directions, outside the basis, in which the best ones would improve."""
        width = self.components + SPARE
        if not len(self.values):
            # A fixed start, so that the result does not depend on the seed.
            start = np.random.default_rng(0).standard_normal((len(self.scale), width))
            return np.linalg.qr(start)[0]
        wanted = self.image[:, :width] / self.private[:, None]
        return np.linalg.qr(np.hstack([self.basis, wanted]))[0][:, len(self.values) :]

    def scaled(self, directions: np.ndarray) -> np.ndarray:
        return directions * self.scale[:, None]

    def extended(self, directions: np.ndarray, product: np.ndarray, rounds: int = 1) -> Self:
        """Add ``directions``, given the raw covariance times their ``scaled`` form."""
        from scipy.linalg import eigh

        basis = np.hstack([self.basis, directions])
        image = np.hstack([self.image, self.scaled(product)])
        inner, size = basis.T @ image, basis.shape[1]
        best = (max(0, size - KEPT * (self.components + SPARE)), size - 1)
        search = self
        for _ in range(rounds if self.factors else 1):
            metric = basis.T @ (basis * search.private[:, None])
            values, turn = eigh((inner + inner.T) / 2, metric, subset_by_index=best)
            turn = turn[:, ::-1]
            search = replace(search, basis=basis @ turn, image=image @ turn, values=values[::-1])
            if self.factors:
                private = (1 - np.square(search.loading()).sum(1)).clip(LEAST_PRIVATE)
                search = replace(search, private=private)
        return search

    def solved(self, covariance: np.ndarray) -> Self:
        """Search to the end, with the whole covariance at hand."""
        search = self.extended(np.eye(len(covariance)), covariance * self.scale)
        for _ in range(MOST_ROUNDS if self.factors else 0):
            before, directions = search.private, search.proposal()
            search = search.extended(directions, covariance @ self.scaled(directions))
            if np.abs(search.private - before).max() < TOLERANCE:
                break
        return search

    def loading(self) -> np.ndarray:
        """(unit, component): orthonormal axes, or each factor's effect on the units."""
        image, values = self.image[:, : self.components], self.values[: self.components]
        if self.factors:
            return image * np.sqrt((values - 1).clip(0)) / values.clip(1)
        # The image is one product nearer to the axes than the basis is. Past the rank of the
        # activity it holds only rounding errors, and the basis takes over.
        floor = 1e-9 * values[0] + 1e-300
        axes = (image + floor * self.basis[:, : self.components]) / np.sqrt(values.clip(floor))
        return np.linalg.svd(axes, full_matrices=False)[0]
