"""What the encoder sees: a window's activity and, if it helps, that around it."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

MOST_INPUTS = 256  # more units than this are reduced to their principal components
NEAR = 0.08  # seconds: the SD of the nearer context. The farther one is four times as wide.
BLOCK = 2048


@dataclass(frozen=True)
class Inputs:
    """Activity as standardised (row, part, input). Part 0 is the window, and the rest context."""

    root: bool  # square roots even out the noise of counts
    axes: np.ndarray | None  # (unit, input); None where each unit is an input
    scales: np.ndarray  # of the context, in windows
    center: np.ndarray  # (part, input)
    gain: np.ndarray

    @classmethod
    def of(cls, activity: xr.DataArray, rows: np.ndarray, root: bool, context: bool) -> "Inputs":
        """Fitted on a sample of these rows."""
        rows = thinned(rows, 5000)
        near = np.clip(NEAR / activity.attrs.get("width", 1), 1, 8)
        scales, axes = near * np.array([1, 4] if context else []), None
        if activity.shape[1] > MOST_INPUTS:
            sample = activity.values[rows]
            axes = principal_axes(np.sqrt(sample) if root else sample, MOST_INPUTS // 2)
        raw = cls(root, axes, scales, np.zeros(1, np.float32), np.ones(1, np.float32))
        sample = raw(activity, rows)
        variance = sample.var(0, dtype=float)
        # Rare units and faint components are not raised to the level of the others.
        floor = (0.1 if axes is None else 1) * variance.mean(1, keepdims=True)
        gain = (variance > 0) / np.sqrt(variance + floor + 1e-60)
        center = sample.mean(0, dtype=float)
        return replace(raw, center=center.astype(np.float32), gain=gain.astype(np.float32))

    def alone(self) -> "Inputs":
        """Without context."""
        return replace(self, scales=self.scales[:0], center=self.center[:1], gain=self.gain[:1])

    def __call__(self, activity: xr.DataArray, rows: np.ndarray) -> np.ndarray:
        values, stretch, blocks = activity.values, stretches(activity), []
        for first in range(0, len(rows), BLOCK):
            block = rows[first : first + BLOCK]
            parts = [values[block], *(_around(stretch, block, s) @ values for s in self.scales)]
            stack = np.stack(parts, 1, dtype=np.float32)
            stack = np.sqrt(stack) if self.root else stack
            stack = stack if self.axes is None else stack @ self.axes
            blocks.append((stack - self.center) * self.gain)
        return np.concatenate(blocks)

    def to_dataset(self) -> xr.Dataset:
        state = xr.Dataset(
            {
                "poisson": self.root,
                "context": ("part", np.r_[0, self.scales]),
                "input_center": (("part", "input"), self.center),
                "input_gain": (("part", "input"), self.gain),
            }
        )
        return state if self.axes is None else state.assign(axes=(("unit", "input"), self.axes))

    @classmethod
    def stored(cls, state: xr.Dataset) -> "Inputs":
        axes = state["axes"].values if "axes" in state else None
        center, gain = state["input_center"].values, state["input_gain"].values
        return cls(bool(state["poisson"]), axes, state["context"].values[1:], center, gain)


def context_helps(inputs: np.ndarray, target: np.ndarray | None, held: np.ndarray) -> bool:
    """Whether ridge regression predicts the held rows better with the context than without.

    With no labels as the target, half of the inputs predict the other half.
    """
    if target is None:
        inputs, target = inputs[:, :, ::2], inputs[:, 0, 1::2]
    if held.all() or not held.any():
        return False
    target = target - target[~held].mean(0)

    def error(x: np.ndarray) -> float:
        size, axes = np.linalg.eigh(x[~held].T @ x[~held])
        fitted, shown = axes.T @ (x[~held].T @ target[~held]), x[held] @ axes
        ridges = (~held).sum() * np.array([0.01, 0.1, 1, 10, 1e3], np.float32)
        return min(((shown / (size + r) @ fitted - target[held]) ** 2).sum() for r in ridges)

    gain = 0.01 + 2 / held.sum()  # what luck can do
    return bool(error(inputs.reshape(len(inputs), -1)) < (1 - gain) * error(inputs[:, 0]))


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of them, in order, and in no rhythm that a cycle of trials could share."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def stretches(windows: xr.DataArray | xr.Dataset) -> np.ndarray:
    """Without that coordinate, no window has a neighbour."""
    if "stretch" not in windows.coords:
        return np.arange(windows.sizes["window"])
    return np.r_[0, np.cumsum(np.diff(windows["stretch"].values) != 0)]


def principal_axes(points: np.ndarray, count: int) -> np.ndarray:
    """(column, axis), fewer than ``count`` if there are fewer points or columns."""
    centered = points - points.mean(0)
    if points.shape[1] <= 2 * MOST_INPUTS:
        return np.linalg.eigh(centered.T @ centered)[1][:, ::-1][
            :, : min(count, len(points))
        ].copy()
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(centered, min(count, len(points)), n_iter=3, random_state=0)[2].T


def _around(stretch: np.ndarray, rows: np.ndarray, scale: float) -> csr_array:
    """(row, window): Gaussian weights that sum to 1 within each row's own stretch."""
    lag = np.arange(-int(3 * scale), int(3 * scale) + 1)
    near = rows[:, None] + lag
    inside = near.clip(0, len(stretch) - 1)
    weight = np.exp(-0.5 * (lag / scale) ** 2).astype(np.float32)
    weight = weight * ((near == inside) & (stretch[inside] == stretch[rows, None]))
    weight /= weight.sum(1, keepdims=True)
    first = np.arange(len(rows) + 1) * len(lag)
    return csr_array((weight.ravel(), inside.ravel(), first), (len(rows), len(stretch)))
