"""Where the signals lie, and their images in the units that the fit works in."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

import ntm_nwb as ntm
from ntm_tlsa.field import Field

MOST_IMAGES = 600  # more are replaced by this many principal components


@dataclass(frozen=True)
class Space:
    """The line, plane or volume that the usable signals span, with their spacing as its unit."""

    noun: str  # for the signals
    axes: list[str]
    position: np.ndarray  # (unit, axis), NaN where unknown
    used: np.ndarray  # (unit,): has a position, and varies
    origin: np.ndarray  # (axis,)
    frame: np.ndarray  # (dimension, axis), orthonormal
    spacing: float

    @classmethod
    def of(cls, activity: xr.DataArray) -> "Space":
        noun = activity.attrs.get("axis", "unit") + "s"
        axes = _axes(activity)
        if not axes:
            raise ntm.NtmError(
                f"tlsa places sources in space, but these {noun} have no positions, or all have "
                "the same.\nUse a source whose electrodes, ROIs or voxels have coordinates (in "
                "a DataArray, x, y and z), or --method pca or fa."
            )
        position = np.stack([activity[f"unit_{axis}"].values for axis in axes], 1).astype(float)
        used = np.isfinite(position).all(1) & (activity.values != activity.values[0]).any(0)
        places = np.unique(position[used], axis=0)
        if len(places) < 3:
            raise ntm.NtmError(
                f"the {noun} whose activity varies lie at {len(places)} different positions, and "
                "a source needs 3.\nSelect more of them, or use --method pca or fa."
            )
        origin = places.mean(0)
        _, spread, frame = np.linalg.svd(places - origin, full_matrices=False)
        frame = frame[spread > 1e-4 * spread[0]]
        if len(frame) == len(axes):
            frame = np.eye(len(axes))
        gaps = KDTree(places).query(places[:: 1 + len(places) // 2000], 2)[0][:, 1]
        # Units that share a channel may lie far closer together than anything can be resolved.
        least = np.linalg.norm(np.ptp(places, axis=0)) / len(places) ** (1 / len(frame)) / 30
        return cls(noun, axes, position, used, origin, frame, max(np.median(gaps), least))

    @property
    def points(self) -> np.ndarray:
        return (self.position[self.used] - self.origin) @ self.frame.T / self.spacing

    def outside(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Centres and widths in the positions' units."""
        center = self.origin + self.spacing * sources[:, :-1] @ self.frame
        return center, np.exp(sources[:, -1]) * self.spacing**2

    def inside(self, center: np.ndarray, width: np.ndarray) -> np.ndarray:
        points = (center - self.origin) @ self.frame.T / self.spacing
        return np.c_[points, np.log(width / self.spacing**2)]

    def standardised(self, activity: xr.DataArray) -> tuple[np.ndarray, float]:
        """The used signals (image, point) about their means, with variance 1; and the divisor."""
        images = activity.values.compress(self.used, 1).astype(np.float32, copy=False)
        images -= images.mean(0, dtype=float).astype(np.float32)
        peak = float(max(images.max(), -images.min()))
        images /= peak  # first, so that no square overflows or vanishes
        spread = (_squares(images) / images.size) ** 0.5
        images /= spread
        return images, peak * spread


def condensed(points: np.ndarray, images: np.ndarray, rng: np.random.Generator) -> Field:
    """A field of these images, or of fewer that have the same main directions of variance."""
    if len(images) <= MOST_IMAGES:
        return Field(points, images)
    if len(points) <= MOST_IMAGES:  # nothing is lost
        return Field(points, np.asarray(np.linalg.qr(images, mode="r")), len(images))
    basis = rng.standard_normal((len(images), MOST_IMAGES), np.float32)
    basis = np.linalg.qr(images @ (images.T @ basis))[0]
    kept = basis.T @ images
    return Field(points, kept, len(images), max(_squares(images) - _squares(kept), 0.0))


def _squares(images: np.ndarray) -> float:
    return float(np.einsum("tp,tp->t", images, images).sum(dtype=float))


def _axes(activity: xr.DataArray) -> list[str]:
    """x, y and z if they tell the signals apart, and otherwise depth."""
    known = {
        axis: values[np.isfinite(values)]
        for axis in ("x", "y", "z", "depth")
        if f"unit_{axis}" in activity.coords
        and np.isfinite(values := activity[f"unit_{axis}"].values.astype(float)).any()
    }
    varying = [axis for axis, values in known.items() if np.ptp(values) > 0]
    if not varying or varying == ["depth"]:
        return varying
    axes = [axis for axis in known if axis != "depth"]
    if len(axes) == 1 and "depth" in varying:  # x lies across a probe, and y along it
        return ["x", "depth"] if axes == ["x"] else ["depth"]
    return axes
