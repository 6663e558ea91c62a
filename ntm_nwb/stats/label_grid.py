"""Decoding on a grid: from the likelihood of each cell in each window to the labels' values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
import xarray as xr

from ntm_nwb.stats.label_axis import LabelAxis
from ntm_nwb.stats.label_bundles import bundle_labels, combinations, occupied, trial_numbers
from ntm_nwb.stats.label_chain import Chain

TEMPERS = (1.0, 0.5, 0.25, 0.1, 0.03, 0.01)
BLOCK, MARGIN = 16_384, 512  # windows smoothed at once, and those around them

Evidence = np.ndarray | Callable[[slice], np.ndarray]


@dataclass(frozen=True)
class LabelGrid:
    """The combinations of a few labels' values that occur in training, called cells.

    Make grids with ``cover``, give each a log-likelihood (window, cell), and ``read`` the labels.
    Wherever ``windows`` are asked for, any array or Dataset with their coordinates will do.
    """

    axes: tuple[LabelAxis, ...]
    index: np.ndarray  # (cell, axis): the level on each axis
    chain: Chain
    temper: float = 1.0  # multiplies log-likelihoods, whose errors neighbouring windows share

    @classmethod
    def cover(cls, labels: xr.Dataset) -> list["LabelGrid"]:
        """Grids that hold each label once, leaving out those that have no value at all."""
        return [cls._over(axes, labels) for axes in bundle_labels(labels)]

    @classmethod
    def _over(cls, axes: list[LabelAxis], labels: xr.Dataset) -> "LabelGrid":
        index, cell = occupied(axes, labels)
        joined = _joined(labels)[1:] & (cell[1:] >= 0) & (cell[:-1] >= 0)
        joined &= not all(axis.per_trial for axis in axes)
        step, same = np.zeros((len(index),) * 2, int), np.ones((len(index),) * 2, bool)
        for axis, level in zip(axes, index.T, strict=True):
            count, apart = len(axis.levels), level - level[:, None]
            if axis.kind == "category":
                same &= apart == 0
                step = step * count + level
            else:
                step = step * 2 * count + (apart % count if axis.period else apart + count)
        prior = np.bincount(cell[cell >= 0]) / (cell >= 0).sum()
        chain = Chain.learn(prior, (step + 1) * same, cell[:-1][joined], cell[1:][joined])
        return cls(tuple(axes), index, chain)

    @property
    def names(self) -> list[str]:
        return [axis.name for axis in self.axes]

    @property
    def prior(self) -> np.ndarray:
        """The share of the training windows in each cell."""
        return self.chain.prior

    @property
    def per_trial(self) -> bool:
        """True if all its labels hold for whole trials, over which ``read`` then sums evidence."""
        return all(axis.per_trial for axis in self.axes)

    @property
    def values(self) -> dict[str, np.ndarray]:
        """Each label's value in each cell."""
        return {a.name: a.levels[level] for a, level in zip(self.axes, self.index.T, strict=True)}

    def cells(self, labels: xr.Dataset) -> np.ndarray:
        """The cell of each window; -1 if a label is missing or the combination is new."""
        keys, known = combinations(self.axes, labels)
        own = np.ravel_multi_index(tuple(self.index.T), [len(a.levels) for a in self.axes])
        place = np.searchsorted(own, keys).clip(max=len(own) - 1)
        return np.where(known & (own[place] == keys), place, -1)

    def similarity(self, length: float, across: float = 0.5) -> np.ndarray:
        """A correlation (cell, cell) for tuning that is smooth over this share of each range.

        Two categories correlate by ``across``.
        """
        alike = np.ones((len(self.index),) * 2)
        for axis, level in zip(self.axes, self.index.T, strict=True):
            apart = axis.distance()[np.ix_(level, level)]
            alike *= across**apart if axis.kind == "category" else np.exp(-((apart / length) ** 2))
        return alike

    def posterior(
        self, log_likelihood: np.ndarray, windows: xr.DataArray | xr.Dataset
    ) -> np.ndarray:
        """Probabilities (window, cell), smoothed within stretches or pooled within trials."""
        evidence = self.temper * log_likelihood
        if not self.per_trial:
            return self.chain.posterior(evidence, _joined(windows))
        trial = self.trials(windows)
        pooled = np.zeros((trial.max() + 1, len(self.index)))
        np.add.at(pooled, trial, evidence)
        return self.chain.posterior(pooled, np.zeros(len(pooled), bool))[trial]

    def scores(self, log_likelihood: np.ndarray, labels: xr.Dataset) -> np.ndarray:
        """How well each window is decoded; higher is better, and 0 where labels are missing."""
        chance = self.posterior(log_likelihood, labels)
        pairs = zip(self.axes, self._marginals(chance), strict=True)
        return np.sum([axis.scores(marginal, labels[axis.name]) for axis, marginal in pairs], 0)

    def tuned(self, log_likelihood: np.ndarray, labels: xr.Dataset) -> "LabelGrid":
        """With the ``temper`` that decodes best, from evidence not fitted on ``labels``."""
        grids = [replace(self, temper=temper) for temper in TEMPERS]
        return max(grids, key=lambda grid: grid.scores(log_likelihood, labels).sum())

    def _marginals(self, chance: np.ndarray) -> list[np.ndarray]:
        if len(self.axes) == 1:
            return [chance]
        pairs = zip(self.axes, self.index.T, strict=True)
        return [chance @ np.eye(len(axis.levels))[level] for axis, level in pairs]

    def read(self, log_likelihood: Evidence, windows: xr.DataArray | xr.Dataset) -> xr.Dataset:
        """Each label (window,), from log p(activity | cell), or a function that gives its rows."""
        trial = self.trials(windows)
        values: dict[str, list[np.ndarray]] = {axis.name: [] for axis in self.axes}
        pooled = {
            a.name: np.zeros((trial.max() + 1, len(a.levels))) for a in self.axes if a.per_trial
        }
        for rows, chance in self._blocks(log_likelihood, windows, trial):
            for axis, marginal in zip(self.axes, self._marginals(chance), strict=True):
                if axis.per_trial:
                    np.add.at(pooled[axis.name], trial[rows], marginal)
                else:
                    values[axis.name].append(axis.estimate(marginal))
        for axis in self.axes:
            if axis.per_trial:
                values[axis.name].append(axis.estimate(pooled[axis.name])[trial])
        return xr.Dataset({name: ("window", np.concatenate(v)) for name, v in values.items()})

    def _blocks(
        self, evidence: Evidence, windows: xr.DataArray | xr.Dataset, trial: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray]]:
        give = evidence if callable(evidence) else evidence.__getitem__
        blocks = [slice(first, first + BLOCK) for first in range(0, len(trial), BLOCK)]
        if self.per_trial:
            total = np.zeros((trial.max() + 1, len(self.index)))
            for rows in blocks:
                np.add.at(total, trial[rows], give(rows))
            chance = self.chain.posterior(self.temper * total, np.zeros(len(total), bool))
            yield from ((rows, chance[trial[rows]]) for rows in blocks)
            return
        joined = _joined(windows)
        for rows in blocks:
            wide = slice(max(rows.start - MARGIN, 0), rows.stop + MARGIN)
            chance = self.chain.posterior(self.temper * give(wide), joined[wide])
            yield rows, chance[rows.start - wide.start :][:BLOCK]

    trials = staticmethod(trial_numbers)

    def to_dataset(self, number: int) -> xr.Dataset:
        """Plain arrays whose names start with ``grid<number>_``, for a state."""
        parts = {"index": self.index, "temper": self.temper, **vars(self.chain)}
        for place, axis in enumerate(self.axes):
            parts |= {f"{place}_{key}": value for key, value in vars(axis).items()}
        arrays = {f"grid{number}_{key}": np.atleast_1d(value) for key, value in parts.items()}
        return xr.Dataset(
            {key: ([f"{key}_{n}" for n in range(a.ndim)], a) for key, a in arrays.items()}
        )

    @classmethod
    def stored(cls, state: xr.Dataset) -> list["LabelGrid"]:
        """The grids numbered 0, 1, ... in a state."""

        def part(key: str) -> np.ndarray:
            values = state[f"grid{len(grids)}_{key}"].values
            return np.array(values.astype(str) if values.dtype.kind == "O" else values)

        def axis(place: int) -> LabelAxis:
            name, kind, period, per_trial, *arrays = (
                part(f"{place}_{field.name}") for field in fields(LabelAxis)
            )
            return LabelAxis(name.item(), kind.item(), period.item(), per_trial.item(), *arrays)

        grids: list[LabelGrid] = []
        while f"grid{len(grids)}_index" in state:
            axes = tuple(axis(place) for place in range(part("index").shape[1]))
            chain = Chain(*(part(field.name) for field in fields(Chain)))
            grids.append(cls(axes, part("index"), chain, part("temper").item()))
        return grids


def _joined(windows: xr.DataArray | xr.Dataset) -> np.ndarray:
    """Whether each window follows on the one before it."""
    if "stretch" not in windows.coords:
        return np.zeros(windows.sizes["window"], bool)
    return np.r_[False, np.diff(windows["stretch"].values) == 0]
