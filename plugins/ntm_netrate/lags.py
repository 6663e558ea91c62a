"""Bins of the delay from a source's spike, and the shapes that are tabulated on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

HORIZON = 0.02  # seconds
LEAST_STEPS = 8  # of a coarse clock within the horizon
BINS = 100  # within the horizon, where the clock allows
SLACK = 1e-6  # seconds; keeps sampled times off the edges of bins, even on a Unix clock
# The peaks of the mixed kernel's parts and of the tested shapes, as shares of the horizon.
MIXED_PEAKS = np.array([0.05, 0.09, 0.15, 0.25, 0.45])
TESTED_PEAKS = np.array([0.09, 0.05, 0.17, 0.14, 0.26])  # three broad, then two sharp and late
TESTED_ORDERS = np.array([1, 3, 2, 10, 14])
# Each one's share of the level of a test. They overlap, so the shares add up to more than 1.
TESTED_SHARES = np.array([0.4, 0.05, 0.7, 0.15, 0.1])
EARLY_SHAPES, LATE_SHAPES = 4, 9


@dataclass(frozen=True)
class Lags:
    """Bins that reach to twice the ``horizon``: a source acts in the first half only."""

    horizon: float
    resolution: float

    @property
    def first(self) -> float:
        """The shortest delay. Spikes in one step of the clock have no order."""
        return self.resolution / 2 + SLACK

    @property
    def width(self) -> float:
        width = self.horizon / BINS
        return (
            self.resolution * max(1, round(width / self.resolution)) if self.resolution else width
        )

    @property
    def reach(self) -> float:
        """The longest delay at which a source acts: the horizon, as an edge of the bins."""
        return float(self.edges[len(self.edges) // 2])

    def bin(self, delay: np.ndarray) -> np.ndarray:
        """The last bin stands for all longer delays."""
        return ((delay - self.first) / self.width).astype(int).clip(0, len(self.edges) - 2)

    @cached_property
    def edges(self) -> np.ndarray:
        return self.first + self.width * np.arange(2 * round(self.horizon / self.width) + 1)

    @property
    def centres(self) -> np.ndarray:
        return self.edges[:-1] + self.width / 2 - SLACK

    @cached_property
    def mixed(self) -> np.ndarray:
        """The parts of the mixed kernel (bin, part), each a density over the horizon."""
        parts = self._bumps(MIXED_PEAKS, 6) * (self.centres < self.reach)[:, None]
        return parts / (self.width * parts.sum(0))

    @cached_property
    def tested(self) -> np.ndarray:
        """Shapes (bin, shape) of the rise in log hazard that an edge causes."""
        return self._bumps(TESTED_PEAKS, TESTED_ORDERS)

    @cached_property
    def smooth(self) -> np.ndarray:
        """Orthonormal shapes (bin, shape) that span what varies slowly with the delay.

        The last ``late`` of them lie beyond half the horizon, where few edges still act.
        """
        split, covariance = len(self.centres) // 4, self.covariance(0.2)
        early = np.linalg.eigh(covariance[:split, :split])[1][:, -EARLY_SHAPES:]
        return block_diag(early, np.linalg.eigh(covariance[split:, split:])[1][:, -self.late :])

    @property
    def late(self) -> int:
        return min(LATE_SHAPES, len(self.centres) - len(self.centres) // 4)

    def covariance(self, length: float) -> np.ndarray:
        """Of a curve (bin, bin) that changes over ``length`` horizons."""
        apart = np.subtract.outer(self.centres, self.centres) / self.horizon
        return np.exp(-0.5 * (apart / length) ** 2)

    def _bumps(self, peaks: np.ndarray, order: int | np.ndarray) -> np.ndarray:
        late = self.centres[:, None] / (self.horizon * peaks)
        bumps = (late * np.exp(1 - late)) ** order
        return bumps / bumps.max(0)
