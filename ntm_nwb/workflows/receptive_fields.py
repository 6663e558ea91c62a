"""The paper's receptive fields, and whether they prefer black or white squares."""

import re
from collections.abc import Callable

import dask
import dask.array as da
import numpy as np
import xarray as xr
from scipy import sparse

from ntm_nwb.recording.labels import Label, read_label
from ntm_nwb.recording.scales import Scale, code
from ntm_nwb.stats.fields import Field, find_field
from ntm_nwb.stats.significance import q_values, topic_q
from ntm_nwb.stats.tuning import tuning, tuning_tests
from ntm_nwb.workflows.request import Labelling, Request
from ntm_nwb.workflows.seeds import entropy

FEWEST_WINDOWS = 3  # at a position, below which the map has a hole
_SHADE = re.compile(r"colou?r|polarity|luminance|brightness|contrast|shade|^sign$", re.I)


def word_series(result: xr.Dataset, words: xr.DataArray) -> np.ndarray:
    """(window, topic + 1): weighted share of each topic's top words that occur; last, of all."""
    weights = np.zeros((words.shape[1], result.sizes["topic"] + 1), np.float32)
    heavy = np.abs(result["top_word_weight"].values)
    np.put_along_axis(weights.T[:-1], result["top_word_index"].values, heavy, axis=1)
    weights[:, -1] = 1
    present = (words.data > 0).astype(np.float32)
    weights /= weights.sum(0).clip(1e-20)
    return (present @ da.from_array(weights, (present.chunks[1], -1), name=False)).compute()


def describe_fields(
    result: xr.Dataset,
    request: Request,
    settings: Labelling,
    label: Label,
    series: list[np.ndarray],
    p: np.ndarray,
    axis: Callable[[Scale], xr.Variable],
) -> xr.Dataset:
    """``series`` holds the activations, the two ``member_series`` and the ``word_series``."""
    windows = label.share.sum(0).reshape(label.shape)
    maps = tuning(series[-1], label.share)[0].reshape(-1, *label.shape)
    maps[:, windows < FEWEST_WINDOWS] = np.nan
    fields = [find_field(one, windows) for one in maps[:-1]]
    q = topic_q(p.clip(max=1), result["reliable"].values)
    # A peak of "fires less" words is a negative field, just as a dip of "fires more" words is.
    word_sign = result["word_sign"].values[result["top_word_index"].values]
    says = np.where((word_sign * np.abs(result["top_word_weight"].values)).sum(1) < 0, -1, 1)
    sign = (
        np.array([field.direction for field in fields])
        * says
        * (q < settings.fdr)
        * result["reliable"].values
    ).astype(np.int8)
    name, dims = f"field_{label.name}", tuple(axis(scale).dims[0] for scale in label.scales)
    found = xr.Dataset(
        {
            name: (("topic", *dims), maps[:-1], {"label": label.name, "role": "field"}),
            f"{name}_baseline": (dims, maps[-1]),
            f"{name}_mask": (
                ("topic", *dims),
                [field.mask for field in fields] & (sign != 0)[:, None, None],
            ),
            f"{name}_sign": ("topic", sign),
            f"{name}_q": ("topic", q),
        }
    )
    for place, (dim, scale) in enumerate(zip(dims, label.scales, strict=True)):
        steps = np.arange(len(scale.values))
        values = steps if scale.values.dtype.kind == "U" else scale.values.astype(float)
        centre = np.interp([field.centre[place] for field in fields], steps, values)
        found[f"{name}_center_{dim}"] = ("topic", np.where(sign != 0, centre, np.nan))
    if shade := _shade_column(request, label):
        spec = ",".join([*(scale.name for scale in label.scales), shade])
        shaded = read_label(request.recording, request.windows, spec, settings.period)
        if shaded.shape == (*label.shape, 2):
            sample = shaded.samples(request.windows)
            found.update(
                _preference(name, shaded, sample, fields, sign != 0, series, settings, axis)
            )
    return found


def _shade_column(request: Request, label: Label) -> str | None:
    """A two-valued column beside the positions: one named like a colour, or given as a label."""
    table = request.windows.table
    if table is None or not all(scale.name in table for scale in label.scales):
        return None
    given = [other.name for other in request.labels if other.name in table]
    for name in [*filter(_SHADE.search, table.readers), *given]:
        apart = name not in [scale.name for scale in label.scales] and "," not in name
        if apart and len(code(name, table[name], "", 0)[0].values) == 2:
            return name
    return None


def _preference(
    name: str,
    shaded: Label,
    sample: np.ndarray | None,
    fields: list[Field],
    has_field: np.ndarray,
    series: list[np.ndarray],
    settings: Labelling,
    axis: Callable[[Scale], xr.Variable],
) -> xr.Dataset:
    """Compare the two shades among the windows that have a square in the field."""
    scale, response = shaded.scales[2], np.full((len(fields), 2), np.nan)
    tests = {}
    for topic in np.flatnonzero(has_field):
        inside = sparse.csr_array(
            shaded.share @ np.kron(fields[topic].core.reshape(-1, 1), np.eye(2))
        )
        outside = np.diff(inside.indptr) == 0
        if inside.sum(0).min() >= FEWEST_WINDOWS and outside.any():
            both = np.column_stack([series[0][:, topic], series[1][:, topic]])
            response[topic] = tuning(both, inside)[0][0] - both[outside, 0].mean()
            seed = entropy(settings.seed, "shade", int(topic))
            tests[topic] = tuning_tests(both, inside, seed, sample)
    p = np.full(len(fields), np.nan)
    p[list(tests)] = [test.p.max() for test in dask.compute(*tests.values())]
    q = q_values(p)
    shades = np.array([f"{scale.name} {value}" for value in scale.values])
    if scale.values.dtype.kind == "U":
        shades = scale.values
    elif _SHADE.search(scale.name):
        shades = np.array(["black", "white"])  # the lower number is the darker
    stronger = shades[np.nan_to_num(np.abs(response)).argmax(1)]
    values = axis(scale)
    return xr.Dataset(
        {
            f"{name}_response": (("topic", *values.dims), response),
            f"{name}_prefers": ("topic", np.where(q < settings.fdr, stronger, "")),
            f"{name}_prefers_q": ("topic", q),
        },
        {values.dims[0]: values},
    )
