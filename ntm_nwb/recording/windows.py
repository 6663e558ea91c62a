"""Windows: the stretches of time in which activity is counted, each a document."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from ntm_nwb.errors import NtmError
from ntm_nwb.recording import intervals
from ntm_nwb.recording.options import Options, Several
from ntm_nwb.recording.segments import Segments
from ntm_nwb.recording.selection import explain_empty, matches
from ntm_nwb.recording.tables import Table, typed

DEFAULT_BIN = 0.1
MOST_WINDOWS = 20_000_000
OVERLONG = 10  # times the median length, beyond which a row is no ordinary trial


class Cut(Options):
    """How a recording is cut into windows."""

    counted: ClassVar[bool] = True  # False where windows only say which time to use

    windows: Any = None
    """Interval table or CSV file, with one window for each distinct interval. Without it,
    observed time is tiled."""
    trials: Annotated[tuple[str, ...], Several] = ()
    """Select rows of that table by a column, written like --where."""
    bin: float | None = Field(None, gt=0)
    """Window width in seconds; each interval is tiled from its start. Without a table 0.1, or
    one frame of slower imaging."""
    align: str | None = None
    """Time column of the table at which windows start, in place of start_time."""
    length: float | None = Field(None, gt=0)
    """Seconds from the start of each interval to its end, in place of stop_time."""
    delay: float = 0.0
    """Seconds by which activity lags its labels. May be negative."""
    baseline: float = Field(60.0, gt=0)
    """Seconds over which each unit's own drift is taken out. Raise it to study slower states."""
    gain: bool = True
    """Take out the rise and fall that nearly all units share, if there is one."""


@dataclass(frozen=True, eq=False)
class Windows:
    """Half-open windows, sorted by start. They may overlap, and differ in length."""

    edges: np.ndarray  # (window, 2): where activity is counted, so the delay is included
    delay: float = 0.0
    baseline: float = 60.0  # seconds; slower changes of a unit's rate are drift
    gain: bool = True  # whether the population's gain is no part of what units do together
    table: Table | None = None
    rows: sparse.csr_array | None = None  # (window, row of the table): the rows that made it
    notes: tuple[str, ...] = ()
    segments: Segments = field(default_factory=Segments)

    def __len__(self) -> int:
        return len(self.edges)

    @property
    def start(self) -> np.ndarray:
        return self.edges[:, 0]

    @property
    def stop(self) -> np.ndarray:
        return self.edges[:, 1]

    @property
    def width(self) -> float:
        """The usual length of a window, in seconds."""
        return round(float(np.median(self.stop - self.start)), 6)

    @property
    def spacing(self) -> float:
        """The usual time from one window to the next, in seconds."""
        steps = np.diff(self.start)
        return round(float(np.median(steps[steps > 0])), 6) if steps.any() else self.width

    @property
    def coords(self) -> dict[str, tuple]:
        """Coordinates of a ``window`` axis."""
        segment, offset = self.segments.locate(self.start)
        return {
            "start": ("window", self.start - offset, {"units": "s"}),
            "stop": ("window", self.stop - offset, {"units": "s"}),
            "segment": ("window", segment),
        }

    def outside(self, spans: np.ndarray) -> np.ndarray:
        """Whether each window shares no time with the ``spans``, beyond a frame's jitter."""
        shared = intervals.covered(self.edges, intervals.union(spans))
        return shared < 0.02 * (self.stop - self.start)

    def take(self, keep: np.ndarray) -> "Windows":
        """The windows where the mask ``keep`` is true."""
        rows = None if self.rows is None else self.rows[np.flatnonzero(keep)]
        return replace(self, edges=self.edges[keep], rows=rows)


def beats(grid: float, width: float) -> bool:
    """Windows that hold now more and now fewer points of a grid make all units rise together."""
    points = width / grid
    return points < 50 and abs(points - round(points)) > 0.02


def tile_time(observed: np.ndarray, cut: Cut, usual: float = DEFAULT_BIN) -> Windows:
    """Windows that tile each observed interval from its start."""
    if cut.align or cut.length or cut.trials:
        raise NtmError(
            "--align, --length and --trials describe the rows of a table.\nAdd --windows TABLE."
        )
    edges, _ = _tile(observed, cut.bin or usual)
    return Windows(edges, cut.delay, _baseline(edges, cut), cut.gain)


def cut_table(table: Table, cut: Cut) -> Windows:
    """One window for each distinct interval of a table, or tiles of each."""
    start = _times(table, cut.align or "start_time")
    stop = start + cut.length if cut.length else _times(table, "stop_time")
    chosen = np.all([np.ones(table.rows, bool), *(matches(table, one) for one in cut.trials)], 0)
    if cut.trials and not chosen.any():
        reasons = explain_empty(table, list(cut.trials))
        raise NtmError(f"--trials leaves no row of {table.name}.\n{reasons}")
    usable = chosen & np.isfinite(start) & np.isfinite(stop) & (stop > start)
    if not usable.any():
        raise NtmError(
            f"none of the {table.rows:,} rows of {table.name} has a start and a later stop.\n"
            "For events without a duration, add --length SECONDS."
        )
    notes = []
    if (timeless := chosen & ~usable).any():
        notes.append(f"Rows of {table.name} left out for lack of usable times: {timeless.sum():,}.")
    overlong = usable & (stop - start > OVERLONG * np.median((stop - start)[usable]))
    if cut.counted and cut.bin is None and overlong.any():
        usable &= ~overlong
        notes.append(
            f"Rows of {table.name} left out for being over {OVERLONG} times the usual length: "
            f"{overlong.sum():,}."
        )
    edges, interval = np.unique(np.column_stack([start, stop])[usable], axis=0, return_inverse=True)
    made_by = (np.ones(usable.sum()), (interval.ravel(), np.flatnonzero(usable)))
    rows = sparse.csr_array(made_by, (len(edges), table.rows))
    if cut.bin:
        edges, interval = _tile(edges, cut.bin)
        order = np.argsort(edges[:, 0], kind="stable")
        edges, rows = edges[order], rows[interval[order]]
    return Windows(
        edges + cut.delay, cut.delay, _baseline(edges, cut), cut.gain, table, rows, tuple(notes)
    )


def _times(table: Table, column: str) -> np.ndarray:
    times = typed(table.times(column))
    if times.dtype == object:
        raise NtmError(
            f'column "{column}" of {table.name} holds text, not times.\n'
            "Give --align a column of seconds."
        )
    return times


def _tile(spans: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Whole tiles of each span, and the span that each came from."""
    lengths = spans[:, 1] - spans[:, 0]
    whole = np.floor((lengths + intervals.tolerance(spans)) / width)
    if whole.sum() > MOST_WINDOWS:
        raise NtmError(
            f"--bin {width:g} cuts {lengths.sum():,.0f} s into {whole.sum():,.0f} windows, which "
            f"would exhaust memory; the limit is {MOST_WINDOWS:,}.\n"
            "Use a wider --bin (it is in seconds), or choose a part with --windows."
        )
    if not whole.any():
        raise NtmError(
            f"no window of {width:g} s fits: the longest interval is "
            f"{lengths.max(initial=0):g} s.\nUse a narrower --bin (it is in seconds)."
        )
    span, place = intervals.runs(whole.astype(np.int64))
    return spans[span, :1] + width * np.column_stack([place, place + 1]), span


def _baseline(edges: np.ndarray, cut: Cut) -> float:
    """Long enough to average 50 windows, and short enough to take out a trend."""
    spacing = Windows(edges).spacing
    return round(min(max(cut.baseline, 50 * spacing), max(len(edges), 40) * spacing / 4), 3)
