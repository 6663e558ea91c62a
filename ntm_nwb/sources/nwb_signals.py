"""LFP and ROI traces of an NWB file, as Signals."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording import intervals
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.tables import Table
from ntm_nwb.sources.layouts import with_roles
from ntm_nwb.sources.nwb_series import read_times, times_of
from ntm_nwb.sources.nwb_tables import bounds, table
from ntm_nwb.sources.places import Place, is_array, kind, scalar, target

FASTEST_LFP = 5000.0  # Hz
Reader = Callable[[int, int], np.ndarray]


def signal_kind(group: Any) -> str:
    """Whether a series holds channels or ROIs; empty for neither."""
    if "rois" in group or kind(group) == "RoiResponseSeries":
        return "roi"
    electrical = "electrodes" in group or kind(group) == "ElectricalSeries"
    return "channel" if electrical and kind(group) != "SpikeEventSeries" else ""


def is_lfp(key: str, groups: Mapping[str, Any]) -> bool:
    folder, _, name = key.rpartition("/")
    if kind(groups[folder]) in ("LFP", "FilteredEphys") or "lfp" in name.lower():
        return True
    if "lfp" in folder.rpartition("/")[2].lower():
        return True
    steps = np.diff(times_of(groups[key], 0, 100))
    return bool((steps > 0).any() and 1 / np.median(steps[steps > 0]) <= FASTEST_LFP * 1.001)


def signals(root: Place, file: Any, key: str, name: str) -> Signals:
    group, place = file[key], root.at(key)
    is_roi, shape = signal_kind(group) == "roi", group["data"].shape
    region = group.get("rois" if is_roi else "electrodes")
    rows = np.ravel(region[()]).astype(np.int64) if is_array(region) else np.empty(0, np.int64)
    turned = len(shape) == 2 and shape[0] == len(rows) != shape[1]
    if "timestamps" in group and len(group["timestamps"]) == shape[0]:
        turned = False
    samples, columns = shape[::-1] if turned else (*shape, 1)[:2]
    stamps = len(group["timestamps"]) if "timestamps" in group else samples
    if len(shape) > 2 or not samples * columns or stamps != samples:
        raise NtmError(f"its data have the shape {shape}, for {stamps:,} times")
    times, values = sampled(place, group, samples, turned)
    readers: dict[str, Callable[[], np.ndarray]] = {"id": partial(np.arange, columns)}
    pixels = None
    if len(rows) == columns:
        source = target(region)
        whole = table(root, source, file[source])
        if rows.min() >= 0 and rows.max() < whole.rows:
            readers = {column: partial(_rows, whole, column, rows) for column in whole.readers}
            if is_roi:
                masks = partial(_masks, root.at(source), rows)
                pixels = partial(_from_above, masks)
                readers = _of_rois(file, source, masks, columns) | readers
    described = Table(name, columns, readers)
    return Signals(
        name,
        "roi" if is_roi else "channel",
        with_roles(described, dict.fromkeys(readers, ""), {})[0],
        samples,
        times,
        values,
        pixels,
    )


def sampled(place: Place, group: Any, samples: int, turned: bool = False) -> tuple[Reader, Reader]:
    """The readers of a series' times and of its values, (sample, column)."""
    if "timestamps" not in group and not group["starting_time"].attrs.get("rate", 0) > 0:
        raise NtmError("it has neither timestamps nor a rate")
    return partial(_times, place, samples), partial(_values, place, turned)


def _times(place: Place, samples: int, first: int, last: int) -> np.ndarray:
    return read_times(place, first, min(last, samples))


def _values(place: Place, turned: bool, first: int, last: int) -> np.ndarray:
    with place.open() as group:
        data = group["data"]
        values = data[:, first:last].T if turned else data[first:last]
        scale = np.asarray(data.attrs.get("conversion", 1.0), np.float64)
        if "channel_conversion" in group:
            scale = scale * np.ravel(group["channel_conversion"][()])
        values = values.reshape(len(values), int(np.prod(values.shape[1:])))
        scaled = np.multiply(values, scale, dtype=np.float32, order="C")
        scaled += np.float32(data.attrs.get("offset", 0.0))
    return scaled


def _rows(whole: Table, column: str, rows: np.ndarray) -> np.ndarray:
    return whole[column][rows]


def _of_rois(file: Any, key: str, pixels: Callable[[], np.ndarray], rois: int) -> dict[str, Any]:
    """Centres from the masks, and the region from the imaging plane."""
    readers = {}
    if any(mask in file[key] for mask in ("pixel_mask", "voxel_mask", "image_mask")):
        held = _Centres(pixels, rois)
        readers = {"x": partial(held.along, 0), "y": partial(held.along, 1)}
        solid = (
            "voxel_mask" in file[key] or len(getattr(file[key].get("image_mask"), "shape", ())) == 4
        )
        if solid and "pixel_mask" not in file[key]:
            readers["z"] = partial(held.along, 2)
    if location := scalar(file[key].get("imaging_plane", {}), "location"):
        readers["location"] = partial(np.full, rois, location, object)
    return readers


class _Centres:
    """Reads the masks once for all axes."""

    def __init__(self, pixels: Callable[[], np.ndarray], rois: int) -> None:
        self.pixels, self.rois = pixels, rois
        self.found: list[np.ndarray] = []

    def along(self, axis: int) -> np.ndarray:
        if not self.found:
            roi, *axes = self.pixels()
            sizes = np.bincount(roi, minlength=self.rois)
            sizes = np.where(sizes > 0, sizes, np.nan)
            self.found = [np.bincount(roi, one, self.rois) / sizes for one in axes]
        return self.found[axis]


def _from_above(masks: Callable[[], np.ndarray]) -> np.ndarray:
    found = masks()
    return found if len(found) == 3 else np.unique(found[:3], axis=1)


def _masks(place: Place, rows: np.ndarray) -> np.ndarray:
    """(3 or 4, pixel): the ROI's column in the series, x, y and, in a volume, z."""
    with place.open() as group:
        for name in ("pixel_mask", "voxel_mask"):
            if name in group:
                ends, mask = bounds(place, group, name), group[name][()]
                axes = [mask[axis] for axis in mask.dtype.names] if mask.dtype.names else mask.T
                roi, within = intervals.runs(np.diff(ends)[rows])
                chosen = ends[rows][roi] + within
                axes = axes[: 2 if name == "pixel_mask" else 3]  # the last is the weight
                return np.array([roi, *(axis[chosen] for axis in axes)], np.int64)
        found = []
        if "image_mask" in group:
            masks = group["image_mask"]
            for column, row in enumerate(rows.tolist()):  # singly: together they can be GBs
                lit = np.nonzero(masks[row] > 0)
                found.append(np.array([np.full(len(lit[0]), column), *lit]))
    return np.hstack(found) if found else np.empty((3, 0), np.int64)
