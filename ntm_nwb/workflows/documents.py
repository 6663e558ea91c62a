"""Words as CSR blocks of consecutive windows. No more than one chunk of them is ever dense."""

from collections.abc import Sequence

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from scipy import sparse

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.tally import window_blocks
from ntm_nwb.recording.tasks import shared


def sparse_blocks(words: xr.DataArray, parts: Sequence[slice]) -> list[Delayed]:
    """The delayed blocks of the windows in these ``parts``."""
    grid = [list(map(dask.delayed(_sparse), row)) for row in words.data.to_delayed(False)]
    ends = np.cumsum([0, *words.data.chunks[0]]).tolist()
    blocks = []
    for part in parts:
        for rows in window_blocks(part.stop - part.start, words.shape[1] // 2):
            start, stop = part.start + rows.start, part.start + rows.stop
            used = range(np.searchsorted(ends, start, "right") - 1, np.searchsorted(ends, stop))
            cuts = [slice(max(start - ends[one], 0), stop - ends[one]) for one in used]
            blocks.append(dask.delayed(_joined)([grid[one] for one in used], cuts))
    return blocks


def balance(tokens: np.ndarray, encoder: np.ndarray) -> np.ndarray:
    """What a token of each word weighs, so that no kind of word drowns the others.

    A kind's share of the corpus goes with the square root of its number of words, however many
    tokens its sampling rate or thresholds happen to give.
    """
    tokens = np.bincount(encoder, tokens)
    share = np.sqrt(np.bincount(encoder)) * (tokens > 0)
    return (share / share.sum() * tokens.sum() / tokens.clip(1))[encoder].astype(np.float32)


def weighed(blocks: list[Delayed], weight: np.ndarray) -> list[Delayed]:
    if (weight == 1).all():
        return blocks
    node = shared(weight)
    return [dask.delayed(_weighed)(block, node) for block in blocks]


def checked(counts: np.ndarray) -> np.ndarray:
    if counts.min(initial=0) < 0 or (counts.dtype.kind == "f" and (counts % 1 != 0).any()):
        raise NtmError(
            "a word encoder returned negative or fractional counts.\nReport this to its author."
        )
    return counts


def _sparse(counts: np.ndarray) -> sparse.csr_array:
    """Several times faster than scipy's conversion, and it lets other threads run."""
    flat, (windows, words) = counts.ravel(), counts.shape
    places = np.flatnonzero(flat != 0)
    ends = np.searchsorted(places, words * np.arange(windows + 1)).astype(np.int32)
    tokens = checked(flat[places]).astype(np.float32)
    return sparse.csr_array((tokens, (places % words).astype(np.int32), ends), counts.shape)


def _joined(grid: list[list[sparse.csr_array]], cuts: list[slice]) -> sparse.csr_array:
    rows = [
        sparse.hstack([chunk[cut] for chunk in row], format="csr")
        for row, cut in zip(grid, cuts, strict=True)
    ]
    return sparse.vstack(rows, format="csr")


def _weighed(block: sparse.csr_array, weight: np.ndarray) -> sparse.csr_array:
    tokens = block.data * weight[block.indices]
    return sparse.csr_array((tokens, block.indices, block.indptr), block.shape)
