"""What was true, what was decoded, and how well."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.report.topics.variables import Variables
from ntm_nwb.report.wording import MISSING, counted, exact, number, shorten, with_units

ROLES = ("true", "decoded", "control_label")
SCORE_PARTS = ("measure", "units", "score", "control", "chance", "q", "count")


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
    def cases(self) -> str:
        noun = "held-out trial" if self.per_trial else "held-out window"
        return counted(int(self.scored), noun) if np.isfinite(self.scored) else f"{noun}s"


def score_text(measure: str, value: float, units: str) -> str:
    if not np.isfinite(value):
        return MISSING
    if measure == "accuracy":
        return f"{value:.1%}".replace(".0%", "%")
    return f"{number(value)} {shorten(units, 14)}".strip()


def label_names(result: xr.Dataset) -> list[str]:
    return [
        str(name).removeprefix("true_")
        for name, one in result.data_vars.items()
        if str(name).startswith("true_")
        and one.dims == ("window",)
        and ("kind" in one.attrs or str(name).replace("true", "decoded", 1) in result)
    ]


def read_label(variables: Variables, name: str) -> Label:
    true = variables.result[f"true_{name}"]
    kind = float if true.dtype.kind in "biuf" else str
    values = np.stack([variables.read(f"{role}_{name}", kind, "window") for role in ROLES])
    classes: list[str] = []
    if kind is str or true.attrs.get("kind") == "category":
        codes, found = pd.factorize(values.ravel(), sort=True)
        if kind is str and found[0] == "":
            codes, found = codes - 1, found[1:]
        values = np.where(codes < 0, np.nan, codes).reshape(values.shape)
        classes = [str(one) if kind is str else exact(one) for one in found]
    period = true.attrs.get("period") if true.attrs.get("kind") == "circular" else 0
    units = variables.units(f"true_{name}")
    return Label._make(
        (name, *values.astype(float), classes, units, float(period or 0), _per_trial(true.attrs))
    )


def _per_trial(attrs: Mapping[str, Any]) -> bool:
    return str(attrs.get("per_trial")) in ("True", "1")
