"""The spikes and the stretches of time that every target's task reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import ntm_nwb as ntm
from ntm_netrate.lags import SLACK, Lags

RESTS = np.array([0.125, 0.25, 0.5, 1, 1.5, 2.5])  # horizons
BURSTING = 2  # times the later hazard
KEPT = 0.7  # of the spikes outside bursts
LEAST_SPIKES = 10  # of a source or a target, to be tested


@dataclass(frozen=True)
class Activity:
    """For each unit, ``spans`` is the time to analyse and ``driven`` when it was stimulated."""

    merged: ntm.SpikeVector
    trains: list[np.ndarray]
    spans: list[np.ndarray]
    driven: list[np.ndarray]
    onsets: np.ndarray  # of trials, if there are any
    lags: Lags
    analysed: np.ndarray  # each unit's spikes in its spans

    @classmethod
    def of(
        cls,
        blocks: list[ntm.Trains],
        spans: list[np.ndarray],
        driven: list[np.ndarray],
        lags: Lags,
        onsets: Sequence[float] | np.ndarray = (),
    ) -> "Activity":
        trains = [block[unit] for block in blocks for unit in range(len(block))]
        analysed = np.array([inside(*one).sum() for one in zip(trains, spans, strict=True)])
        return cls(
            ntm.SpikeVector(blocks), trains, spans, driven, np.unique(onsets), lags, analysed
        )

    def before(self, moments: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The range of ``merged`` that lies within ``reach`` before each moment."""
        times = self.merged.times
        return times.searchsorted(moments - reach, "right"), times.searchsorted(
            moments - self.lags.first
        )

    def preceding(
        self, moments: np.ndarray, reach: float, sources: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Those spikes, of the units in the mask ``sources``: moment's place, unit and delay."""
        moment, spike = ranges(*self.before(moments, reach))
        unit = self.merged.units[spike]
        kept = np.flatnonzero(sources[unit])
        moment = moment[kept]
        return moment, unit[kept].astype(int), moments[moment] - self.merged.times[spike[kept]]

    def seen_by(self, target: int) -> np.ndarray:
        """Each unit's spikes in the time that is analysed for the target."""
        spans = self.spans[target]
        counts = self.analysed.copy()
        for unit, own in enumerate(self.spans):
            if own is not spans:  # units that were observed alike share one array
                counts[unit] = inside(self.trains[unit], spans).sum()
        return counts

    def at_risk(self, target: int) -> tuple[np.ndarray, np.ndarray]:
        """When a spike of the target would be a new infection, and those of its spikes that are.

        A unit rests after each spike for as long as it tends to burst.
        """
        train, spans = self.trains[target], self.spans[target].copy()
        spans[:, 0] = np.minimum(spans[:, 0] + 2 * SLACK, spans[:, 1])  # a spike may open a span
        rest = self._rest(train) + self.lags.first
        # A span's own edges cut the stretches between spikes.
        cuts = np.unique(
            np.r_[spans.ravel(), self.driven[target].ravel(), train + rest, train + self.lags.first]
        )
        middle = (cuts[:-1] + cuts[1:]) / 2
        since = middle - np.r_[-np.inf, train][train.searchsorted(middle - self.lags.first)]
        risk = np.column_stack([cuts[:-1], cuts[1:]])[inside(middle, spans) & (since > rest)]
        return risk, np.unique(train[inside(train, risk)])

    def _rest(self, train: np.ndarray) -> float:
        """Outlasts the unit's bursts, and then goes on for as long as that costs few spikes."""
        ends = self.lags.width * np.unique(np.ceil(RESTS * self.lags.horizon / self.lags.width))
        pauses = np.diff(train) - self.lags.first
        left = np.array([(pauses > end).sum() for end in (0, *ends)])
        waiting = np.array([(pauses - end).clip(0).sum() for end in (0, *ends)])
        bursts = -np.diff(left) * waiting[1:] > BURSTING * left[1:] * -np.diff(waiting)
        left = left[1:]
        over = np.flatnonzero(bursts & (left >= LEAST_SPIKES)).max(initial=0)
        return float(ends[left >= KEPT * left[over]].max())


def inside(moments: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Which moments lie in sorted, half-open ``spans`` (n, 2) that do not overlap."""
    return spans.ravel().searchsorted(moments, "right") % 2 == 1


def ranges(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every whole number from each ``low`` up to its ``high``: which range it is of, and itself."""
    which, place = ntm.intervals.runs(high - low)
    return which, low[which] + place
