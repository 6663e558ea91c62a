"""Which labels share a grid, and which combinations of their values occur."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.stats.label_axis import LabelAxis

LEVELS = {1: 64, 2: 20, 3: 8}  # along each axis, by the number of labels in a joint one
MOST_CROSSED = 256  # cells, beyond which a further category gets a grid of its own
MOST_CATEGORIES = 4000


def trial_numbers(windows: xr.DataArray | xr.Dataset) -> np.ndarray:
    """Each window's trial, numbered from 0. A window outside any trial is one of its own."""
    alone = np.arange(-windows.sizes["window"], 0)
    trial = windows["trial"].values if "trial" in windows.coords else alone
    return np.unique(np.where(trial < 0, alone, trial), return_inverse=True)[1]


def combinations(axes: Sequence[LabelAxis], labels: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """A number for each window's combination of levels, and whether it has them all."""
    codes = np.array([axis.codes(labels[axis.name]) for axis in axes])
    shape = [len(axis.levels) for axis in axes]
    return np.ravel_multi_index(tuple(codes.clip(0)), shape), codes.min(0) >= 0


def occupied(axes: list[LabelAxis], labels: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The levels (cell, axis) of the combinations that occur, and each window's cell or -1."""
    keys, known = combinations(axes, labels)
    own = np.unique(keys[known])
    index = np.stack(np.unravel_index(own, [len(axis.levels) for axis in axes]), 1)
    return index, np.where(known, np.searchsorted(own, keys), -1)


def bundle_labels(labels: xr.Dataset) -> list[list[LabelAxis]]:
    """Joint labels stay together. A category joins another label while the cells stay few and full.

    Place cells, say, are tuned to position and direction at once, and to neither alone.
    """
    joint: dict[tuple[str, bool], list[xr.DataArray]] = {}
    for name, label in labels.data_vars.items():
        if label.dims == ("window",) and label.notnull().any():
            shared = label.attrs.get("joint", "") if label.attrs["kind"] != "category" else ""
            joint.setdefault((shared or str(name), bool(shared)), []).append(label)
    bundles = []
    for group in joint.values():
        whole = len(group) in LEVELS and np.all([v.notnull() for v in group], 0).any()
        for part in [group] if whole else [[label] for label in group]:
            bundles.append([LabelAxis.over(label, LEVELS[len(part)]) for label in part])
    merged: list[list[LabelAxis]] = []
    for bundle in sorted(bundles, key=lambda axes: axes[0].kind == "category"):
        if len(bundle[0].levels) > MOST_CATEGORIES:
            raise NtmError(
                f'label "{bundle[0].name}" has {len(bundle[0].levels):,} categories, and at most '
                f"{MOST_CATEGORIES:,} can be decoded.\nUse a label that groups them."
            )
        hosts = merged if bundle[0].kind == "category" else []
        host = next((axes for axes in hosts if _can_cross(axes, bundle[0], labels)), None)
        if host is None:
            merged.append(bundle)
        else:
            host.extend(bundle)
    return merged


def _can_cross(axes: list[LabelAxis], category: LabelAxis, labels: xr.Dataset) -> bool:
    if len(axes) > 3 or (all(axis.per_trial for axis in axes) and not category.per_trial):
        return False
    index, cell = occupied([*axes, category], labels)
    known = cell >= 0
    apart = max(combinations(part, labels)[1].sum() for part in (axes, [category]))
    per_trial = all(axis.per_trial for axis in axes)
    examples = len(np.unique(trial_numbers(labels)[known])) if per_trial else known.sum()
    return 0 < len(index) <= min(MOST_CROSSED, examples / 15) and known.sum() >= 0.9 * apart
