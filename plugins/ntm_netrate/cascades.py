"""Turn spikes into one target's convex problem, in either of two ways."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ntm_netrate.activity import Activity, inside, ranges
from ntm_netrate.lags import SLACK

MOST_INFECTIONS = 20_000  # of one target; beyond them, an even sample of its time is used

Exposure = Callable[[np.ndarray], np.ndarray]  # the integral of a kernel up to each delay


@dataclass(frozen=True)
class Problem:
    """What NetRate's likelihood needs to know about one target.

    ``infection``, ``source`` and ``delay`` list the spikes that precede each of its infections.
    """

    infection: np.ndarray
    source: np.ndarray
    delay: np.ndarray
    exposure: np.ndarray  # (source, part of the kernel)
    driven: np.ndarray  # (infection,): whether the target was being stimulated
    seconds: np.ndarray  # at risk while not stimulated, and while stimulated


@dataclass(frozen=True)
class Cascades:
    """Stretches of time (cascade, 2), with each unit's first spike in each, in time order."""

    spans: np.ndarray
    cascade: np.ndarray
    unit: np.ndarray
    time: np.ndarray

    @classmethod
    def within(cls, activity: Activity, spans: np.ndarray) -> "Cascades":
        merged = activity.merged
        cascade, spike = ranges(*merged.times.searchsorted(spans - SLACK).T)
        _, first = np.unique(cascade * len(activity.trains) + merged.units[spike], True)
        cascade, spike = cascade[np.sort(first)], spike[np.sort(first)]
        return cls(spans, cascade, merged.units[spike].astype(int), merged.times[spike])

    def problem(
        self, activity: Activity, target: int, sources: np.ndarray, exposure: Exposure
    ) -> Problem:
        """The target is at risk from the start of each cascade to its first spike there."""
        start, end, spans = self.spans[:, 0], self.spans[:, 1].copy(), activity.spans[target]
        watched = inside(start, spans - SLACK)
        last = spans[spans[:, 0].searchsorted(start[watched] + SLACK, "right") - 1, 1]
        end[watched] = np.minimum(end[watched], last)
        end[~watched] = start[~watched]
        own = np.flatnonzero(self.unit == target)
        cascade, time = self.cascade[own], self.time[own]
        # Whatever opens a cascade is given, and needs no explanation.
        infected = cascade[(time > start[cascade] + SLACK) & (time < end[cascade])]
        end[cascade] = np.minimum(end[cascade], time)
        infection = np.full(len(start), -1)
        infection[infected] = np.arange(len(infected))
        delay = end[self.cascade] - self.time
        earlier = np.flatnonzero(sources[self.unit] & (delay > activity.lags.first))
        row, source, delay = infection[self.cascade[earlier]], self.unit[earlier], delay[earlier]
        driven, causes = inside(start, activity.driven[target]), row >= 0
        return Problem(
            row[causes], source[causes], delay[causes],
            _totals(source, exposure(delay), len(sources)),
            driven[infected], np.bincount(driven, end - start, 2),
        )  # fmt: skip


def ongoing(activity: Activity, target: int, sources: np.ndarray, exposure: Exposure) -> Problem:
    """Every spike of a source opens a cascade, and the target recovers after each of its own."""
    risk, spikes = activity.at_risk(target)
    if len(spikes) > MOST_INFECTIONS:
        risk = risk[:: len(spikes) // MOST_INFECTIONS + 1]
        spikes = spikes[inside(spikes, risk)]
    reach = activity.lags.reach
    # A source's spike counts in full if its horizon ends while the target is at risk. The
    # spikes before the ends and starts of that time add and remove the parts in between.
    counts, earlier = np.zeros(len(sources)), risk - reach
    for unit in np.flatnonzero(sources):
        counts[unit] = np.diff(activity.trains[unit].searchsorted(earlier, "right")).sum()
    totals = counts[:, None] * exposure(np.array([reach]))
    for sign, moments in zip((-1, 1), risk.T, strict=True):
        _, source, delay = activity.preceding(moments, reach, sources)
        totals += sign * _totals(source, exposure(delay), len(sources))
    driven = activity.driven[target]
    seconds = np.bincount(inside(risk.mean(1), driven), risk[:, 1] - risk[:, 0], 2)
    found = activity.preceding(spikes, reach, sources)
    return Problem(*found, totals, inside(spikes, driven), seconds)


def _totals(source: np.ndarray, parts: np.ndarray, sources: int) -> np.ndarray:
    return np.column_stack([np.bincount(source, part, sources) for part in parts.T])
