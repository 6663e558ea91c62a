"""Other runs, read as those were that a stored model was fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.sources.nifti_runs import Runs
from ntm_nwb.sources.voxels import voxel_table


def as_fitted(
    recording: Recording,
    grid: Mapping[str, Any],
    ids: np.ndarray,
    orders: Sequence[int | None] | None,
) -> Recording:
    """NIfTI runs with the model's voxels and its ``orders`` of detrending; other sources as given.

    The automatic masks of two sets of runs are hardly ever the same.
    """
    signal = recording.signals.get("bold")
    if signal is None or not isinstance(runs := signal.read, Runs):
        return recording
    first = runs.images[0]
    fitted = replace(
        first, name="the result", shape=tuple(grid["shape"]), affine=np.array(grid["affine"])
    )
    if misfit := first.misfit(fitted):
        raise NtmError(
            f"the runs and the stored model lie on different grids: {misfit}.\n"
            "Register and resample the runs onto the grid that it was fitted on."
        )
    used, notes = list(runs.orders), list(recording.notes)
    if orders and not set(used) <= set(orders):
        order = None if None in orders else max(one or 0 for one in orders)
        used = [order and min(order, image.volumes - 2) for image in runs.images]
        notes.append(f"Detrending is as for the stored model: {'off' if order is None else order}.")
    if np.array_equal(ids, signal.table["id"]) and used == list(runs.orders):
        return recording
    if absent := len(np.setdiff1d(ids, signal.table["id"])):
        notes.append(
            f"Voxels that are used all the same, as the stored model has them: {absent:,}."
        )
    signal = replace(signal, table=voxel_table(grid, ids), read=Runs(runs.images, ids, used))
    source = {**recording.source, "mask": "the stored model's", "detrend": used}
    return replace(recording, signals={signal.name: signal}, source=source, notes=tuple(notes))
