"""Read every unit's spikes once, and work out when each unit was observed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.recording import intervals
from ntm_nwb.recording.shelf import Shelf
from ntm_nwb.recording.spikes import UNITS_PER_BLOCK, Trains, repair, within
from ntm_nwb.recording.tasks import shared, venue

# Reads the units of rows [first, last): their spike times, and their observed intervals if known.
Reader = Callable[[int, int], tuple[list[np.ndarray], list[np.ndarray] | None]]

SHORTEST_GAP = 0.5  # seconds; all units of a brain can pause for less
MISSED_SPIKES = 200  # a silence that should have held this many spikes was not observed
FINEST_GRID = 0.00099  # seconds; any finer grid is just the sampling rate
SAMPLE = 100  # spikes of each unit from which its usual interval and the grid are judged


@dataclass
class Survey:
    """What one pass over the spikes found. Lists have one entry for each unit."""

    spikes: list[int] = field(default_factory=list)
    restarts: list[bool] = field(default_factory=list)
    observed: list[np.ndarray] = field(default_factory=list)
    # First spike, last spike and longest pause, in seconds.
    extent: list[tuple[float, float, float]] = field(default_factory=list)
    busy: np.ndarray = field(default_factory=lambda: intervals.NO_TIME)
    repairs: Counter[str] = field(default_factory=Counter)
    stated: bool = False  # whether the source says when its units were observed
    # First spike, last spike and usual interval, before any spike is left out.
    stored: list[tuple[float, float, float]] = field(default_factory=list)
    steps: np.ndarray = field(default_factory=lambda: np.empty(0))  # between some pooled spikes
    grid: float = 0.0  # seconds between the times at which spikes can lie; 0 if it is fine
    fault: str = ""  # why these times cannot be seconds on one clock, and what to do
    notes: list[str] = field(default_factory=list)


class Spikes:
    """All spikes of a source, read in blocks of units on first use.

    With ``sort``, times that run backwards are no restart. ``judge`` gives the survey's fault.
    ``total`` is their number, where the source tells it without reading them.
    """

    def __init__(
        self,
        read: Reader,
        units: int,
        invalid: np.ndarray = intervals.NO_TIME,
        sort: bool = False,
        judge: Callable[[Survey], str] | None = None,
        total: int = 0,
    ) -> None:
        self.read, self.units, self.invalid = read, units, intervals.union(invalid)
        self.sort, self.judge, self.total = sort, judge, total
        self._loaded: dict[str, tuple[list[Delayed], Survey]] = {}

    def only(self, rows: np.ndarray) -> "Spikes":
        """The spikes of these rows, with all other units left unread and silent."""
        read = partial(_read_some, self.read, frozenset(rows.tolist()))
        return Spikes(read, self.units, self.invalid, self.sort, self.judge, self.total)

    @property
    def loaded(self) -> tuple[list[Delayed], Survey]:
        """A persisted, shelved ``Trains`` for each block of units, and the survey of them all."""
        if (here := venue()) not in self._loaded:
            self._loaded = {here: self._load()}
        return self._loaded[here]

    def _load(self) -> tuple[list[Delayed], Survey]:
        read, shelf = shared(self.read), shared(Shelf(8 * self.total))
        tasks = [
            dask.delayed(_read_block, nout=2)(
                read, first, min(first + UNITS_PER_BLOCK, self.units), self.invalid, shelf
            )
            for first in range(0, self.units, UNITS_PER_BLOCK)
        ]
        held = dask.persist(*(part for task in tasks for part in task))
        survey = _merge(dask.compute(*held[1::2]))
        if not survey.stated:
            _infer_observed(survey, self.invalid)
        if self.sort:
            survey.restarts = [False] * self.units
        if self.judge and self.units:
            survey.fault = self.judge(survey)
        return list(held[::2]), survey


def _read_some(
    read: Reader, rows: frozenset[int], first: int, last: int
) -> tuple[list[np.ndarray], list[np.ndarray] | None]:
    parts = [
        read(row, row + 1) if row in rows else ([np.empty(0)], None) for row in range(first, last)
    ]
    observed = [spans[0] if spans else intervals.NO_TIME for _, spans in parts]
    return [times[0] for times, _ in parts], observed if any(spans for _, spans in parts) else None


def _read_block(
    read: Reader, first: int, last: int, invalid: np.ndarray, shelf: Shelf
) -> tuple[Trains, Survey]:
    from ntm_nwb.recording import _kernels

    stored, stated = read(first, last)
    survey = Survey(stated=stated is not None)
    valid: dict[bytes, np.ndarray] = {}  # most units share their intervals
    trains = []
    for unit, raw in enumerate(stored):
        times, restarts, pause = repair(np.ascontiguousarray(raw, np.float64), survey.repairs)
        spans = np.array([[-np.inf, np.inf]]) if stated is None else stated[unit]
        if not len(spans) and len(times):  # it fired, so its intervals were just left blank
            spans = np.array([[times[0], times[-1]]])
        key = spans.tobytes()
        if key not in valid:
            valid[key] = intervals.subtract(intervals.union(spans), invalid)
        kept = within(times, valid[key])
        survey.repairs["Spikes left out for lying outside observed time"] += len(times) - len(kept)
        survey.spikes.append(len(kept))
        survey.restarts.append(restarts)
        survey.observed.append(valid[key])
        unknown = (np.nan,) * 3
        pause = pause if kept is times else _kernels.scan(kept)[2]
        usual = _kernels.usual_interval(times[:SAMPLE])
        survey.extent.append((kept[0], kept[-1], pause) if len(kept) else unknown)
        survey.stored.append((times[0], times[-1], usual) if len(times) else unknown)
        trains.append(kept)
    block = Trains(trains)
    if stated is None and len(block.times):
        # If some of the spikes leave no pause, all of them leave none.
        ends = np.array(survey.extent)[:, :2].ravel()
        survey.busy = _busy(np.r_[block.times[::29], ends[np.isfinite(ends)]])
        if len(survey.busy) > 1:
            survey.busy = _busy(block.times)
    survey.steps = np.diff(np.sort(np.concatenate([train[:SAMPLE] for train in trains])))
    return block.shelved(shelf), survey


def _busy(times: np.ndarray) -> np.ndarray:
    """Stretches of these pooled times that hold no pause longer than ``SHORTEST_GAP``."""
    from ntm_nwb.recording import _kernels

    begin = times.min()
    cells = (times.max() - begin) / SHORTEST_GAP + 1
    if cells < len(times):
        # No such pause fits inside a cell, so its first and last spike are all that matter.
        ends = np.tile([np.inf, -np.inf], (int(cells), 1))
        _kernels.outermost(times, begin, SHORTEST_GAP, ends)
        times = ends[np.isfinite(ends)]
    pooled = np.sort(times)
    apart = np.diff(pooled) > SHORTEST_GAP
    stops = np.nextafter(pooled[np.r_[apart, True]], np.inf)
    return np.column_stack([pooled[np.r_[True, apart]], stops])


def _grid(steps: np.ndarray) -> float:
    """The step of which nearly all short ones are multiples. It may shift from trial to trial."""
    steps = steps[steps > 2e-6]  # equal times, within the precision of a Unix clock
    if len(steps) < 30 or (least := np.quantile(steps, 0.05, method="lower")) < FINEST_GRID:
        return 0.0
    grid = np.median(steps[(steps >= least) & (steps < 1.1 * least)])
    multiples = steps[steps < 5.5 * grid] / grid
    fits = len(multiples) >= 30 and np.mean(np.abs(multiples - multiples.round()) < 0.05) > 0.9
    return float(f"{grid:.3g}") if fits else 0.0


def _merge(parts: tuple[Survey, ...]) -> Survey:
    whole = Survey(stated=any(part.stated for part in parts))
    for part in parts:
        whole.spikes += part.spikes
        whole.restarts += part.restarts
        whole.observed += part.observed
        whole.extent += part.extent
        whole.repairs += part.repairs
        whole.stored += part.stored
    whole.grid = _grid(np.concatenate([whole.steps, *(part.steps for part in parts)]))
    whole.busy = intervals.union(np.vstack([whole.busy, *(part.busy for part in parts)]))
    whole.notes = [f"{what}: {count:,}." for what, count in whole.repairs.items()]
    return whole


def _infer_observed(survey: Survey, invalid: np.ndarray) -> None:
    """Without stated intervals, all time is observed except silences too long to believe."""
    if not len(survey.busy):
        survey.observed = [intervals.NO_TIME] * len(survey.spikes)
        return
    begin, end = survey.busy[0, 0], survey.busy[-1, 1]
    pauses = survey.busy.ravel()[1:-1].reshape(-1, 2)
    lengths = pauses[:, 1] - pauses[:, 0]
    # Seconds between spikes of the population, were each pause no longer than a natural one.
    step = (end - begin - (lengths - SHORTEST_GAP).clip(0).sum()) / sum(survey.spikes)
    gaps = pauses[lengths > max(SHORTEST_GAP, MISSED_SPIKES * step)]
    gaps = intervals.subtract(gaps, invalid) if len(gaps) else gaps
    gaps = gaps[gaps[:, 1] - gaps[:, 0] > SHORTEST_GAP]  # the rest is the rim of invalid time
    if len(gaps):
        survey.notes.append(
            f"No unit fired for {np.diff(gaps).sum():,.1f} s, in {len(gaps):,} gaps too long for "
            "chance; that time counts as unobserved."
        )
    # Recording starts a little before the first spike, and a trial may start there too.
    margin = max(0.1 * MISSED_SPIKES * step, SHORTEST_GAP)
    usual = intervals.subtract(
        np.array([[begin - margin, end + margin]]), intervals.union(np.vstack([gaps, invalid]))
    )
    partial = 0
    for unit, (first, last, pause) in enumerate(survey.extent):
        survey.observed[unit] = usual
        if survey.spikes[unit] < MISSED_SPIKES:
            continue
        limit = max(5 * pause, MISSED_SPIKES * (last - first) / survey.spikes[unit])
        late, early = first - begin > limit, end - last > limit
        if late or early:
            alive = [first if late else -np.inf, last if early else np.inf]
            survey.observed[unit] = intervals.intersect(usual, np.array([alive]))
            partial += 1
    if partial:
        survey.notes.append(
            "Busy units that start late or stop for good, and count as unobserved while silent: "
            f"{partial:,}."
        )
