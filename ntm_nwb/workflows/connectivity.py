"""How are the neurons wired?"""

from dataclasses import replace
from typing import Any, ClassVar

import dask
import numpy as np
import xarray as xr
from pydantic import Field

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import Connectivity
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording import intervals
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import shared, stage
from ntm_nwb.sources.calcium_events import as_events, only_rois
from ntm_nwb.sources.true_edges import TrueEdges, read_true_edges
from ntm_nwb.stats.recovery import edge_recovery
from ntm_nwb.store.edges import PAIR
from ntm_nwb.workflows.cluster import cluster
from ntm_nwb.workflows.decision import decide, tested_pairs, untested_notes
from ntm_nwb.workflows.edge_glossary import describe
from ntm_nwb.workflows.estimation import estimate
from ntm_nwb.workflows.evidence import gather_evidence
from ntm_nwb.workflows.memory import Size
from ntm_nwb.workflows.request import Request, Testing, make_request, open_source
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.surrogates import against_surrogates, jitter_width

DEFAULT_METHODS = {"unit": "synapses", "roi": "netrate"}
NOUNS = {"unit": "Units", "roi": "ROIs"}


class ConnectivityOptions(Testing):
    # Nothing is counted in windows here: they only say which time to use.
    counted: ClassVar[bool] = False
    baseline: ClassVar[float] = 60.0  # type: ignore[misc]
    gain: ClassVar[bool] = False  # type: ignore[misc]

    method: Any = DEFAULT_METHODS["unit"]
    """How connections are estimated. See `ntm plugins`. Calcium has a default of its own."""
    truth: Any = Field(None, exclude=True)  # the provenance keeps only its name
    """True edges to compare with: a CSV file with the columns source, target and perhaps sign,
    or the NWB file of a simulated network."""
    jitter: float = Field(0.02, gt=0)
    """For a method without p values: seconds within which its surrogate spikes are redrawn."""
    event_decay: float = Field(1.0, gt=0)
    """For calcium: the time constant of the indicator in seconds. A rough value will do."""
    event_threshold: float = Field(3.0, gt=0)
    """For calcium: the smallest rise that is an event, in SD of the noise."""

    def memory(self, size: Size) -> float:
        """The spikes are gone from memory by the time that all pairs are decided."""
        return 8 * size.spikes + max(8 * size.spikes + 20 * size.columns**2, 45 * size.columns**2)


def connectivity(source: Any, **options: Any) -> xr.Dataset:
    """Find putative connections between units, or between ROIs.

    ``source`` is the path of an NWB file or a sorted folder, or a ``Recording``. The options are
    those of ``ntm connectivity --help`` as keywords, such as ``method="netrate"`` and
    ``where=["quality=good"]``. ``method`` also takes a plugin instance, and ``truth`` a DataFrame
    or the truth of a simulation.

    The result has ``weight``, ``score``, ``q``, ``edge`` (+1, -1 or 0) and ``tested``, each
    (source, target), and ``delay`` if the method has one. ``edge_table`` lists the edges.
    """
    recording = open_source(source, options)
    imaged = only_rois(recording)
    recording, axis = (imaged, "roi") if imaged else (recording, "unit")
    method = registry().make("connectivity", options.get("method", DEFAULT_METHODS[axis]), options)
    registry().refuse_idle(options)
    settings = ConnectivityOptions.parse(options)
    nodes = _nodes(recording.select(settings.where), axis)
    ids = nodes[axis].values
    truth = None if settings.truth is None else _truth(settings.truth, recording, axis, ids)
    with cluster(settings.scheduler, [method]):
        request = events = make_request(recording, settings)
        if imaged:
            with stage("Finding events"):
                how = settings.event_decay, settings.event_threshold
                events = replace(
                    request, recording=as_events(request.recording, request.windows, *how)
                )
        result, record = _analyse(method, events, settings, axis)
    request.notes.extend(untested_notes(result["tested"].values, ids, NOUNS[axis]))
    if imaged:
        record["events"] = {"decay": settings.event_decay, "threshold": settings.event_threshold}
    if truth:
        request.notes.extend(truth.notes)
        record["truth"] = truth.name
        result["true_edge"] = PAIR, truth.edge
        edge, score = result["edge"].values, result["score"].values
        result.update(edge_recovery(truth.edge, edge, score, truth.signed))
    result.coords.update({**dict.fromkeys(PAIR, ids), **nodes.coords})
    result.attrs = request.attrs("connectivity", [method], **record)
    return describe(result)


def _nodes(recording: Recording, axis: str) -> xr.Dataset:
    """The axis of units or ROIs, if their number suits."""
    if axis == "unit" and not recording.unit_table.rows:
        raise NtmError(
            f"{recording.name} has neither sorted units nor ROI traces.\n"
            "Connections are found between those; see what it holds with: ntm inspect"
        )
    nodes = recording.axis(axis)
    if nodes.sizes[axis] < 2:
        raise NtmError(
            f"connections need two {axis}s or more, and one is selected.\nWiden --where."
        )
    return nodes


def _truth(given: Any, recording: Recording, axis: str, ids: np.ndarray) -> TrueEdges:
    tables = (
        [series.table for series, _ in recording.columns(axis)]
        if axis == "roi"
        else [recording.unit_table]
    )
    return read_true_edges(given, ids, np.concatenate([table["id"] for table in tables]))


def _analyse(
    method: Connectivity, request: Request, settings: ConnectivityOptions, axis: str
) -> tuple[xr.Dataset, dict[str, Any]]:
    """The result without its labels, and what the provenance should add."""
    recording, windows = request.recording, request.windows
    with stage("Testing pairs"):
        state, result = estimate(method, recording, windows, generator(settings.seed, "pairs"))
        spans = shared(intervals.union(windows.edges))
        counts = dask.compute(*(trains.count(spans).sum(0) for _, trains in recording.trains))
    request.notes.extend(result.attrs["notes"])
    spikes = np.concatenate(counts).astype(np.int64)
    tested = tested_pairs(result, spikes)
    result["tested"] = PAIR, tested
    record: dict[str, Any] = {"resolution": recording.resolution}
    if "p" in result:
        p = result["p"].values[tested]
        del result["p"]
        score = result["score"].values[tested] if "score" in result else -np.log10(p.clip(1e-300))
    elif tested.any():
        width = record["jitter"] = jitter_width(request, settings.jitter)
        with stage("Testing surrogates"):
            z, p = against_surrogates(method, result, request, width, settings.seed)
        score = result["score"].values[tested] if "score" in result else z
    else:
        p = score = np.empty(0)
    decide(result, p, score, settings.fdr)
    result["spike_count"] = axis, spikes
    result["analysed_seconds"] = axis, [np.diff(one).sum() for one in recording.circles(windows)]
    for name, other in (("out_degree", 1), ("in_degree", 0)):
        result[name] = axis, np.count_nonzero(result["edge"].values, other)
    with stage("Gathering evidence"):
        result.update(gather_evidence(method, state, request, result))
    return result, record
