"""What is held out of a reducer's fit: whole runs, whole trials, or blocks of time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.windows import Windows

DEFAULT_FOLDS = 5
FEWEST_TRAINING = 4


class Fold(NamedTuple):
    training: np.ndarray  # (window,)
    held_out: np.ndarray  # (window,); windows that share time with it are in neither


class Folds(NamedTuple):
    tests: list[Fold]
    final: Fold  # of the model that is stored
    by: str  # "runs", "trials" or "time"

    @property
    def crossed(self) -> bool:
        return len(self.tests) > 1

    @property
    def held_out(self) -> np.ndarray:
        return np.any([fold.held_out for fold in (*self.tests, self.final)], axis=0)


def make_folds(
    windows: Windows, trial: np.ndarray, holdout: float | None, folds: int | None, labelled: bool
) -> Folds:
    """Folds are consecutive. In mixed ones, drift alone would decode any label that is slow."""
    whole = Fold(np.ones(len(windows), bool), np.zeros(len(windows), bool))
    if not (holdout or folds or labelled):
        return Folds([], whole, "")
    by, group = _groups(windows, trial, holdout, folds)
    count = len(windows) if by == "time" else group.max() + 1
    things = f"{count:,} {'windows' if by == 'time' else by}"
    if holdout:
        if not 0 < (held := int(holdout * count + 0.5)) < count:
            raise NtmError(
                f"--holdout {holdout:g} of {things} leaves nothing to "
                f"{'fit' if held else 'test'} on.\nChoose another share, or use --folds."
            )
        fold = _apart(windows, group >= count - held)
        return Folds([fold], fold, by)
    folds = folds or min(DEFAULT_FOLDS, count)
    if folds > count:
        raise NtmError(f"--folds {folds} cannot be cut from {things}.\nUse {count} or fewer.")
    number = group * folds // count
    return Folds([_apart(windows, number == one) for one in range(folds)], whole, by)


def _groups(
    windows: Windows, trial: np.ndarray, holdout: float | None, folds: int | None
) -> tuple[str, np.ndarray]:
    """The largest pieces that there are enough of, numbered in time."""
    run = pd.factorize(windows.coords["segment"][1])[0]
    runs = run.max() + 1
    if runs > 1 and (0.5 <= holdout * runs < runs - 0.5 if holdout else runs >= (folds or 3)):
        return "runs", run
    if windows.table is not None and len(np.unique(trial)) > (1 if holdout or folds else 2):
        return "trials", pd.factorize(trial)[0]
    # Drift alone would tell the rest of a trial from its start, so it goes whole with its middle.
    # One that is longer than a fold has to be cut.
    place = pd.Series(np.arange(len(windows))).groupby(trial)
    room = min(holdout, 1 - holdout) if holdout else 1 / (folds or DEFAULT_FOLDS)
    whole = (trial >= 0) & (place.transform("size") <= room * len(windows))
    return "time", np.where(whole, place.transform("median"), place.obj).astype(int)


def _apart(windows: Windows, held_out: np.ndarray) -> Fold:
    training = windows.outside(windows.edges[held_out])
    if training.sum() < FEWEST_TRAINING:
        raise NtmError(
            f"only {training.sum():,} windows lie apart from those held out.\n"
            "Hold out less, use a shorter --length, or cut the windows finer with --bin."
        )
    return Fold(training, held_out)
