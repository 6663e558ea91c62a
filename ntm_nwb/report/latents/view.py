"""A result of a reducer, as the report reads it."""

from functools import cached_property

import numpy as np
import xarray as xr

from ntm_nwb.report.latents.labels import (
    ROLES,
    SCORE_PARTS,
    Label,
    Score,
    label_variables,
    read_label,
)
from ntm_nwb.report.provenance import Provenance
from ntm_nwb.report.variables import Variables
from ntm_nwb.report.wording import counted, shorten

NOUNS = {"unit": "unit", "roi": "ROI", "channel": "channel", "voxel": "voxel"}
STATE = ("model_", "decoder_", "training_mean")
MOST_LABELS = 6
# By type and axes. "unit" stands for whichever of NOUNS the result has.
_KNOWN: dict[tuple[type, str], str] = {
    (float, "window component"): "latent",
    (float, "window"): "start stop word_rank",
    (int, "window"): "segment trial trial_step fold",
    (bool, "window"): "held_out word_seen",
    (str, "label"): "decoding_measure decoding_units",
    (float, "label"): "decoding_score decoding_control decoding_chance decoding_q decoding_count",
    (bool, "label"): "decodable",
    (float, "component"): "variance_explained width width_low width_high",
    (float, "dimension"): "dimension dimension_score",
    (float, "component unit"): "loading weight_left weight_right",
    (float, "unit"): "private_variance mean_image",
    (float, "condition step unit"): "recorded simulated",
    (float, "condition unit"): "input initial_state",
    (float, "step"): "step_time",
    (float, "mode"): "eigenvalue_real eigenvalue_imag time_constant frequency",
    (float, ""): "free_run_r2 pca_r2 tau supported_rank drift_rate reinstatement contiguity_p "
    "posterior_true",
    (float, "component axis"): "center center_low center_high",
    (float, "example unit"): "original reconstruction",
    (float, "lag"): "lag contiguity contiguity_chance recall_transition",
    (float, "window feature"): "decoded_vector decoded_context",
    (float, "candidate feature"): "vector",
    (str, "candidate"): "category",
    (float, "exposure"): "word_rank_mean word_rank_chance word_rank_q",
    (float, "correlation"): "correlation posterior_by_correlation posterior_pairs",
    (float, "word_row word_column"): "word_confusion",
    (float, "word_distance"): "word_confusion_by_distance",
    (float, "category_row category_column"): "category_confusion",
    (float, "category_distance"): "category_confusion_by_distance",
}
_FORMS = {name: form for form, names in _KNOWN.items() for name in names.split()}


class Latents:
    """False for a result of another kind. A variable that is missing comes back blank."""

    def __init__(self, result: xr.Dataset) -> None:
        self.result, self.variables = result, Variables(result)
        self.provenance = Provenance.of(result)
        self.applied = self.provenance.fitted is not None
        self.fdr = self.provenance.options.fdr
        self.axis = next((axis for axis in NOUNS if axis in result.sizes), "unit")
        self.windows, self.components, self.units = (
            result.sizes.get(dim, 0) for dim in ("window", "component", self.axis)
        )
        self.shown = {str(name) for name in result.data_vars if str(name).startswith(STATE)}
        self._read: dict[str, np.ndarray] = {}

    def __bool__(self) -> bool:
        return self.has("latent")

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._read:
            kind, dims = _FORMS[name]
            axes = dims.replace("unit", self.axis).split()
            self._read[name] = self.variables.read(name, kind, *axes)
        return self._read[name]

    def has(self, *names: str) -> bool:
        """Whether all are there. If so they count as shown, and get no generic plot."""
        for name in names:
            self[name]
        if there := self.variables.found.issuperset(names):
            self.shown.update(names)
        return there

    def of_units(self, part: str) -> np.ndarray:
        """A numeric coordinate of the units, such as "x"."""
        names = (f"{axis}_{part}" for axis in (self.axis, "unit"))
        name = next((name for name in names if name in self.result.variables), "")
        return self.variables.read(name, float, self.axis).astype(float)

    @property
    def noun(self) -> str:
        return NOUNS[self.axis]

    @property
    def kind(self) -> str:
        """What one component is called."""
        return "source" if self.has("center", "width") else "latent"

    @property
    def size(self) -> str:
        return counted(self.components, self.kind)

    @cached_property
    def names(self) -> list[str]:
        return [shorten(name, 8) for name in self.variables.names("component")]

    @property
    def folds(self) -> int:
        return len(np.unique(self["fold"])) if self.has("fold") else 0

    @cached_property
    def tested(self) -> np.ndarray:
        """The windows that no fit has seen."""
        return self["held_out"] if self.has("held_out") else np.full(self.windows, self.applied)

    @property
    def apart(self) -> bool:
        """Whether some windows were fitted, and others held out."""
        return bool(self.tested.any() and not self.tested.all())

    @cached_property
    def control(self) -> np.ndarray:
        """(window, component) of the fit on shuffled labels, which may have another dimension."""
        axis = "control_component" if "control_component" in self.result.sizes else "component"
        values = self.variables.read("control_latent", float, "window", axis)
        if "control_latent" not in self.variables.found:
            return values[:, :0]
        self.shown.add("control_latent")
        return values

    @cached_property
    def times(self) -> tuple[np.ndarray, np.ndarray, str]:
        """Start and stop of each window, and the title of that axis."""
        if (self["stop"] > self["start"]).all():
            return self["start"], self["stop"], "Time (s)"
        return np.arange(self.windows) - 0.5, np.arange(self.windows) + 0.5, "Window"

    @cached_property
    def labels(self) -> list[Label]:
        """Those that are drawn, decodable ones first."""
        names = label_variables(self.result)
        self.shown |= {f"{role}_{name}" for name in names for role in ROLES}
        found = {one.label for one in self.scores if one.decodable}
        order = sorted(names, key=lambda name: name not in found)[:MOST_LABELS]
        return [read_label(self.variables, name, names[name]) for name in order]

    @cached_property
    def scores(self) -> list[Score]:
        if not self.has("decoding_score", "decoding_measure"):
            return []
        parts = [f"decoding_{part}" for part in SCORE_PARTS] + ["decodable"]
        self.shown.update(filter(self.has, parts))
        rows = zip(self.variables.names("label"), *(self[part] for part in parts), strict=True)
        attrs = {name: one.attrs for name, one in label_variables(self.result).items()}
        joints = {str(one.get("joint", "")): one for one in attrs.values()}
        return [Score.of(row, attrs.get(row[0]) or joints.get(row[0], {})) for row in rows]
