"""A simulated recording with its truth, and what all simulators share."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from os import PathLike
from typing import Any
from uuid import uuid4

import h5py
import numpy as np
import xarray as xr
from scipy.signal import lfilter

from ntm_nwb.recording.recording import Recording
from ntm_nwb.sources.arrays import from_spikes
from ntm_nwb.sources.true_edges import TRUE_EDGES
from ntm_nwb.store import atomic_write
from ntm_nwb.store.edges import edge_list, has_edges

DESCRIPTION = "Simulated by ntm_nwb"


@dataclass(frozen=True)
class Simulation:
    """``truth`` has ``member(group, unit)``, +1, -1 or 0, and ``active(window, group)``; or for a
    network ``edge(source, target)``, likewise, with ``weight`` and perhaps ``delay``."""

    trains: list[np.ndarray]
    duration: float
    truth: xr.Dataset
    units: dict[str, np.ndarray] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def recording(self) -> Recording:
        observed = [[[0.0, self.duration]]] * len(self.trains)
        return from_spikes(
            self.trains, units=self.units, tables=self.tables, observed=observed, name="simulation"
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the recording as an NWB file. Of the truth, it holds only a network's edges."""
        from hdmf.common import DynamicTable, VectorData, VectorIndex
        from pynwb import NWBHDF5IO, NWBFile
        from pynwb.epoch import TimeIntervals
        from pynwb.misc import Units

        def columns(values: dict[str, Any]) -> list[VectorData]:
            return [
                VectorData(name=name, description=name, data=np.asarray(column).tolist())
                for name, column in values.items()
            ]

        def ragged(name: str, rows: list[np.ndarray]) -> list[VectorData]:
            data = VectorData(name=name, description=name, data=np.concatenate(rows))
            ends = np.cumsum([len(row) for row in rows])
            return [data, VectorIndex(name=f"{name}_index", data=ends, target=data)]

        nwb = NWBFile(DESCRIPTION, str(uuid4()), datetime.fromtimestamp(0, UTC))
        observed = [np.array([[0.0, self.duration]])] * len(self.trains)
        nwb.units = Units(
            name="units",
            description="Simulated units",
            id=np.arange(len(self.trains)),
            columns=ragged("spike_times", self.trains)
            + ragged("obs_intervals", observed)
            + columns(self.units),
        )
        for name, table in self.tables.items():
            nwb.add_time_intervals(
                TimeIntervals(name=name, description=name, columns=columns(table))
            )
        if has_edges(self.truth):
            edges = edge_list(self.truth).data_vars.items()
            nwb.add_analysis(
                DynamicTable(
                    name=TRUE_EDGES,
                    description="The edges of the simulated network.",
                    id=np.arange(np.count_nonzero(self.truth["edge"])),
                    columns=[
                        VectorData(name=name, description=name, data=column.values)
                        for name, column in edges
                        if name in ("source", "target", "sign", "weight", "delay")
                    ],
                )
            )
        with (
            atomic_write(path) as temporary,
            NWBHDF5IO(file=h5py.File(temporary, "w"), mode="w") as io,
        ):
            io.write(nwb)


def wander(shape: tuple[int, ...], steps: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of unit variance that forgets itself over ``steps`` along the first axis."""
    keep = np.exp(-1 / steps)
    noise = rng.standard_normal(shape) * np.sqrt(1 - keep**2)
    noise[0] = rng.standard_normal(shape[1:])
    return lfilter([1], [1, -keep], noise, axis=0)


def spike_trains(expected: np.ndarray, width: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Poisson spikes for expected counts (window, unit) in windows that follow each other."""
    windows = (np.repeat(np.arange(len(expected)), rng.poisson(unit)) for unit in expected.T)
    return [np.sort((window + rng.random(len(window))) * width) for window in windows]
