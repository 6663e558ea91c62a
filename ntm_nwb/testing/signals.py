"""LFP and calcium that follow simulated spikes, so that any encoder has something to read."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.signal import lfilter

from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.tables import Table
from ntm_nwb.simulate import Simulation

FRAME = 1 / 30  # seconds
SAMPLES = 20  # of LFP in each frame
GAMMA = 60.0  # Hz


def with_signal(simulation: Simulation, recording: Recording, axis: str) -> Recording:
    """Add a ``channel`` or an ``roi`` for each unit, which then shares that unit's truth.

    A channel's gamma power follows its unit's spikes, and an ROI's trace jumps at each.
    """
    if axis not in ("channel", "roi"):
        return recording
    rng = np.random.default_rng(0)
    edges = np.arange(0, simulation.duration + FRAME / 2, FRAME)
    spikes = np.stack([np.histogram(train, edges)[0] for train in simulation.trains], 1)
    kind: Literal["channel", "roi"]
    if axis == "roi":
        kind, step = "roi", FRAME
        values = lfilter([1], [1, -np.exp(-FRAME)], spikes, axis=0)
    else:
        kind, step = "channel", FRAME / SAMPLES
        wave = np.sin(2 * np.pi * GAMMA * step * np.arange(len(spikes) * SAMPLES))
        values = spikes.repeat(SAMPLES, axis=0) * wave[:, None]
    values = values.astype(np.float32) + 0.3 * rng.standard_normal(values.shape, np.float32)
    table = Table.of(f"the {axis}s", {"id": np.arange(spikes.shape[1]), **simulation.units})
    times = partial(_rows, step * np.arange(len(values)))
    series = Signals(axis, kind, table, len(values), times, partial(_rows, values))
    return replace(recording, signals={**recording.signals, axis: series})


def _rows(values: np.ndarray, first: int, last: int) -> np.ndarray:
    return values[first:last].copy()
