"""A connectivity result, as the report reads it."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np
import xarray as xr
from pydantic import Field

from ntm_nwb.report.palette import UNKNOWN, region_colours
from ntm_nwb.report.provenance import Provenance
from ntm_nwb.report.regions import anatomical_order
from ntm_nwb.report.variables import Variables
from ntm_nwb.report.wording import shorten
from ntm_nwb.store.edges import PAIR, has_edges, node_axis
from ntm_nwb.workflows.edges import in_any_pair

COLOURS = {1: "#cc3311", -1: "#0077bb"}
KINDS = {1: "excitatory", -1: "inhibitory"}
MOST_PROBES = 12
FIGURES = ("precision", "recall", "f1", "mcc", "average_precision", "sign_agreement")


class Record(Provenance):
    """The provenance, with what only this analysis puts there."""

    resolution: float = 0.0
    jitter: float = 0.0
    truth: str = ""
    events: dict[str, float] = Field({})


def is_wiring(result: xr.Dataset) -> bool:
    """Whether it has edges among one list of units. Any other cut gets generic plots."""
    return (
        has_edges(result)
        and result["edge"].size > 0
        and np.array_equal(result["source"].values, result["target"].values)
    )


class Wiring:
    """Nodes are units or ROIs. Edges are listed by falling score."""

    def __init__(self, result: xr.Dataset, regions: Sequence[str] = ()) -> None:
        self.result, self.variables = result, Variables(result)
        self.record = cast(Record, Record.of(result))
        self.fdr = self.record.options.fdr
        self.axis, self.count = node_axis(result), result.sizes["source"]
        self.noun, self.spike = ("ROI", "event") if self.axis == "roi" else ("unit", "spike")
        self.ids = self.variables.names("source")
        self.edge = result["edge"].transpose(*PAIR).values
        self.weight, self.delay, self.score, self.q = (
            self.variables.read(name, float, *PAIR) for name in ("weight", "delay", "score", "q")
        )
        tested = self.variables.read("tested", bool, *PAIR)
        self.tested = tested if self.has("tested") else ~np.eye(self.count, dtype=bool)
        self.used = in_any_pair(self.tested)
        places = np.array(np.nonzero((self.edge > 0) | (self.edge < 0)))
        self.source, self.target = places[:, np.argsort(-self.score[*places], kind="stable")]
        self.sign = np.where(self.of_edges(self.edge) > 0, 1, -1)
        self.region = self.of_nodes(f"{self.axis}_region", str)
        self.group = self.of_nodes("roi_series" if self.axis == "roi" else "unit_probe", str)
        self.depth, self.x, self.y = (
            self.of_nodes(f"{self.axis}_{name}", float) for name in ("depth", "x", "y")
        )
        self.spikes = self.of_nodes("spike_count", float)
        self.seconds = self.of_nodes("analysed_seconds", float)
        self.region_colours = region_colours([*regions, *self.region])
        self.true = self.variables.read("true_edge", int, *PAIR)
        self.figures = {name: float(self.variables.read(name, float)) for name in FIGURES}

    def has(self, *names: str) -> bool:
        return self.variables.found.issuperset(names)

    def of_nodes(self, name: str, kind: type) -> np.ndarray:
        return self.variables.read(name, kind, self.axis or "source")

    def of_edges(self, square: np.ndarray) -> np.ndarray:
        return square[self.source, self.target]

    def name(self, node: int | np.integer, most: int = 14) -> str:
        """Its id, after its probe or series if ids repeat."""
        if self.repeats and len(set(self.group)) > 1:
            return f"{shorten(self.group[node], most)}:{shorten(self.ids[node], most)}"
        return shorten(self.ids[node], most)

    @cached_property
    def repeats(self) -> bool:
        return len(set(self.ids)) < self.count

    @cached_property
    def order(self) -> np.ndarray:
        return anatomical_order(self.group, self.region, self.depth)

    @cached_property
    def regions(self) -> list[str]:
        """In the order of the nodes; none unless there are several."""
        names = list(dict.fromkeys(self.region[self.order].tolist()))
        return names if len(names) > 1 and set(names) - {UNKNOWN, ""} else []

    @cached_property
    def by_region(self) -> tuple[np.ndarray, np.ndarray]:
        """Edges and tested pairs, each (region of the source, region of the target)."""
        size = len(self.regions)
        index = {name: place for place, name in enumerate(self.regions)}
        region = np.array([index[name] for name in self.region])
        edges = np.bincount(region[self.source] * size + region[self.target], minlength=size**2)
        rows = (self.tested[region == place].sum(0) for place in range(size))
        return edges.reshape(size, size), np.array([np.bincount(region, row) for row in rows])

    @cached_property
    def layout(self) -> str:
        """``probe``, ``field`` or ``circle``. Positions count if most have one, and they differ."""

        def known(values: np.ndarray) -> bool:
            finite = values[np.isfinite(values)]
            return len(finite) > self.count / 2 and bool(np.ptp(finite))

        if known(self.depth) and len(set(self.group)) <= MOST_PROBES:
            return "probe"
        return "field" if known(self.x + self.y) else "circle"

    def degree(self, ends: np.ndarray, sign: int = 0) -> np.ndarray:
        """How often each node is among these ends of the edges, or of those of one sign."""
        return np.bincount(ends[self.sign == sign] if sign else ends, minlength=self.count)
