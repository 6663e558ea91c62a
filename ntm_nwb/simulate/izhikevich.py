"""Networks of Izhikevich cells: stimulated one by one as in the NetRate talk, or running freely."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.simulate.graphs import GRAPHS
from ntm_nwb.simulate.simulation import Simulation, wander

STEP = 0.1  # ms
STEPS_PER_SECOND = 10_000
PEAK = 30.0  # mV
A, B = 0.02, 0.2  # of a regular-spiking cell: how fast recovery is, and how it follows v
NOISE = 12.0  # SD of the input, drawn anew at each step
DRIVE = 3.0
EPOCH = 4  # seconds for which each cell is driven
INHIBITORY = 0.2  # share of the cells of a free-running network
SHARED_MS = 100  # how long the hidden input remembers itself


def izhikevich_network(
    *,
    cells: int = 20,
    graph: Literal["random", "small-world", "geometric"] = "random",
    protocol: Literal["stimulated", "free"] = "stimulated",
    density: float = 0.1,
    strongest: float | None = None,
    duration: int = 600,
    shared: float = 1.0,
    seed: int = 0,
) -> Simulation:
    """Spiking cells on a graph. ``truth`` has ``edge`` and ``weight`` (mV), (source, target).

    A spike moves each target by a weight drawn evenly up to ``strongest``: by default 30 mV if
    stimulated, and 12 if free.

    ``stimulated``: all cells excite, and each in turn is driven for 4 s. The table ``trials`` has
    a row for each such epoch, with the cell's id in ``driver``.

    ``free``: for ``duration`` seconds, a fifth of the cells are fast-spiking and inhibit, and all
    get one hidden, slow input with an SD of about ``shared``.
    """
    if graph not in GRAPHS or protocol not in ("stimulated", "free"):
        raise NtmError(
            f'no network with graph "{graph}" and protocol "{protocol}".\n'
            f"Graphs are: {listing(GRAPHS)}. Protocols are: stimulated, free."
        )
    if cells < 2 or not 0 <= density <= 1 or duration < 1:
        raise NtmError(
            f"cannot simulate {cells} cells at density {density:g} for {duration} s.\n"
            "Give at least 2 cells, a density from 0 to 1, and at least 1 s."
        )
    rng, free = np.random.default_rng(seed), protocol == "free"
    edges = GRAPHS[graph](cells, density, rng)
    weight = edges * rng.uniform(0, strongest or (12 if free else 30), edges.shape)
    r = rng.random(cells)
    kinds = np.array([np.full(cells, A), np.full(cells, B), -65 + 15 * r**2, 8 - 6 * r**2])
    tables = {}
    if free:
        inhibits = rng.permutation(cells) < round(INHIBITORY * cells)
        fast = np.array([A + 0.08 * r, 0.25 - 0.05 * r, np.full(cells, -65), np.full(cells, 2)])
        kinds = np.where(inhibits, fast, kinds)
        weight = np.where(inhibits[:, None] & edges, -weight, weight)
        hidden = shared * wander((duration * 1000,), SHARED_MS, rng)
        gain = rng.uniform(0.5, 1.5, cells)
        inputs = (
            np.outer(second, gain).repeat(round(1 / STEP), axis=0)
            for second in hidden.reshape(-1, 1000)
        )
    else:
        duration = EPOCH * cells
        inputs = (DRIVE * (np.arange(cells) == second // EPOCH) for second in range(duration))
        start = float(EPOCH) * np.arange(cells)
        tables["trials"] = {
            "start_time": start,
            "stop_time": start + EPOCH,
            "driver": np.arange(cells),
        }
    pair = ("source", "target")
    truth = xr.Dataset(
        {
            "edge": (pair, np.sign(weight).astype(np.int8)),
            "weight": (pair, weight, {"units": "mV"}),
        },
        {"source": np.arange(cells), "target": np.arange(cells)},
    )
    return Simulation(_run(kinds, weight, inputs, rng), float(duration), truth, tables=tables)


def _run(
    kinds: np.ndarray, weight: np.ndarray, inputs: Iterable[np.ndarray], rng: np.random.Generator
) -> list[np.ndarray]:
    """Each cell's spike times in seconds, given the input of each second."""
    from ntm_nwb.simulate._izhikevich_kernels import advance

    cells = len(weight)
    state = np.array([np.full(cells, -65.0), -65 * kinds[1]])
    spikes = []
    for second, given in enumerate(inputs):
        current = NOISE * rng.standard_normal((STEPS_PER_SECOND, cells), np.float32)
        current += given.astype(np.float32)
        fired = advance(state, kinds, weight, current, STEP, PEAK)
        spikes.append(np.flatnonzero(fired) + second * fired.size)
    step, cell = np.divmod(np.concatenate(spikes), cells)
    return [step[cell == one] / STEPS_PER_SECOND for one in range(cells)]
