"""Blocks of consecutive windows: the pieces that are held out and resampled."""

from typing import NamedTuple

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.windows import Windows

ONE_IN = 5
BLOCK_SECONDS = 20


class Split(NamedTuple):
    block: np.ndarray  # (window,)
    held_out: np.ndarray  # (window,)
    training: np.ndarray  # (window,): the rest, less those that share time with held-out ones
    stretch: int  # windows, too few for drift to show


def split(windows: Windows, usable: np.ndarray, rng: np.random.Generator) -> Split:
    """Windows that are not ``usable`` are in neither part."""
    part = _split(windows.take(usable), rng)
    nearest = (np.cumsum(usable) - 1).clip(0)
    held_out, training = part.held_out[nearest] & usable, part.training[nearest] & usable
    return Split(part.block[nearest], held_out, training, part.stretch)


def _split(windows: Windows, rng: np.random.Generator) -> Split:
    """Hold out one block at random from every five in a row, so both parts span the recording."""
    longest = max(BLOCK_SECONDS / windows.spacing, 20)
    size = max(np.clip(len(windows) / 50, 4, longest), 4 * windows.width / windows.spacing)
    rounds = max(round(len(windows) / size / ONE_IN), 1)
    block = np.arange(len(windows)) * (rounds * ONE_IN) // len(windows)
    held = np.arange(rounds) * ONE_IN + rng.integers(ONE_IN, size=rounds)
    stretch = int(np.clip(len(windows) / (rounds * ONE_IN) / 4, 5, 20))
    held_out = np.isin(block, held)
    training = windows.outside(windows.edges[held_out])
    if training.sum() < max(20, len(windows) / 10):
        raise NtmError(
            "the windows overlap so much that too few are apart from those held out.\n"
            "Use a shorter --length, or tile time with --bin."
        )
    return Split(block, held_out, training, stretch)


def bootstrap(block: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How often each window is drawn when its blocks are resampled."""
    blocks, place = np.unique(block, return_inverse=True)
    drawn = np.bincount(rng.integers(len(blocks), size=len(blocks)), minlength=len(blocks))
    return drawn[place].astype(np.float32)
