"""How much memory an analysis needs, and whether there is that much."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
from dask.system import CPU_COUNT

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.spikes import UNITS_PER_BLOCK
from ntm_nwb.recording.tasks import active_client
from ntm_nwb.recording.windows import Cut

PROCESS = 450e6  # bytes of Python, its libraries and a report
TRIFLE = 100e6  # bytes that are not worth importing distributed for
MOST_WINDOWS = 2_000_000
GLANCE = 8  # units whose spikes tell how long a recording is
GLANCE_CELL = 5.0  # seconds; one in which any of them fires was recorded


@dataclass(frozen=True)
class Size:
    columns: int  # the selected units, or else channels, ROIs or voxels
    windows: float
    spikes: float  # of those units
    threads: int  # in one process

    def part(self, units: float = 1, time: float = 1) -> "Size":
        """With these shares of the columns and of the windows."""
        return Size(
            int(units * self.columns), time * self.windows, units * self.spikes, self.threads
        )

    @property
    def values(self) -> float:
        return self.columns * self.windows

    @property
    def reading(self) -> float:
        """Bytes of the threads that each read and count a block of units."""
        block = min(self.columns, UNITS_PER_BLOCK)
        busy = min(self.threads, -(-self.columns // UNITS_PER_BLOCK))
        return busy * block * (20 * self.spikes / max(self.columns, 1) + 6 * self.windows)


Need = Callable[[Size], float]  # bytes at the peak, beyond those of the process


def size_of(recording: Recording, windows: float) -> Size:
    columns = len(recording.rows) or _signals(recording)
    spikes = recording.spikes.total * len(recording.rows) / max(recording.unit_table.rows, 1)
    return Size(columns, windows, spikes, _threads())


def foreseen(recording: Recording, cut: Cut) -> Size:
    """The size, from a glance at a few units. It errs towards too few windows."""
    if not cut.counted:
        return size_of(recording, 0)
    if cut.windows is not None:
        return size_of(recording, len(recording.cut(cut)))
    width = cut.bin or recording.usual_bin
    if not len(recording.rows):
        return size_of(recording, np.diff(recording.observed).sum() / width)
    first = int(recording.rows[0])
    trains = recording.spikes.read(first, min(first + GLANCE, recording.spikes.units))[0]
    cells = np.unique(np.concatenate(trains) // GLANCE_CELL)
    return size_of(recording, max(len(cells) - 2, 0) * GLANCE_CELL / width)


def check_memory(size: Size, need: Need, width: float) -> None:
    """Refuse what cannot fit, and say what would. ``width`` is that of a window."""
    if size.windows <= MOST_WINDOWS and need(size) < TRIFLE:
        return
    memory, where = _room()

    def fits(other: Size) -> bool:
        return other.windows <= MOST_WINDOWS and PROCESS + need(other) <= memory

    if fits(size):
        return
    shares, remedies = (0.9 ** np.arange(1, 150)).tolist(), []
    if time := next((one for one in shares if fits(size.part(time=one))), 0):
        remedies.append(f"use --bin {1.1 * width / time:.2g} or wider, or a part (--windows)")
    units = next((one for one in shares if fits(size.part(units=one))), 0)
    if (most := size.part(units=units).columns) >= 2:
        remedies.append(f"select up to {most:,} units with --where")
    if size.windows > MOST_WINDOWS:
        cause = f"the limit is {MOST_WINDOWS:,} windows"
    else:
        cause = f"they need about {(PROCESS + need(size)) / 1e9:,.1f} GB, and {where} has "
        cause += f"{memory / 1e9:,.1f} GB"
        remedies.append("give each process more memory" + " or fewer threads" * (size.threads > 4))
    remedy = "; or ".join(remedies) or "use a wider --bin, and fewer units (--where)"
    what = f"{size.windows:,.0f} windows of " * bool(size.windows) + f"{size.columns:,} units"
    raise NtmError(f"{what} would exhaust memory: {cause}.\n{remedy[0].upper()}{remedy[1:]}.")


def _signals(recording: Recording) -> int:
    """The selected columns of the chosen series; if none is chosen, all of the widest."""
    if kinds := {recording.signals[name].kind for name in recording.chosen}:
        return sum(len(rows) for kind in kinds for _, rows in recording.columns(kind))
    return max(
        (one.table.rows for one in recording.signals.values() if one.kind != "voxel"), default=0
    )


def _limits(dask_scheduler: Any) -> dict[str, int]:
    return {address: worker.memory_limit for address, worker in dask_scheduler.workers.items()}


def _threads() -> int:
    if client := active_client():
        return max(client.nthreads().values(), default=1)
    return dask.config.get("num_workers", None) or CPU_COUNT


def _room() -> tuple[float, str]:
    """The bytes of a process that runs tasks, and what to call it."""
    if client := active_client():
        limits = client.run_on_scheduler(_limits)
        rooms = ((limit or np.inf, f"worker {address}") for address, limit in limits.items())
        return min(rooms, default=(np.inf, ""))  # any of them may be given any task
    from distributed import system

    return system.memory_limit(), "this computer"  # or its container, or the batch job
