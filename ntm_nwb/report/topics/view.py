"""A result's topics as plain arrays. Everywhere in the report, a topic is its place on the axis."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import xarray as xr

from ntm_nwb.report import palette
from ntm_nwb.report.provenance import Provenance
from ntm_nwb.report.topics.labels import Label, read_labels
from ntm_nwb.report.topics.variables import Variables

_SHAPES: dict[tuple, str] = {
    (bool, "topic"): "reliable",
    (float, "topic"): "reliable_q stability order_similarity frequency_r2 population_r2 time_r2 "
    "region_q depth depth_span depth_q",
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
    (bool, "window"): "held_out",
    (str, "unit"): "unit_region unit_probe",
    (float, "unit"): "unit_depth",
    (float, "signal"): "signal_coupling",
    (float, "eigen_rank"): "eigenvalue eigenvalue_null",
    (str, "group"): "planted_as planted_found_as",
    (int, "group"): "planted_topic",
    (bool, "group"): "planted_recovered",
    (float, "group"): "planted_error planted_precision planted_x planted_y",
    (int, "group", "unit"): "planted_member",
}
# The stored model, which is for ntm.transform. The top words and the controls sum it up.
_MODEL = re.compile(
    r"topic_word|top_word_index|word_frequency|signal_\w+|unit_mean|encoder\d+_.*"
)


class Topics:
    """``topics["stability"]`` is that variable's values, or blanks. False if there are none."""

    def __init__(self, result: xr.Dataset, regions: Sequence[str] = ()) -> None:
        self.variables = variables = Variables(result)
        self._arrays = {
            name: variables.read(name, *shape)
            for shape, names in _SHAPES.items()
            for name in names.split()
        }
        self.provenance = Provenance.of(result)
        self.fdr = self.provenance.options.fdr
        self.fitted_fdr = self.provenance.origin.options.fdr  # for reliability and anatomy
        self.names = variables.names("topic")
        self.reliable: np.ndarray = np.flatnonzero(self["reliable"])
        self.unreliable: np.ndarray = np.flatnonzero(~self["reliable"])
        self.units, self.windows = len(self["unit_depth"]), len(self["start"])
        self.labels: list[Label] = read_labels(variables) if self else []
        self.regions = np.unique(self["unit_region"])
        self.region_colours = palette.region_colours([*regions, *self.regions])

    def __bool__(self) -> bool:
        return self.has("reliable")

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def has(self, *names: str) -> bool:
        return self.variables.found.issuperset(names)

    @property
    def shown(self) -> set[str]:
        names = map(str, self.variables.result.data_vars)
        return self.variables.found | set(filter(_MODEL.fullmatch, names))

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
        """By probe, then region, then depth. Regions follow each other as their depths do."""
        depth = self["unit_depth"]
        probe, region = (
            np.unique(self[name], return_inverse=True)[1] for name in ("unit_probe", "unit_region")
        )
        group = np.unique(probe * len(self.regions) + region, return_inverse=True)[1]
        known = np.bincount(group, ~np.isnan(depth))
        middle = np.bincount(group, np.nan_to_num(depth)) / np.where(known, known, np.nan)
        return np.lexsort((depth, region, middle[group], probe))

    @cached_property
    def times(self) -> tuple[np.ndarray, np.ndarray, str]:
        """Each window's start and stop, and what they measure."""
        start, stop = self["start"], self["stop"]
        if (stop > start).all():
            return start, stop, "Time (s)"
        return np.arange(self.windows + 0.0), np.arange(self.windows) + 1.0, "Window"
