"""Images made of spherical sources, and what the simulators of images share."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb import sources as opening
from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tables import Table
from ntm_nwb.sources.voxels import voxel_table
from ntm_nwb.store.atomic import write_text
from ntm_nwb.store.images import write_image

TR = 2.5  # seconds
VOXEL = 3.0  # mm
WIDTHS = (40.0, 120.0)  # mm², of exp(-distance² / width)


@dataclass(frozen=True)
class ImageSimulation:
    """``truth`` has ``center(source, axis)`` in mm, ``width(source)``, ``map(source, voxel)`` and
    ``weight(image, source)``; the signal is ``weight @ map``. Voxels are in the Recording's order.
    """

    volumes: np.ndarray  # (image, i, j, k)
    truth: xr.Dataset
    events: pd.DataFrame | None = None  # a row for each image

    @property
    def recording(self) -> Recording:
        """What opening the saved runs gives."""
        return self.open()

    def open(self, **options: Any) -> Recording:
        """The same with options of ``ntm.open``, such as ``detrend="off"``."""
        recording = replace(opening.open(self._runs(), **options), name="simulation")
        if self.events is None:
            return recording
        run = self.truth["run"].values
        start = self.events["onset"].to_numpy() + np.array(recording.segments.offsets)[run]
        columns = {name: self.events[name].to_numpy() for name in self.events.columns}
        times = {"start_time": start, "stop_time": start + TR, "run": run + 1}
        return replace(recording, tables={"events": Table.of("events", times | columns)})

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the runs and their events under BIDS names, and return the paths of the runs."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = []
        for run, image in enumerate(self._runs()):
            stem = Path(folder) / f"sub-01_task-simulated_run-{run + 1:02}"
            paths.append(write_image(image, f"{stem}_bold.nii.gz"))
            if self.events is not None:
                own = self.events[self.truth["run"].values == run]
                write_text(f"{stem}_events.tsv", own.to_csv(sep="\t", index=False))
        return paths

    def _runs(self) -> list[Any]:
        import nibabel

        runs, affine = [], np.array(self.truth.attrs["affine"])
        for volumes in np.split(self.volumes, np.flatnonzero(np.diff(self.truth["run"])) + 1):
            image = nibabel.Nifti1Image(np.moveaxis(volumes, 0, -1), affine)
            image.header.set_xyzt_units("mm", "sec")
            image.header.set_zooms((VOXEL, VOXEL, VOXEL, TR))
            runs.append(image)
        return runs


def planted_sources(
    shape: tuple[int, int, int] = (50, 40, 25),
    images: int = 360,
    sources: int = 60,
    noise: float = 0.3,
    seed: int = 0,
) -> ImageSimulation:
    """One run in which every source has a standard normal weight, drawn anew for each image.

    ``noise`` is the SD of the white noise on each voxel. Voxels measure 3 mm.
    """
    rng = np.random.default_rng(seed)
    weight = rng.standard_normal((images, sources))
    return render(shape, weight, np.zeros(images, int), noise, rng)


def render(
    shape: tuple[int, int, int],
    weight: np.ndarray,
    run: np.ndarray,
    noise: float,
    rng: np.random.Generator,
) -> ImageSimulation:
    """Place a source for each column of ``weight`` (image, source), and draw the images."""
    if len(shape) != 3 or min(shape) < 1 or len(weight) < 2 or noise < 0:
        raise NtmError(
            f"cannot simulate {len(weight)} images of shape {shape} with noise {noise}.\n"
            "Give three sizes, two images or more, and noise of 0 or more."
        )
    half = VOXEL * (np.array(shape) - 1) / 2
    affine = np.diag([VOXEL, VOXEL, VOXEL, 1.0])
    affine[:3, 3] = -half
    table = voxel_table({"affine": affine, "shape": shape}, np.arange(np.prod(shape)))
    center = _spread(weight.shape[1], (half - 2 * VOXEL).clip(0), rng)
    width = rng.uniform(*WIDTHS, len(center))
    squared = sum((table[name] - center[:, [at]]) ** 2 for at, name in enumerate("xyz"))
    maps = np.exp(-(squared / width[:, None]).clip(max=60)).astype(np.float32)
    volumes = rng.standard_normal((len(weight), table.rows), np.float32)
    volumes *= noise
    volumes += weight.astype(np.float32) @ maps
    truth = xr.Dataset(
        {
            "center": (("source", "axis"), center, {"units": "mm"}),
            "width": ("source", width, {"units": "mm^2"}),
            "map": (("source", "voxel"), maps),
            "weight": (("image", "source"), weight),
        },
        {"axis": list("xyz"), "voxel": table["id"], "run": ("image", run)},
        {"affine": affine.tolist(), "noise": noise},
    )
    return ImageSimulation(volumes.reshape(-1, *shape), truth)


def _spread(count: int, reach: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random places in a box. Of three draws the loneliest is kept, so that no two coincide."""
    places = rng.uniform(-reach, reach, (count, 3, 3))
    for at in range(1, count):
        nearest = np.linalg.norm(places[at, :, None] - places[:at, 0], axis=2).min(1)
        places[at, 0] = places[at, nearest.argmax()]
    return places[:, 0]
