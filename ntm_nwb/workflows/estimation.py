"""Run a connectivity plugin block by block, and check what it returns."""

from typing import Any

import dask
import numpy as np
import xarray as xr

from ntm_nwb.errors import listing
from ntm_nwb.plugin.bases import Connectivity
from ntm_nwb.plugin.blame import refuse
from ntm_nwb.plugin.lazy import computable
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.windows import Windows
from ntm_nwb.store.edges import PAIR
from ntm_nwb.workflows.edge_glossary import MEANINGS

# p stays in float64, since it must be honest below 1e-38.
TYPES = {"weight": "f4", "score": "f4", "delay": "f4", "p": "f8", "tested": "?"}
RANGES = {"score": (0, np.inf), "p": (0, 1)}
RESERVED = sorted({*MEANINGS, "unit", "roi", "pair", "lag", "threshold_rank"} - {*TYPES})


def estimate(
    method: Connectivity, recording: Recording, windows: Windows, rng: np.random.Generator
) -> tuple[Any, xr.Dataset]:
    """The plugin's state, and its variables for all pairs."""
    (state,) = dask.persist(method.prepare(recording, windows, rng))
    size = method.block or len(recording.rows)
    return state, weigh_pairs(method, state, recording, windows, size)


def weigh_pairs(
    method: Connectivity, state: Any, recording: Recording, windows: Windows, size: int
) -> xr.Dataset:
    """Its variables for all pairs, asked for ``size`` targets at a time."""
    units = len(recording.rows)
    places = [slice(first, min(first + size, units)) for first in range(0, units, size)]
    lazy = (computable(method.weight(state, recording, windows, targets)) for targets in places)
    blocks = list(dask.compute(*lazy))
    for number, targets in enumerate(places):
        blocks[number] = _checked(method, blocks[number], (units, targets.stop - targets.start))
    notes = [str(note) for block in blocks for note in block.attrs.get("notes", ())]
    try:
        found = blocks[0] if len(blocks) == 1 else _joined(blocks)
    except (KeyError, ValueError) as error:
        refuse(method, "weight", f"blocks of targets that do not fit together ({error})")
    found.attrs = {"notes": list(dict.fromkeys(notes))}
    return found


def _joined(blocks: list[xr.Dataset]) -> xr.Dataset:
    """What has no axis ``target`` is taken from the first block."""
    whole = xr.Dataset(coords=blocks[0].coords)
    for name in dict.fromkeys(name for block in blocks for name in block):
        parts = [block[name].variable for block in blocks]
        whole[name] = xr.Variable.concat(parts, "target") if "target" in parts[0].dims else parts[0]
        for block in blocks:  # so that only one variable is ever held twice
            del block[name]
    return whole


def _checked(method: Connectivity, block: Any, shape: tuple[int, int]) -> xr.Dataset:
    if isinstance(block, xr.DataArray):
        block = block.to_dataset(name="weight").assign_attrs(block.attrs)
    if not isinstance(block, xr.Dataset):
        refuse(method, "weight", f"a {type(block).__name__}, not a DataArray or a Dataset")
    if "weight" not in block:
        refuse(method, "weight", f'no variable "weight", only: {listing(block)}')
    # Picking one lag of a correlogram leaves its coordinate behind.
    block = block.drop_vars([name for name in block.coords if not block[name].dims])
    if taken := [name for name in RESERVED if name in block.variables or name in block.dims]:
        refuse(method, "weight", f'"{taken[0]}", a name that the core keeps for itself')
    if isinstance(block.attrs.get("notes"), str):
        refuse(method, "weight", "notes as one text, not as a list of sentences")
    # Ids may repeat, so blocks are joined by place, and labelled afterwards.
    block = block.drop_vars([name for name in block.coords if set(block[name].dims) & set(PAIR)])
    for name in (name for name in TYPES if name in block):
        array = block[name]
        if set(array.dims) != set(PAIR) or array.transpose(*PAIR).shape != shape:
            wanted = dict(zip(PAIR, shape, strict=True))
            refuse(method, "weight", f'"{name}" with the axes {dict(array.sizes)}, not {wanted}')
        if array.dtype.kind not in "biuf":
            refuse(method, "weight", f'"{name}" of type {array.dtype}, not real numbers')
        array = block[name] = array.transpose(*PAIR).astype(TYPES[name], copy=False)
        low, high = RANGES.get(name, (-np.inf, np.inf))
        if ((array.values < low) | (array.values > high)).any():
            refuse(method, "weight", f'values of "{name}" outside {low} to {high}')
    if np.isinf(block["weight"].values).any():
        refuse(method, "weight", "an infinite weight; NaN marks a pair that it cannot test")
    return block
