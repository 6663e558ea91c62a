"""Voxels on a grid as slices: upright, whatever the affine, and side by side in one image."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from ntm_nwb.report.canvas import Sheet
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.provenance import Grid

MOST_CELLS = 200  # along a side
WIDTH = 9.9  # inches
WORLD = "xyz"


class Stack(NamedTuple):
    """Its axes run across, up and through the slices, each the way that its world axis rises."""

    cells: np.ndarray  # (voxel, 3): the indices of each
    steps: np.ndarray  # (3, 3): a column for each axis, in the world
    corner: np.ndarray
    names: str  # the nearest world axis of each

    @property
    def shape(self) -> np.ndarray:
        return self.cells.max(0) + 1

    def slice(self, values: np.ndarray, level: int) -> np.ndarray:
        image, own = np.full(self.shape[1::-1], np.nan), self.cells[:, 2] == level
        image[self.cells[own, 1], self.cells[own, 0]] = values[own]
        return image

    def middle(self, level: int) -> np.ndarray:
        return self.corner + self.steps @ np.r_[(self.shape[:2] - 1) / 2, level]

    def place(self, points: np.ndarray) -> np.ndarray:
        """World positions (..., 3) as fractional indices."""
        return (points - self.corner) @ np.linalg.inv(self.steps).T

    def rings(self, centres: np.ndarray, radii: np.ndarray, level: int) -> np.ndarray:
        """(sphere, point, 2): where spheres cut a slice. NaN where they miss it or leave it."""
        basis = np.linalg.qr(self.steps)[0].T  # two directions in the slice, and its normal
        away = (centres - self.middle(level)) @ basis[2]
        cut = np.sqrt(np.where(radii > np.abs(away), radii**2 - away**2, np.nan))
        turn = np.linspace(0, 2 * np.pi, 41)
        circle = np.c_[np.cos(turn), np.sin(turn)] @ basis[:2]
        feet = centres - away[:, None] * basis[2]
        points = self.place(feet[:, None] + cut[:, None, None] * circle)[..., :2]
        outside = ((points < -1) | (points > self.shape[:2])).any(2, keepdims=True)
        return np.where(outside, np.nan, points)


class Mosaic(NamedTuple):
    sheet: Sheet
    axes: Axes
    image: np.ndarray
    corners: np.ndarray  # (tile, 2): where each tile's first voxel lies on the axes

    def title(self, tile: int, text: str, height: float) -> None:
        x, y = self.corners[tile]
        self.axes.text(x, y + height, text, size=8, va="bottom")


def read_stack(latents: Latents) -> Stack | None:
    """None unless the units fill at least a plane of a known grid."""
    if not (grid := Grid.of(latents.result)):
        return None
    affine = np.array(grid.affine)
    index = np.nan_to_num(np.stack([latents.of_units(part) for part in "ijk"], 1)).astype(int)
    if not len(index) or (np.ptp(index, axis=0) > 0).sum() < 2:
        return None
    steps, flat = affine[:3, :3].copy(), np.flatnonzero(np.ptp(index, axis=0) == 0)
    corner = affine[:3, 3] + steps @ index.min(0)
    index -= index.min(0)
    for axis in flat:  # a plane may be stored without a thickness
        steps[:, axis] = np.cross(*np.delete(steps, axis, 1).T)
    if np.linalg.matrix_rank(steps) < 3:
        return None
    leaning = np.abs(steps) / np.linalg.norm(steps, axis=0)
    nearest = max(permutations(range(3)), key=lambda axes: leaning[range(3), axes].sum())
    world = sorted(range(3), key=lambda axis: nearest[axis] in flat)
    order = [nearest[axis] for axis in world]
    index, steps = index[:, order], steps[:, order]
    for axis in np.flatnonzero(steps[world, range(3)] < 0):
        corner = corner + steps[:, axis] * index[:, axis].max()
        index[:, axis], steps[:, axis] = index[:, axis].max() - index[:, axis], -steps[:, axis]
    joined = index.max(0) // MOST_CELLS + 1
    corner = corner + steps @ (joined - 1) / 2
    return Stack(index // joined, steps * joined, corner, "".join(WORLD[axis] for axis in world))


def mosaic(stack: Stack, tiles: Sequence[np.ndarray], columns: int, tallest: float) -> Mosaic:
    """A sheet whose one axes has room for the ``tiles`` in rows, and for a title over each."""
    (across, up), rows = stack.shape[:2], -(-len(tiles) // columns)
    cell = np.linalg.norm(stack.steps[:, :2], axis=0)
    pitch = across + max(across // 12, 1)
    cell *= min(WIDTH / (columns * pitch * cell[0]), tallest / (up * cell[1]))  # now in inches
    rise = up + int(np.ceil(0.24 / cell[1]))
    row, column = np.divmod(np.arange(len(tiles)), columns)
    corners = np.c_[column * pitch, (rows - 1 - row) * rise]
    image = np.full((rows * rise, columns * pitch), np.nan)
    for tile, (x, y) in zip(tiles, corners, strict=True):
        image[y : y + up, x : x + across] = tile
    width, height = image.shape[::-1] * cell
    sheet = Sheet.of(height + 0.5)
    axes = sheet.panel(0.25, 0.05, width, height)
    axes.set(xlim=(-0.5, image.shape[1] - 0.5), ylim=(-0.5, image.shape[0] - 0.5))
    axes.set_axis_off()
    return Mosaic(sheet, axes, image, corners)
