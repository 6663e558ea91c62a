"""Decoding on a grid: from the likelihood of each cell in each window to the labels' values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.stats.label_axis import LabelAxis
from ntm_nwb.stats.label_chain import Chain

LEVELS = {1: 64, 2: 20, 3: 8}  # along each axis, by the number of labels in a joint one
MOST_CROSSED = 256  # cells, beyond which a further category gets a grid of its own
MOST_CATEGORIES = 4000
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
        return [cls._over(axes, labels) for axes in _bundles(labels)]

    @classmethod
    def _over(cls, axes: list[LabelAxis], labels: xr.Dataset) -> "LabelGrid":
        index, cell = _occupied(axes, labels)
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
        keys, known = _keys(self.axes, labels)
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

    @staticmethod
    def trials(windows: xr.DataArray | xr.Dataset) -> np.ndarray:
        """Each window's trial, numbered from 0. A window outside any trial is one of its own."""
        alone = np.arange(-windows.sizes["window"], 0)
        trial = windows["trial"].values if "trial" in windows.coords else alone
        return np.unique(np.where(trial < 0, alone, trial), return_inverse=True)[1]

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

        grids: list[LabelGrid] = []
        while f"grid{len(grids)}_index" in state:
            axes = tuple(
                LabelAxis(
                    *(
                        part(f"{place}_{key}").item()
                        for key in ("name", "kind", "period", "per_trial")
                    ),
                    levels=part(f"{place}_levels"),
                    edges=part(f"{place}_edges"),
                )
                for place in range(part("index").shape[1])
            )
            chain = Chain(*(part(field.name) for field in fields(Chain)))
            grids.append(cls(axes, part("index"), chain, part("temper").item()))
        return grids


def _joined(windows: xr.DataArray | xr.Dataset) -> np.ndarray:
    """Whether each window follows on the one before it."""
    if "stretch" not in windows.coords:
        return np.zeros(windows.sizes["window"], bool)
    return np.r_[False, np.diff(windows["stretch"].values) == 0]


def _keys(axes: Sequence[LabelAxis], labels: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """A number for each window's combination of levels, and whether it has them all."""
    codes = np.array([axis.codes(labels[axis.name]) for axis in axes])
    shape = [len(axis.levels) for axis in axes]
    return np.ravel_multi_index(tuple(codes.clip(0)), shape), (codes >= 0).all(0)


def _occupied(axes: list[LabelAxis], labels: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The levels (cell, axis) of the combinations that occur, and each window's cell or -1."""
    keys, known = _keys(axes, labels)
    own = np.unique(keys[known])
    index = np.stack(np.unravel_index(own, [len(axis.levels) for axis in axes]), 1)
    return index, np.where(known, np.searchsorted(own, keys), -1)


def _bundles(labels: xr.Dataset) -> list[list[LabelAxis]]:
    """Joint labels stay together. A category joins another label while the cells stay few and full.

    Place cells, say, are tuned to position and direction at once, and to neither alone.
    """
    joint: dict[tuple[str, bool], list[xr.DataArray]] = {}
    for name, label in labels.data_vars.items():
        if label.dims == ("window",) and label.notnull().any():
            shared = label.attrs.get("joint", "") if label.attrs["kind"] != "category" else ""
            joint.setdefault((shared or str(name), bool(shared)), []).append(label)
    bundles = []
    for group in joint.values():
        whole = len(group) in LEVELS and np.all([v.notnull() for v in group], 0).any()
        for part in [group] if whole else [[label] for label in group]:
            bundles.append([LabelAxis.over(label, LEVELS[len(part)]) for label in part])
    merged: list[list[LabelAxis]] = []
    for bundle in sorted(bundles, key=lambda axes: axes[0].kind == "category"):
        if len(bundle[0].levels) > MOST_CATEGORIES:
            raise NtmError(
                f'label "{bundle[0].name}" has {len(bundle[0].levels):,} categories, and at most '
                f"{MOST_CATEGORIES:,} can be decoded.\nUse a label that groups them."
            )
        hosts = merged if bundle[0].kind == "category" else []
        host = next((axes for axes in hosts if _can_cross(axes, bundle[0], labels)), None)
        if host is None:
            merged.append(bundle)
        else:
            host.extend(bundle)
    return merged


def _can_cross(axes: list[LabelAxis], category: LabelAxis, labels: xr.Dataset) -> bool:
    if len(axes) > 3 or (all(axis.per_trial for axis in axes) and not category.per_trial):
        return False
    index, cell = _occupied([*axes, category], labels)
    known = cell >= 0
    apart = max(_keys(part, labels)[1].sum() for part in (axes, [category]))
    per_trial = all(axis.per_trial for axis in axes)
    examples = len(np.unique(LabelGrid.trials(labels)[known])) if per_trial else known.sum()
    return 0 < len(index) <= min(MOST_CROSSED, examples / 15) and known.sum() >= 0.9 * apart
