"""Read every unit's spikes once, and work out when each unit was observed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import dask
import numpy as np
from dask.delayed import Delayed

from ntm_nwb.recording import intervals
from ntm_nwb.recording.spikes import UNITS_PER_BLOCK, Trains, repair, within

# Reads the units of rows [first, last): their spike times, and their observed intervals if known.
Reader = Callable[[int, int], tuple[list[np.ndarray], list[np.ndarray] | None]]

SHORTEST_GAP = 0.5  # seconds; all units of a brain can pause for less
MISSED_SPIKES = 200  # a silence that should have held this many spikes was not observed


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
    whole_numbers: bool = True
    notes: list[str] = field(default_factory=list)


class Spikes:
    """All spikes of a source, read in blocks of units on first use."""

    def __init__(self, read: Reader, units: int, invalid: np.ndarray = intervals.NO_TIME) -> None:
        self.read, self.units, self.invalid = read, units, intervals.union(invalid)

    @cached_property
    def loaded(self) -> tuple[list[Delayed], Survey]:
        """A persisted ``Trains`` for each block of units, and the survey of them all."""
        tasks = [
            dask.delayed(_read_block, nout=2)(
                self.read, first, min(first + UNITS_PER_BLOCK, self.units), self.invalid
            )
            for first in range(0, self.units, UNITS_PER_BLOCK)
        ]
        held = dask.persist(*(part for task in tasks for part in task))
        survey = _merge(dask.compute(*held[1::2]))
        if not survey.stated:
            _infer_observed(survey, self.invalid)
        return list(held[::2]), survey


def _read_block(read: Reader, first: int, last: int, invalid: np.ndarray) -> tuple[Trains, Survey]:
    stored, stated = read(first, last)
    survey = Survey(stated=stated is not None)
    valid: dict[bytes, np.ndarray] = {}  # most units share their intervals
    trains = []
    for unit, raw in enumerate(stored):
        times, restarts = repair(np.asarray(raw, np.float64), survey.repairs)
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
        survey.extent.append(
            (kept[0], kept[-1], np.diff(kept).max(initial=0)) if len(kept) else (np.nan,) * 3
        )
        survey.whole_numbers &= bool((times[:100] % 1 == 0).all())
        trains.append(kept)
    block = Trains(trains)
    if stated is None and len(block.times):
        pooled = np.sort(block.times)
        apart = np.diff(pooled) > SHORTEST_GAP
        ends = np.nextafter(pooled[np.r_[apart, True]], np.inf)
        survey.busy = np.column_stack([pooled[np.r_[True, apart]], ends])
    return block, survey


def _merge(parts: tuple[Survey, ...]) -> Survey:
    whole = Survey(stated=any(part.stated for part in parts))
    for part in parts:
        whole.spikes += part.spikes
        whole.restarts += part.restarts
        whole.observed += part.observed
        whole.extent += part.extent
        whole.repairs += part.repairs
        whole.whole_numbers &= part.whole_numbers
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
