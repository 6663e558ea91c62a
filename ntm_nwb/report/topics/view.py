"""A result's topics as plain arrays. Everywhere in the report, a topic is its place on the axis."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import xarray as xr

from ntm_nwb.report import palette
from ntm_nwb.report.provenance import Provenance
from ntm_nwb.report.regions import anatomical_order
from ntm_nwb.report.topics.labels import Label, read_labels
from ntm_nwb.report.topics.origins import read_origins
from ntm_nwb.report.variables import Variables

_SHAPES: dict[tuple, str] = {
    (bool,): "shared_gain",
    (float,): "evidence_needed detectable_share",
    (float, "shifted_copy"): "evidence_null",
    (bool, "topic"): "reliable",
    (float, "topic"): "reliable_q stability order_similarity frequency_r2 population_r2 time_r2 "
    "region_q depth depth_span depth_q evidence time_scale",
    (str, "topic"): "region probe",
    (int, "topic"): "raster_first raster_windows",
    (float, "topic", "unit"): "membership",
    (int, "topic", "unit"): "member",
    (float, "topic", "area"): "region_share",
    (str, "topic", "rank"): "top_word",
    (float, "topic", "rank"): "top_word_weight",
    (int, "topic", "raster_row"): "raster_unit",
    (int, "spike"): "spike_topic spike_row",
    (float, "spike"): "spike_place",
    (float, "window", "topic"): "activation",
    (float, "window"): "start stop",
    (int, "window"): "segment",
    (bool, "window"): "held_out",
    (str, "unit"): "unit_region unit_probe",
    (float, "unit"): "unit_depth",
    (float, "roi"): "roi_x roi_y",
    (int, "pixel"): "pixel_roi pixel_x pixel_y",
    (str, "word"): "word_axis word_meaning",
    (int, "word"): "word_signal",
    (int, "topic", "signal"): "signal_member",
    (float, "signal"): "signal_coupling",
    (float, "eigen_rank"): "eigenvalue eigenvalue_null",
    (str, "group"): "planted_as planted_found_as",
    (int, "group"): "planted_topic",
    (bool, "group"): "planted_recovered",
    (float, "group"): "planted_error planted_precision planted_x planted_y",
    (int, "group", "unit"): "planted_member",
}
# The stored model, which is for ntm.transform. The top words and the controls sum it up.
_MODEL = re.compile(r"topic_word|top_word_index|word_frequency|signal_\w+|unit_mean|encoder\d+_.*")
_RATE_WORDS = {"fires", "fires more", "fires less"}


class Topics:
    """``topics["stability"]`` is that variable's values, or blanks. False if there are none."""

    def __init__(self, result: xr.Dataset, regions: Sequence[str] = ()) -> None:
        self.variables = variables = Variables(_without_idle_units(result))
        self._arrays = {
            name: variables.read(name, *shape)
            for shape, names in _SHAPES.items()
            for name in names.split()
        }
        self.provenance = Provenance.of(result)
        self.fdr = self.provenance.options.fdr
        self.fitted_fdr = self.provenance.origin.options.fdr  # for reliability and anatomy
        # Results without evidence had a test of held-out windows, which gave q values.
        self.statistic = "p" if self.has("evidence") else "q"
        self.level = f"{self.statistic} < {self.fitted_fdr:g}"
        self.names = variables.names("topic")
        self.reliable: np.ndarray = np.flatnonzero(self["reliable"])
        self.unreliable: np.ndarray = np.flatnonzero(~self["reliable"])
        self.units, self.windows = len(self["unit_depth"]), len(self["start"])
        self.labels: list[Label] = read_labels(variables) if self else []
        self.regions = np.unique(self["unit_region"])
        self.region_colours = palette.region_colours([*regions, *palette.region_names(result)])
        self.origins = read_origins(variables)
        self.idle_units = result.sizes.get("unit", 0) - self.units

    def __bool__(self) -> bool:
        return self.has("reliable")

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def has(self, *names: str) -> bool:
        return self.variables.found.issuperset(names)

    @property
    def shown(self) -> set[str]:
        return self.variables.found | {
            str(name)
            for name, variable in self.variables.result.data_vars.items()
            if _MODEL.fullmatch(str(name)) or (name in self._arrays and not variable.size)
        }

    @cached_property
    def unit_rates(self) -> bool:
        """Whether a unit's membership is about its rate, and not about bursts or the like."""
        meanings = set(self["word_meaning"][self["word_axis"] == "unit"])
        return not self.provenance.origin.needs_plugins or bool(
            meanings and meanings <= _RATE_WORDS
        )

    @property
    def only_units(self) -> bool:
        return set(self.origins) <= {"unit"}

    @property
    def members(self) -> str:
        """What to call the members of any topic."""
        return next(iter(self.origins.values())).plural if len(self.origins) == 1 else "members"

    def change(self, sign: int, plural: bool = True) -> str:
        """``fire more``, or what can be said in its place when not all words are about rates."""
        way = "more" if sign > 0 else "less"
        if self.only_units and self.unit_rates:
            return f"{'fire' if plural else 'fires'} {way}"
        return f"are {way} active" if plural else f"{way} active"

    @property
    def applied(self) -> bool:
        """Whether the topics were found elsewhere, and only applied to these windows."""
        return self.provenance.fitted is not None

    def number(self, topic: int) -> int:
        """The topic's own number, which it keeps when others are dropped from the result."""
        return int(self.names[topic]) if self.names[topic].isdecimal() else topic

    def colour(self, topic: int) -> str:
        colour = palette.TOPICS[self.number(topic) % len(palette.TOPICS)]
        return colour if self["reliable"][topic] else palette.MUTED

    def tuned(self, label: Label) -> np.ndarray:
        return self.reliable[label.q[self.reliable] < self.fdr]

    def with_field(self, label: Label) -> list[int]:
        return [topic for topic in self.reliable if label.field_sign(topic)]

    @cached_property
    def unit_order(self) -> np.ndarray:
        return anatomical_order(self["unit_probe"], self["unit_region"], self["unit_depth"])

    @cached_property
    def times(self) -> tuple[np.ndarray, np.ndarray, str]:
        """Each window's start and stop, and what they measure."""
        start, stop = self["start"], self["stop"]
        if (stop > start).all():
            return start, stop, "Time (s)"
        return np.arange(self.windows + 0.0), np.arange(self.windows) + 1.0, "Window"

    @cached_property
    def pixels(self) -> np.ndarray:
        """(3, pixel): the ROI's place, x and y. Empty if ROIs were dropped, which moves places."""
        pixels = np.array([self[f"pixel_{name}"] for name in ("roi", "x", "y")])
        intact = ((pixels[0] >= 0) & (pixels[0] < len(self["roi_x"]))).all()
        intact &= self.has("pixel_roi", "pixel_x", "pixel_y")
        # Footprints of one pixel each are drawn as their centres, or they could not be seen.
        return pixels if intact and pixels.shape[1] > len(set(pixels[0])) else pixels[:, :0]

    @property
    def pixel_step(self) -> int:
        """The distance between the pixels that were kept."""
        step = str(self.variables.result["pixel_x"].attrs.get("step"))
        return max(int(step), 1) if step.isdecimal() else 1


def _without_idle_units(result: xr.Dataset) -> xr.Dataset:
    """A result lists the source's units even if all its words are about ROIs or channels."""
    others = {"roi_membership", "channel_membership"} & set(result.data_vars)
    if others and "unit" in result.dims and "membership" in result:
        return result if result["membership"].values.any() else result.isel(unit=slice(0))
    return result
