"""Open NIfTI runs: one signal of voxels, with a segment for each run, and their events."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.segments import Segments
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.survey import Spikes
from ntm_nwb.recording.tables import Table
from ntm_nwb.sources import bids
from ntm_nwb.sources.arrays import slice_rows, slice_trains
from ntm_nwb.sources.nifti_events import run_events
from ntm_nwb.sources.nifti_files import Image, is_nifti
from ntm_nwb.sources.nifti_masks import Tally, air, read_mask
from ntm_nwb.sources.nifti_runs import HELD_BYTES, Runs
from ntm_nwb.sources.nifti_trends import Terms, trend_orders
from ntm_nwb.sources.opening import Opening
from ntm_nwb.sources.sync import Clocks
from ntm_nwb.sources.timeline import Timeline
from ntm_nwb.sources.voxels import voxel_table

RESPONSE_DELAY = 5.0  # seconds
TRIFLE = 100e6  # bytes that are not worth importing distributed for


def open_nifti(given: Sequence[Any], opening: Opening) -> Recording:
    """Open paths or nibabel images as runs, in this order."""
    images, notes = _images(given), list[str]()
    first, name = images[0], bids.shared_name(images)
    tr = bids.repetition_time(images, opening.tr, notes)
    mask, mask_name = (None, "") if opening.mask is None else read_mask(opening.mask, first)
    used, mean, drift, unpacked = _survey(images, mask, notes)
    orders = trend_orders(images, opening.detrend, drift)
    ids = np.flatnonzero(used.reshape(first.shape[:3], order="F"))
    _check_memory(max(images, key=lambda image: image.volumes), len(ids))
    grid = {"affine": first.affine.tolist(), "shape": list(first.shape[:3]), "units": "mm"}
    table = voxel_table(grid, ids)
    runs = Runs(images, ids, orders)
    for run in list(unpacked):
        runs.hold(run, unpacked.pop(run))

    starts = [tr * np.arange(image.volumes) for image in images]
    segments = Segments.of([(0.0, tr * image.volumes) for image in images])
    times = np.concatenate([own + at for own, at in zip(starts, segments.offsets, strict=True)])
    signal = Signals(
        "bold",
        "voxel",
        table,
        len(times),
        partial(slice_rows, times),
        runs,
        None,
        grid,
        RESPONSE_DELAY,
    )
    silence, longest = Spikes(partial(slice_trains, [], None), 0), max(starts, key=len)
    one_run = replace(signal, samples=len(longest), times=partial(slice_rows, longest))
    timeline = Timeline(silence, (one_run,), Segments(), Clocks())
    tables = run_events(images, segments.offsets, tr, timeline, notes)
    source = {
        "name": name,
        "identifier": hashlib.sha256(mean.astype(np.float32).tobytes()).hexdigest()[:16],
        "runs": [image.name for image in images],
        "repetition_time": tr,
        "mask": mask_name or "automatic",
        "detrend": orders,
    }
    return Recording(
        name,
        Table.of("the units", {"id": np.arange(0)}),
        silence,
        tables,
        source=source,
        signals={signal.name: signal},
        segments=segments,
        notes=tuple(dict.fromkeys(notes)),
    )


def _images(given: Sequence[Any]) -> list[Image]:
    if not all(map(is_nifti, given)):
        raise NtmError(
            "NIfTI runs are given together with something else.\nGive only the .nii or .nii.gz "
            "files; their events and sidecars are found beside them."
        )
    images = [Image.of(source, f"image_{place + 1}") for place, source in enumerate(given)]
    files = [image.path for image in images if image.array is None]
    for image in images:
        if image.volumes < 2:
            raise NtmError(
                f"{image.name} is a single 3-D volume, and a run is a 4-D series of them.\n"
                "Join the volumes of a run into one file. If this is a mask, give it with --mask."
            )
        if files.count(image.path) > 1:
            raise NtmError(f"{image.name} is given twice.\nGive each run once.")
        if misfit := image.misfit(images[0]):
            raise NtmError(
                f"the runs lie on different grids: {misfit}.\n"
                "Register and resample them onto one grid, or analyse them apart."
            )
    return images


def _survey(
    images: Sequence[Image], mask: np.ndarray | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, bool, dict[int, list[np.ndarray]]]:
    """One pass: the voxels to use, the mean image, whether any drifts, and the runs unpacked."""
    size, room = int(np.prod(images[0].shape[:3])), HELD_BYTES
    wanted = np.ones(size, bool) if mask is None else mask
    live, moments, missing, unpacked = wanted.copy(), np.zeros((2, size)), np.zeros(size, int), {}
    drift = False
    for run, image in enumerate(images):
        tally, terms, room = Tally(), Terms(image.volumes), room - 4 * size * image.volumes
        if room >= 0:
            unpacked[run] = list(image.blocks())
        for block in unpacked.get(run) or image.blocks():
            tally.add(block)
            terms.add(block)
        live &= tally.varies
        if not live.any():
            raise NtmError(
                f"every voxel{'' if mask is None else ' in the mask'} is constant or NaN in "
                f"{image.name}{' or an earlier run' if run else ''}.\nCheck the file and the mask."
            )
        drift |= bool(terms.drift(live))
        moments += tally.moments / len(images)
        missing += image.volumes - tally.count
    if dead := (wanted & ~live).sum():
        notes.append(f"Voxels left out for being constant or NaN throughout a run: {dead:,}.")
    if mask is None and (dark := air(moments, live, images[0].shape[:3])).any():
        notes.append(f"Voxels left out as air around the head: {dark.sum():,}; --mask chooses.")
        live &= ~dark
    if holes := missing[live].sum():
        notes.append(f"Values that are NaN or infinite, and count as unobserved: {holes:,}.")
    return live, moments[0], drift, unpacked


def _check_memory(image: Image, voxels: int) -> None:
    if (needed := 8 * voxels * image.volumes) < TRIFLE:
        return
    from distributed import system

    if needed > (memory := system.memory_limit()):  # of this computer, its container or the job
        raise NtmError(
            f"{image.volumes:,} volumes of {voxels:,} voxels in {image.name} need about "
            f"{needed / 1e9:,.1f} GB of the {memory / 1e9:,.1f} GB here.\nGive a smaller --mask."
        )
