"""Which neurons work together, and what do they code for?

Names are imported on first use, so that ``ntm --help`` loads no numerical library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ntm_nwb.caches import settle_caches

if TYPE_CHECKING:
    from ntm_nwb import simulate as simulate
    from ntm_nwb.errors import NtmError as NtmError
    from ntm_nwb.pipeline.run import run as run
    from ntm_nwb.plugin.bases import Connectivity as Connectivity
    from ntm_nwb.plugin.bases import Reducer as Reducer
    from ntm_nwb.plugin.bases import TopicModel as TopicModel
    from ntm_nwb.plugin.bases import WordEncoder as WordEncoder
    from ntm_nwb.plugin.corpus import Corpus as Corpus
    from ntm_nwb.plugin.hooks import hookimpl as hookimpl
    from ntm_nwb.plugin.vocabulary import as_words as as_words
    from ntm_nwb.recording import intervals as intervals
    from ntm_nwb.recording.calcium import Rises as Rises
    from ntm_nwb.recording.correlograms import correlograms as correlograms
    from ntm_nwb.recording.events import event_counts as event_counts
    from ntm_nwb.recording.frames import Features as Features
    from ntm_nwb.recording.frames import Frames as Frames
    from ntm_nwb.recording.recording import Recording as Recording
    from ntm_nwb.recording.residuals import rates as rates
    from ntm_nwb.recording.residuals import residuals as residuals
    from ntm_nwb.recording.spike_vector import SpikeVector as SpikeVector
    from ntm_nwb.recording.spikes import Trains as Trains
    from ntm_nwb.recording.tasks import progress as progress
    from ntm_nwb.recording.tasks import shared as shared
    from ntm_nwb.recording.windows import Windows as Windows
    from ntm_nwb.report import plot as plot
    from ntm_nwb.report import write_report as write_report
    from ntm_nwb.sources import open as open
    from ntm_nwb.sources.arrays import from_spikes as from_spikes
    from ntm_nwb.stats.label_grid import LabelGrid as LabelGrid
    from ntm_nwb.stats.pairs import Pairs as Pairs
    from ntm_nwb.store import load as load
    from ntm_nwb.store import save as save
    from ntm_nwb.workflows.comparison import compare as compare
    from ntm_nwb.workflows.connectivity import connectivity as connectivity
    from ntm_nwb.workflows.edges import edge_table as edge_table
    from ntm_nwb.workflows.edges import to_networkx as to_networkx
    from ntm_nwb.workflows.estimator import estimator as estimator
    from ntm_nwb.workflows.reduce import reduce as reduce
    from ntm_nwb.workflows.source_maps import save_maps as save_maps
    from ntm_nwb.workflows.topics import topics as topics
    from ntm_nwb.workflows.transform import transform as transform
    from ntm_nwb.workflows.word_vectors import word_vectors as word_vectors
    from ntm_nwb.workflows.words import words as words

settle_caches()  # before any library that needs them is imported

_HOMES = {
    "errors": ["NtmError"],
    "pipeline.run": ["run"],
    "plugin.bases": ["Connectivity", "Reducer", "TopicModel", "WordEncoder"],
    "plugin.corpus": ["Corpus"],
    "plugin.hooks": ["hookimpl"],
    "plugin.vocabulary": ["as_words"],
    "recording.calcium": ["Rises"],
    "recording.events": ["event_counts"],
    "recording.frames": ["Features", "Frames"],
    "recording.spikes": ["Trains"],
    "recording.recording": ["Recording"],
    "recording.residuals": ["rates", "residuals"],
    "recording.tasks": ["progress", "shared"],
    "recording.windows": ["Windows"],
    "report": ["plot", "write_report"],
    "sources": ["open"],
    "sources.arrays": ["from_spikes"],
    "store": ["load", "save"],
    "recording.correlograms": ["correlograms"],
    "recording.spike_vector": ["SpikeVector"],
    "stats.label_grid": ["LabelGrid"],
    "stats.pairs": ["Pairs"],
    "workflows.connectivity": ["connectivity"],
    "workflows.edges": ["edge_table", "to_networkx"],
    "workflows.reduce": ["reduce"],
    "workflows.estimator": ["estimator"],
    "workflows.comparison": ["compare"],
    "workflows.source_maps": ["save_maps"],
    "workflows.word_vectors": ["word_vectors"],
    "workflows.topics": ["topics"],
    "workflows.transform": ["transform"],
    "workflows.words": ["words"],
}
_MODULES = {"simulate": "simulate", "intervals": "recording.intervals"}
_HOME = {name: home for home, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"ntm_nwb.{_MODULES[name]}")
    if name == "__version__":
        return import_module("importlib.metadata").version("ntm_nwb")
    if name not in _HOME:
        raise AttributeError(f"module 'ntm_nwb' has no attribute {name!r}")
    return getattr(import_module(f"ntm_nwb.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOME, *_MODULES, "__version__"])
