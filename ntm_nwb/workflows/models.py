"""One reducer on one part of the windows, as dask tasks: its dimension, fit, and application."""

from collections.abc import Callable
from typing import Any

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import Reducer
from ntm_nwb.plugin.blame import refuse
from ntm_nwb.plugin.lazy import computable
from ntm_nwb.recording.tasks import shared
from ntm_nwb.stats.latent_decoder import decode_latents, fit_decoder
from ntm_nwb.stats.variance import best_dimension, dimension_scores
from ntm_nwb.workflows.samples import Part, label_names

MOST_JUDGED = 20_000, 1000  # windows and units on which the core chooses a dimension


def call(reducer: Reducer, method: str, *arguments: Any) -> Any:
    """A method's value, lazily. Only a ``lazy`` reducer sees the activity as a dask array."""
    if getattr(type(reducer), method) is getattr(Reducer, method):
        return None
    bound: Callable[..., Any] = getattr(reducer, method)
    if reducer.lazy:
        return computable(bound(*arguments))
    nodes = (one if dask.is_dask_collection(one) else shared(one) for one in arguments)
    return dask.delayed(bound, pure=False)(*nodes)


def choose_for(part: Part, rng: np.random.Generator) -> Delayed:
    """The core's choice of a dimension, from a sample of the windows and units."""
    rows, units = part.real, part.activity.sizes["unit"]
    columns = np.sort(rng.permutation(units)[: MOST_JUDGED[1]])
    sample = part.activity.data[rows[:: -(-len(rows) // MOST_JUDGED[0])]][:, columns]
    return dask.delayed(_choice)(sample, rng)


def _choice(activity: np.ndarray, rng: np.random.Generator) -> xr.Dataset:
    scores = dimension_scores(activity, rng)
    notes = ["No dimension predicts held-out units, so one component stands for none."]
    return xr.Dataset(
        {"components": best_dimension(scores), "dimension_score": ("dimension", scores)},
        {"dimension": np.arange(len(scores)) + 1},
        {"notes": notes if scores.max() <= 0 else []},
    )


def checked_state(reducer: Reducer, state: Any) -> xr.Dataset:
    if not isinstance(state, xr.Dataset):
        refuse(reducer, "fit", "no xarray.Dataset")
    check_finite(reducer, state)
    return state


def check_finite(reducer: Reducer, found: xr.Dataset) -> None:
    for name, variable in found.data_vars.items():
        if variable.dtype.kind == "f" and not np.isfinite(variable.values).all():
            raise NtmError(
                f'the fit of {type(reducer).__name__} diverged: "{name}" is not finite.\nCheck '
                "the scale of the activity, or try fewer --components or another --method."
            )


def apply(reducer: Reducer, state: xr.Dataset, part: Part) -> Delayed:
    """``latent`` and what the reducer decodes, for the rows that are no flanks."""
    latent = call(reducer, "transform", state, part.activity)
    decoded = call(reducer, "decode", state, part.activity)
    rows = xr.Dataset(coords=part.labels.drop_dims(set(part.labels.dims) - {"window"}).coords)
    return dask.delayed(_applied)(shared(reducer), latent, decoded, shared(rows))


def _applied(reducer: Reducer, latent: Any, decoded: Any, rows: xr.Dataset) -> xr.Dataset:
    if isinstance(latent, xr.DataArray) and "window" in latent.dims:
        latent = latent.transpose("window", ...)
    latent, windows = np.asarray(latent, np.float32), rows.sizes["window"]
    if latent.ndim != 2 or len(latent) != windows or not latent.size:
        refuse(reducer, "transform", f"the shape {latent.shape} for {windows:,} windows")
    found = rows.assign(latent=(("window", "component"), latent))
    check_finite(reducer, found)
    if decoded is not None:
        if not isinstance(decoded, xr.Dataset) or decoded.sizes.get("window", windows) != windows:
            refuse(reducer, "decode", "no Dataset along window")
        found.attrs["decoded"] = decoded.drop_vars(rows.coords, errors="ignore").isel(
            window=~rows["flank"].values, missing_dims="ignore"
        )
    return found.isel(window=~rows["flank"].values)


def train_decoder(applied: xr.Dataset, labels: xr.Dataset) -> xr.Dataset:
    """The core's decoder, of the labels that the reducer did not decode."""
    own = applied.attrs.get("decoded", ())
    left = [name for name in label_names(labels) if name not in own]
    if not left:
        return xr.Dataset()
    return fit_decoder(applied["latent"], labels[left].isel(window=~labels["flank"].values))


def decoded_by(decoder: xr.Dataset, applied: xr.Dataset) -> xr.Dataset:
    """Every label, and the reducer's further variables along ``window``."""
    decoded = decode_latents(decoder, applied["latent"]) if decoder else xr.Dataset()
    own = applied.attrs.get("decoded", xr.Dataset())
    return decoded.assign({name: own[name] for name in own if name not in decoded})
