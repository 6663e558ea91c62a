"""Random streams that depend on the seed and the task, never on who runs it or when."""

from zlib import crc32

import numpy as np


def entropy(seed: int, task: str, number: int = 0) -> list[int]:
    return [seed, crc32(task.encode()), number]


def generator(seed: int, task: str, number: int = 0) -> np.random.Generator:
    return np.random.default_rng(entropy(seed, task, number))
