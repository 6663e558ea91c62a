"""What was true, what was decoded, and how well."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.report.variables import Variables
from ntm_nwb.report.wording import MISSING, counted, exact, number, shorten, with_units

ROLES = ("true", "decoded", "control_label")
SCORE_PARTS = ("measure", "units", "score", "control", "chance", "q", "count")
SYMBOLS = {"meter": "m", "centimeter": "cm", "radian": "rad", "second": "s"}
SLIGHT = 0.05  # of the way from chance to a perfect score


class Label(NamedTuple):
    """Values are (window,) with NaN where missing. A category's are places in ``classes``."""

    name: str
    true: np.ndarray
    decoded: np.ndarray
    control: np.ndarray  # the shuffled values that the control was fitted on
    classes: list[str]
    units: str
    period: float
    per_trial: bool

    @property
    def title(self) -> str:
        return with_units(self.name, "" if self.classes else self.units)


class Score(NamedTuple):
    label: str
    measure: str
    units: str
    score: float
    control: float
    chance: float
    q: float
    scored: float  # windows or trials
    decodable: bool
    per_trial: bool
    joint: str  # the joint label that this is a part of

    @classmethod
    def of(cls, row: tuple[Any, ...], attrs: Mapping[str, Any]) -> "Score":
        joint = str(attrs.get("joint", ""))
        return cls._make((*row, _per_trial(attrs), "" if joint == row[0] else joint))

    def text(self, value: float) -> str:
        return score_text(self.measure, value, self.units)

    @property
    def slight(self) -> bool:
        """Whether the score is barely better than chance, as a significant one can be."""
        perfect = float(self.measure == "accuracy")
        return bool(abs(self.score - self.chance) < SLIGHT * abs(perfect - self.chance))

    @property
    def cases(self) -> str:
        noun = "held-out trial" if self.per_trial else "held-out window"
        return counted(int(self.scored), noun) if np.isfinite(self.scored) else f"{noun}s"


def score_text(measure: str, value: float, units: str) -> str:
    if not np.isfinite(value):
        return MISSING
    if measure == "accuracy":
        return f"{value:.1%}".replace(".0%", "%")
    symbol = SYMBOLS.get(units.lower().removesuffix("s"), shorten(units, 14))
    return f"{number(value)} {symbol}".strip()


def label_variables(result: xr.Dataset) -> dict[str, xr.DataArray]:
    """The true values of each label; where a stored model met none, the decoded ones."""
    found: dict[str, xr.DataArray] = {}
    for role in ROLES[:2]:
        for title, one in result.data_vars.items():
            name = str(title).removeprefix(f"{role}_")
            paired = {f"true_{name}", f"decoded_{name}"} <= result.keys()
            if name != str(title) and one.dims == ("window",) and (paired or "kind" in one.attrs):
                found.setdefault(name, one)
    return found


def read_label(variables: Variables, name: str, true: xr.DataArray) -> Label:
    kind = float if true.dtype.kind in "biuf" else str
    values = np.stack([variables.read(f"{role}_{name}", kind, "window") for role in ROLES])
    classes: list[str] = []
    if kind is str or true.attrs.get("kind") == "category":
        codes, found = pd.factorize(values.ravel(), sort=True)
        if kind is str and found[0] == "":
            codes, found = codes - 1, found[1:]
        values = np.where(codes < 0, np.nan, codes).reshape(values.shape)
        classes = [str(one) if kind is str else exact(one) for one in found]
    period = float(true.attrs.get("period") or 0) if true.attrs.get("kind") == "circular" else 0
    values, units = values.astype(float), str(true.attrs.get("units", ""))
    if period > 0 and _near_zero(values[:2], period):
        values, period = (values + period / 2) % period - period / 2, 0
    return Label._make((name, *values, classes, units, period, _per_trial(true.attrs)))


def _near_zero(angles: np.ndarray, period: float) -> bool:
    """Such angles, as a head's tilt, would be torn apart by a scale that starts at zero."""
    turns = angles[np.isfinite(angles)] / period
    return len(turns) > 0 and bool(np.mean(np.cos(2 * np.pi * turns) > 0) > 0.99)


def _per_trial(attrs: Mapping[str, Any]) -> bool:
    return str(attrs.get("per_trial")) in ("True", "1")
