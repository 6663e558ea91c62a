"""Blocks of consecutive windows: the pieces that are held out and resampled."""

from typing import NamedTuple

import numpy as np

from ntm_nwb.recording.windows import Windows

ONE_IN = 5
BLOCK_SECONDS = 20


class Split(NamedTuple):
    block: np.ndarray  # (window,)
    held_out: np.ndarray  # (window,)
    stretch: int  # windows, too few for drift to show


def split(windows: Windows, rng: np.random.Generator) -> Split:
    """Hold out one block at random from every five in a row, so both parts span the recording."""
    longest = max(BLOCK_SECONDS / windows.spacing, 20)
    rounds = max(round(len(windows) / np.clip(len(windows) / 50, 4, longest) / ONE_IN), 1)
    block = np.arange(len(windows)) * (rounds * ONE_IN) // len(windows)
    held = np.arange(rounds) * ONE_IN + rng.integers(ONE_IN, size=rounds)
    stretch = int(np.clip(len(windows) / (rounds * ONE_IN) / 4, 5, 20))
    return Split(block, np.isin(block, held), stretch)


def bootstrap(block: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How often each window is drawn when its blocks are resampled."""
    blocks, place = np.unique(block, return_inverse=True)
    drawn = np.bincount(rng.integers(len(blocks), size=len(blocks)), minlength=len(blocks))
    return drawn[place].astype(np.float32)
