"""Where each window lies in its trial, and the flanks of context around the trials."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ntm_nwb.recording import intervals
from ntm_nwb.recording.label_values import holding
from ntm_nwb.recording.labels import locate, split, table_shares
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tables import Table
from ntm_nwb.recording.windows import Windows

BY_ROW = ("edges", "trial", "step", "flank", "owner")


@dataclass(frozen=True)
class Layout:
    """The rows that a reducer sees: windows and flanks, each trial's together and in order."""

    windows: Windows  # the real ones
    edges: np.ndarray  # (row, 2)
    trial: np.ndarray
    step: np.ndarray
    flank: np.ndarray
    owner: np.ndarray  # the real window that a row is, or that it flanks
    unordered: bool = False  # then no row is context for another

    @classmethod
    def of(
        cls, recording: Recording, axis: str, windows: Windows, trial: np.ndarray, context: float
    ) -> "Layout":
        step = pd.Series(trial).groupby(trial).cumcount().to_numpy() * (trial >= 0)
        # Trials may overlap, and then their windows alternate in time.
        by_trial = pd.factorize(trial)[0] if windows.table is not None else np.zeros(len(trial))
        order = np.argsort(by_trial, kind="stable")
        plain = cls(
            windows,
            windows.edges[order],
            trial[order],
            step[order],
            np.zeros(len(order), bool),
            order,
        )
        if not context or windows.table is None or "step" in recording.source:
            return plain
        if step.any():
            return plain._around_trials(recording, int(np.ceil(context / windows.width)))
        return plain if len(recording.rows) else plain._with_samples(recording, axis)

    @property
    def rows(self) -> Windows:
        return replace(self.windows, edges=self.edges, table=None, rows=None)

    def part(self, chosen: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """The rows of the ``chosen`` windows, and their coordinates.

        A flank goes with them only if it is nearer to them than to any other window.
        """
        keep = chosen[self.owner]
        if self.flank.any():
            others = intervals.union(self.windows.edges[~chosen])
            clear = intervals.covered(self.edges, others) == 0
            keep &= ~self.flank | (clear & chosen[self._nearest(self.edges)])
        rows = np.flatnonzero(keep)
        start, stop = self.edges[rows].T
        apart = np.abs(start[1:] - stop[:-1]) > 0.25 * (stop - start)[1:]
        apart |= self.unordered
        if self.flank.any():
            apart |= np.diff(self.trial[rows]) != 0
        return rows, replace(self.rows, edges=self.edges[rows]).coords | {
            "trial": ("window", self.trial[rows]),
            "step": ("window", self.step[rows]),
            "stretch": ("window", np.cumsum(np.r_[False, apart][: len(rows)])),
            "flank": ("window", self.flank[rows]),
        }

    def _nearest(self, edges: np.ndarray) -> np.ndarray:
        centres = self.windows.edges.mean(1)
        order = np.argsort(centres, kind="stable")
        borders = (centres[order][1:] + centres[order][:-1]) / 2
        return order[np.searchsorted(borders, edges.mean(1))]

    def _around_trials(self, recording: Recording, count: int) -> "Layout":
        """Continue each trial's own grid, so that its edges tell a reducer nothing."""
        first = np.flatnonzero(np.r_[True, np.diff(self.trial) != 0])
        last = np.r_[first[1:], len(self.trial)] - 1
        row = np.r_[first, last].repeat(count)
        shift = np.r_[
            np.tile(np.arange(-count, 0), len(first)), np.tile(np.arange(count) + 1, len(last))
        ]
        edges = self.edges[row] + shift[:, None] * self.windows.width
        seen = intervals.sampled(edges, recording.observed)
        row, shift = row[seen], shift[seen]
        grown = self._adding(edges[seen], self.trial[row], self.step[row] + shift, self.owner[row])
        return grown._taking(np.lexsort([grown.step, pd.factorize(grown.trial)[0]]))

    def _with_samples(self, recording: Recording, axis: str) -> "Layout":
        """The single volumes or frames, where a window averages several."""
        series = recording.columns(axis)[0][0]
        if axis == "channel" or self.windows.width < 1.5 * series.step:
            return self
        times = series.times(0, series.samples)
        edges = times[np.isfinite(times), None] + [0, series.step]
        none = np.full(len(edges), -1)
        return self._adding(edges, none, none + 1, self._nearest(edges))

    def _adding(
        self, edges: np.ndarray, trial: np.ndarray, step: np.ndarray, owner: np.ndarray
    ) -> "Layout":
        flank = np.ones(len(edges), bool)
        added = {"edges": edges, "trial": trial, "step": step, "flank": flank, "owner": owner}
        grown: dict[str, Any] = {name: np.r_[getattr(self, name), added[name]] for name in BY_ROW}
        return replace(self, **grown)

    def _taking(self, rows: np.ndarray) -> "Layout":
        return replace(self, **{name: getattr(self, name)[rows] for name in BY_ROW})


def trials_of(recording: Recording, windows: Windows, specs: tuple[str, ...]) -> np.ndarray:
    """Each window's row of its table; in tiled time, of the first label's table; else -1."""
    if windows.table is not None and recording.source.get("conditions"):
        return windows.table["condition"][holding(table_shares(windows.table, windows))]
    places = (locate(recording, None, part)[0] for spec in specs for part in split(spec))
    table = windows.table or next((one for one in places if isinstance(one, Table)), None)
    return np.full(len(windows), -1) if table is None else holding(table_shares(table, windows))
