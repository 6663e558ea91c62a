"""From a plugin's weights to edges: which pairs were tested, and which of them stand out."""

import numpy as np
import xarray as xr

from ntm_nwb.errors import listing
from ntm_nwb.stats.significance import sparse_q_values
from ntm_nwb.store.edges import PAIR
from ntm_nwb.workflows.edges import in_any_pair

FEWEST_SPIKES = 20  # unless the plugin says itself what it tested


def tested_pairs(found: xr.Dataset, spikes: np.ndarray) -> np.ndarray:
    enough = spikes >= (1 if "tested" in found else FEWEST_SPIKES)
    tested = enough[:, None] & enough
    np.fill_diagonal(tested, False)
    if "tested" in found:
        tested &= found["tested"].values
    for name in {"weight", "score", "p"} & set(found):
        tested &= ~np.isnan(found[name].values)
    return tested


def decide(result: xr.Dataset, p: np.ndarray, score: np.ndarray, fdr: float) -> None:
    """Add ``q`` and ``edge``, and blank what was not tested. The arrays are of the rest."""
    tested = result["tested"].values
    largest = np.finfo(np.float32).max
    for name, values, blank in (("score", score.clip(0, largest), 0), ("q", sparse_q_values(p), 1)):
        whole = np.full(tested.shape, blank, np.float32)
        whole[tested] = values
        result[name] = PAIR, whole, result[name].attrs if name in result else {}
    for name in {"weight", "delay"} & set(result):
        result[name] = result[name].copy(data=np.where(tested, result[name].values, np.nan))
    weight = result["weight"].values
    result["edge"] = (
        PAIR,
        ((weight > 0).astype(np.int8) - (weight < 0)) * (result["q"].values <= fdr),
    )


def untested_notes(tested: np.ndarray, ids: np.ndarray, noun: str) -> list[str]:
    used, notes = in_any_pair(tested), []
    if not used.all():
        notes.append(
            f"{noun} that could not be tested, which does not make them unconnected: "
            f"{(~used).sum():,} of {len(used):,} ({listing(ids[~used], 10)})."
        )
    if left := used.sum() * (used.sum() - 1) - np.count_nonzero(tested):
        notes.append(f"{'Further pairs' if notes else 'Pairs'} that could not be tested: {left:,}.")
    return notes
