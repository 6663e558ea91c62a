"""What a result says about how it was made."""

from collections import Counter
from typing import Any

import numpy as np
import xarray as xr
from pydantic import BaseModel, FiniteFloat, ValidationError

from ntm_nwb.report.papers import PAPER, cite
from ntm_nwb.report.wording import counted, joined, number, seconds, sentence, shorten, when

OUR_ATTRIBUTES = ("analysis", "provenance", "session", "grid", "pipeline")
LONGEST_FACT = 600


class Plugin(BaseModel):
    kind: str = ""
    name: str = ""
    package: str = ""
    version: str = ""
    parameters: dict[str, Any] = {}
    description: str = ""
    citation: str = ""

    def describe(self) -> str:
        """Its name, parameters and source, and then its own words."""
        values = (
            f"{key} = {value}" for key, value in self.parameters.items() if value not in (None, [])
        )
        source = when(self.citation != PAPER, cite(self.citation))  # the paper is cited anyway
        details = "; ".join(filter(None, [", ".join(values), source]))
        return f"“{self.name}”{when(details, f' ({details})')}. {self.description}".strip()


class Options(BaseModel):
    windows: str | None = None
    bin: float | None = None
    align: str | None = None
    length: float | None = None
    delay: float = 0.0
    where: list[str] = []
    trials: list[str] = []
    gain: bool = True
    label: list[str] = []
    seed: int | None = None
    fdr: float = 0.05
    topics: int | None = None
    runs: int | None = None
    bootstrap: bool = False
    refine: int = 0


class Clock(BaseModel):
    column: str = ""
    onto: str = ""
    pulses: int = 0
    residual: float = 0.0

    def describe(self) -> str:
        check = when(self.pulses > 2, f", largest residual {seconds(self.residual)}")
        return f"{self.column} onto {self.onto}: {counted(self.pulses, 'pulse')}{check}"


class Source(BaseModel):
    name: str = ""
    identifier: str | None = None
    units: int | None = None
    columns: dict[str, str] = {}
    address: str = ""
    dandiset: str = ""
    version: str = ""
    asset_id: str = ""
    digest: str = ""
    formats: dict[str, str] = {}  # of each probe
    sync: list[Clock] = []
    step: float | None = None  # only an array has one
    conditions: bool = False  # of an array (condition, step, unit)


Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class Grid(BaseModel):
    """That the voxels lie on."""

    affine: tuple[Row, Row, Row, Row]
    shape: list[int]
    units: str = ""

    @classmethod
    def of(cls, result: xr.Dataset) -> "Grid | None":
        try:
            return cls.model_validate_json(str(result.attrs.get("grid")))
        except ValidationError:
            return None


class Split(BaseModel):
    by: str = ""  # "runs", "trials" or "time"


class Provenance(BaseModel):
    ntm_nwb: str = ""
    plugins: list[Plugin] = []
    options: Options = Options()
    source: Source = Source()
    split: Split = Split()
    time_scales: dict[str, float] = {}
    notes: list[str] = []
    needs_plugins: bool = False  # else all words restate the units' rates
    fitted: "Provenance | None" = None  # of the stored model that this result applies

    @classmethod
    def of(cls, result: xr.Dataset) -> "Provenance":
        """Empty for a stranger's result, which may mean anything by the attribute."""
        try:
            return cls.model_validate_json(str(result.attrs.get("provenance")))
        except ValidationError:
            return cls()

    @property
    def origin(self) -> "Provenance":
        """The run that did the fitting."""
        return self.fitted or self


def describe_input(result: xr.Dataset, provenance: Provenance) -> dict[str, str]:
    """The source, units and windows; and any attribute that is not ours, as it stands."""
    ours = OUR_ATTRIBUTES if provenance.ntm_nwb else ()
    facts = {str(name): str(value) for name, value in result.attrs.items() if name not in ours}
    if ours:
        source, count = provenance.source, Counter(result.sizes)
        facts = {
            "Source": source.name + when(source.identifier, f" ({source.identifier})"),
            "Address": source.address,
            "DANDI": _archive(source),
            "Checksum": source.digest,
            "Probes": "; ".join(f"{name} ({form})" for name, form in source.formats.items()),
            "Clocks": "; ".join(clock.describe() for clock in source.sync),
            "Units": when(count["unit"], _units(count["unit"], provenance.origin)),
            "ROIs": when(count["roi"], f"{count['roi']:,}."),
            "LFP channels": when(count["channel"], f"{count['channel']:,}."),
            "Voxels": when(count["voxel"], f"{count['voxel']:,}{_grid(result)}."),
            "Windows": _windows(count["window"], provenance),
            "Labels": "; ".join(provenance.options.label),
            "Columns read": "; ".join(f"{k} from {v}" for k, v in source.columns.items()),
        } | facts
    return {shorten(name): shorten(text, LONGEST_FACT) for name, text in facts.items() if text}


def _archive(source: Source) -> str:
    parts = {"dandiset": source.dandiset, "version": source.version, "asset": source.asset_id}
    return ", ".join(f"{name} {value}" for name, value in parts.items() if value)


def _grid(result: xr.Dataset) -> str:
    if not (grid := Grid.of(result)):
        return ""
    sides = np.linalg.norm(np.array(grid.affine)[:3, :3], axis=0)[: len(grid.shape)]
    size = f"{' × '.join(map(number, sides))} {grid.units}".strip()
    return f", each {size}, on a grid of {' × '.join(map(str, grid.shape))}"


def _units(count: int, provenance: Provenance) -> str:
    where, total = provenance.options.where, provenance.source.units or count
    causes = [f"the selection {' and '.join(where)}"] if where else []
    if any("labelled as noise" in note for note in provenance.notes):
        causes.append("the label “noise”")
    if not causes:
        return f"{count:,}; none was left out." if count == total else f"{count:,} of {total:,}."
    excluded = sentence(f"{joined(causes)} excluded {counted(total - count, 'unit')}")
    return f"{count:,} of {total:,}. {excluded}"


def _windows(count: int, provenance: Provenance) -> str:
    options, width = provenance.options, provenance.time_scales.get("window")
    parts = [f"{count:,}" + (f" of {seconds(width)}" if width else "")]
    if provenance.source.step and not options.bin:
        steps = "step of each condition" if provenance.source.conditions else "row"
        parts.append(f"one for each {steps} of the array")
    elif options.windows:
        how = "tiling" if options.bin else "one for"
        parts.append(f"{how} each interval of the table “{options.windows}”")
    else:
        parts.append("tiling the observed time")
    if options.trials:
        parts.append(f"only its rows with {' and '.join(options.trials)}")
    if options.align:
        parts.append(f"starting at {options.align}")
    if options.length:
        parts.append(f"with intervals taken as {seconds(options.length)} long")
    if options.delay:
        parts.append(f"delayed by {seconds(options.delay)}")
    return ", ".join(parts) + "."
