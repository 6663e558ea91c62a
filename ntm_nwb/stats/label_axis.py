"""One label cut into levels, and the way back from probabilities to a value."""

from dataclasses import dataclass

import numpy as np
import xarray as xr


@dataclass(frozen=True)
class LabelAxis:
    """``levels`` are the label's own values where it has few, and else the means of bins."""

    name: str
    kind: str
    period: float
    per_trial: bool
    levels: np.ndarray
    edges: np.ndarray  # one more than the levels if they are bins, and else as many

    @classmethod
    def over(cls, label: xr.DataArray, most: int) -> "LabelAxis":
        """At most ``most`` levels, unless they are categories. The label must have a value."""
        kind, period = label.attrs["kind"], float(label.attrs.get("period", 0))
        about = str(label.name), kind, period, bool(label.attrs.get("per_trial", False))
        values = label.values[label.notnull().values]
        if values.dtype.kind in "OUS":
            levels = np.unique(values.astype(str))
            return cls(*about, levels, np.arange(len(levels), dtype=float))
        values = np.sort(values.astype(float))
        if period and values[-1] - values[0] >= period * 1.0001:
            values = np.sort(values % period)
        levels = np.unique(values)
        if kind == "category" or len(levels) <= most:
            return cls(*about, levels, levels)
        # Halfway between bins of equal width and bins of equal count: neither outliers nor a
        # place of rest take all the resolution.
        share = np.searchsorted(values, levels, "right") / len(values)
        share += (levels - levels[0]) / (levels[-1] - levels[0])
        inner = np.interp(np.linspace(share[0], share[-1], most + 1)[1:-1], share, levels)
        first = np.unique(np.r_[0, np.searchsorted(values, inner)])
        means = np.add.reduceat(values, first) / np.diff(np.r_[first, len(values)])
        between = (values[first[1:] - 1] + values[first[1:]]) / 2
        return cls(*about, means, np.r_[values[0], between, values[-1]])

    @property
    def binned(self) -> bool:
        return len(self.edges) > len(self.levels)

    def codes(self, label: xr.DataArray) -> np.ndarray:
        """The level of each window; -1 for a missing value or an unknown category."""
        known = label.notnull().values
        values = label.values[known].astype(str if self.levels.dtype.kind == "U" else float)
        codes = np.full(len(known), -1)
        if self.kind == "category":
            place = np.searchsorted(self.levels, values).clip(max=len(self.levels) - 1)
            codes[known] = np.where(self.levels[place] == values, place, -1)
        else:
            inner = self.edges[1:-1] if self.binned else (self.levels[1:] + self.levels[:-1]) / 2
            codes[known] = np.searchsorted(inner, self._wrapped(values))
        return codes

    def distance(self) -> np.ndarray:
        """(level, level), as a share of the range or the period; categories lie 0 or 1 apart."""
        if self.kind == "category":
            return 1 - np.eye(len(self.levels))
        apart = self.levels[:, None] - self.levels
        if self.period:
            return np.abs(np.sin(np.pi * apart / self.period)) / np.pi
        return np.abs(apart) / (np.ptp(self.levels) or 1)

    def estimate(self, chance: np.ndarray) -> np.ndarray:
        """The likeliest category, or the median, of each row of probabilities (row, level)."""
        count, rows = len(self.levels), np.arange(len(chance))
        if self.kind == "category":
            best = self.levels[chance.argmax(1)]
            return best.astype(object) if best.dtype.kind == "U" else best
        cut = np.zeros(len(chance), int)
        if self.period:  # open the circle opposite the mean
            turn = np.exp(2j * np.pi * self.levels / self.period)
            cut = (np.outer(chance @ turn, turn.conj())).real.argmin(1)
            chance = np.take_along_axis(chance, (cut[:, None] + np.arange(count)) % count, 1)
        total = chance.cumsum(1)
        half = total[:, -1] / 2
        place = (total < half[:, None]).sum(1)
        level = (place + cut) % count
        if not self.binned:
            return self.levels[level]
        within = 1 - (total[rows, place] - half) / chance[rows, place]
        low, high = self.edges[level], self.edges[level + 1]
        # A bin's mean stands for its median, so that one which reaches into a gap is not misread.
        middle = self.levels[level]
        return middle + (2 * within - 1) * np.minimum(middle - low, high - middle)

    def scores(self, chance: np.ndarray, label: xr.DataArray) -> np.ndarray:
        """Minus the log of each row's error, or the log of its category's chance; 0 if missing.

        Both are bounded, so that a few windows of replay or bad tracking decide nothing.
        """
        code = self.codes(label)
        if self.kind == "category":
            return np.log(chance[np.arange(len(code)), code] + 0.3 / len(self.levels)) * (code >= 0)
        error = self.estimate(chance) - label.values
        if self.period:
            error = (error + self.period / 2) % self.period - self.period / 2
        span = self.period or np.ptp(self.edges) or 1
        return np.nan_to_num(-np.log(np.abs(error) / span + 0.01))

    def _wrapped(self, values: np.ndarray) -> np.ndarray:
        if not self.period:
            return values
        origin = (self.edges[0] + self.edges[-1] - self.period) / 2
        return (values - origin) % self.period + origin
