"""Sampled signals of many channels: LFP, and the traces of ROIs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ntm_nwb.recording.tables import Table


@dataclass(frozen=True, eq=False)
class Signals:
    """Nothing is read until it is asked for, and the callables can be sent to a worker."""

    name: str
    kind: Literal["channel", "roi"]
    # A row for each column of the data. Always ``id``; where known ``region``, ``depth`` and
    # ``probe``, and for ROIs the centre, ``x`` and ``y``, in pixels.
    table: Table
    samples: int
    # Seconds of the samples [first, last), on the recording's clock. May hold gaps and NaN.
    times: Callable[[int, int], np.ndarray]
    # Their values, (sample, column) in float32, with conversion and offset applied.
    read: Callable[[int, int], np.ndarray]
    # The pixels of all ROIs, (3, pixel): the ROI's row, x and y. Empty if the source has none.
    pixels: Callable[[], np.ndarray] | None = None
