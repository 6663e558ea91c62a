"""Which units, channels and ROIs belong to each topic, and where its units lie."""

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.recording.recording import Recording
from ntm_nwb.stats import anatomy
from ntm_nwb.stats.membership import members
from ntm_nwb.workflows.assessment import Assessment
from ntm_nwb.workflows.request import Labelling
from ntm_nwb.workflows.seeds import generator

MOST_PIXELS = 300_000


def describe_members(
    result: xr.Dataset,
    topics: Assessment,
    recording: Recording,
    settings: Labelling,
) -> xr.Dataset:
    """An origin with several signals is judged by the clearest."""
    signal, axes = result["word_signal"].values, result["word_axis"].values
    origin, partner = result["word_origin"].values, result["word_partner"].values
    says = np.where(np.bincount(signal)[signal] == 1, result["word_sign"].values, 1)
    z, signs = topics.z, np.zeros(topics.z.shape, np.int8)
    for axis in np.unique(axes):  # a few clear channels must not set the bar for units
        own = np.unique(signal[axes == axis])
        leads = np.isin(np.abs(topics.weights).argmax(1), own) & result["reliable"].values
        signs[:, own] = members(
            topics.weights[:, own], topics.correlation[:, own], z[:, own], leads
        )

    def told(words: np.ndarray) -> np.ndarray:
        return np.stack([z[:, signal[words]], signs[:, signal[words]]]) * says[words]

    def clearest(words: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        found = np.zeros((2, len(z), size), np.float32)
        single, paired = (np.flatnonzero(words & one) for one in (partner < 0, partner >= 0))
        _keep_clearer(found, told(single), origin[single])
        values, ends = told(paired), np.column_stack([origin[paired], partner[paired]])
        # A pair's word also rises when just one of the two fires more.
        values *= np.abs(values[0]) > np.abs(found[0][:, ends]).max(2)
        _keep_clearer(found, values.repeat(2, axis=2), ends.ravel())
        return found[0], found[1].astype(np.int8)

    found = xr.Dataset({"signal_member": (("topic", "signal"), signs)})
    for axis, name in (("unit", "member"), ("roi", "roi_member")):
        if axis in result.dims:
            values, member = clearest(axes == axis, result.sizes[axis])
            found[f"{name}ship"], found[name] = (("topic", axis), values), (("topic", axis), member)
    if "channel" in result.dims:
        meaning = result["word_meaning"].values
        bands = list(dict.fromkeys(meaning[axes == "channel"]))
        each = (
            clearest((axes == "channel") & (meaning == one), result.sizes["channel"])
            for one in bands
        )
        values, member = (np.stack(part, axis=-1) for part in zip(*each, strict=True))
        unused = ~np.isin(np.arange(result.sizes["channel"]), origin[axes == "channel"])
        values[:, unused] = np.nan
        dims = ("topic", "channel", "band")
        found = found.assign(channel_membership=(dims, values), channel_member=(dims, member))
        found.coords["band"] = bands
    if "roi" in result.dims:
        found.update(_pixels(recording))
    return xr.merge([found, *_places(result, found["member"].values != 0, settings)])


def _keep_clearer(found: np.ndarray, values: np.ndarray, place: np.ndarray) -> None:
    """Both are (z or sign, topic, column). Each column of ``values`` vies for its ``place``."""
    turn = pd.Series(place).groupby(place).cumcount().to_numpy()
    for own in turn == np.unique(turn)[:, None]:
        new, old = values[..., own], found[..., place[own]]
        found[..., place[own]] = np.where(np.abs(new[0]) > np.abs(old[0]), new, old)


def _places(result: xr.Dataset, member: np.ndarray, settings: Labelling) -> list[xr.Dataset]:
    region, depth, probe = (result[f"unit_{name}"].values for name in ("region", "depth", "probe"))
    rate, tested = result["unit_mean"].values, result["reliable"].values
    rng = generator(settings.seed, "anatomy")
    return [
        anatomy.regions(member, region, rate, tested, settings.fdr, rng),
        anatomy.depths(member, depth, probe, rate, tested, rng),
    ]


def _pixels(recording: Recording) -> xr.Dataset:
    """The ROIs' footprints, thinned evenly if they are too many to keep."""
    parts, first = [np.empty((3, 0))], 0
    for series, rows in recording.columns("roi"):
        if series.pixels:
            row, x, y = series.pixels()
            kept = np.isin(row, rows)
            parts.append(np.stack([first + np.searchsorted(rows, row[kept]), x[kept], y[kept]]))
        first += len(rows)
    pixels = np.hstack(parts).astype(np.int32)
    step = int(np.ceil(np.sqrt(pixels.shape[1] / MOST_PIXELS))) or 1
    pixels = pixels[:, ~(pixels[1:] % step).any(0)]
    names = ("pixel_roi", "pixel_x", "pixel_y")
    return xr.Dataset(
        {name: ("pixel", row, {"step": step}) for name, row in zip(names, pixels, strict=True)}
    )
