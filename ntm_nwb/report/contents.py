"""The sections of a result's report, in order."""

from collections.abc import Callable, Sequence

import xarray as xr

from ntm_nwb.report.blocks import Block, Chapter, Facts, Points, Prose, Section
from ntm_nwb.report.connectivity.sections import connectivity_chapter
from ntm_nwb.report.generic import other_variables
from ntm_nwb.report.latents.sections import latents_chapter
from ntm_nwb.report.provenance import Provenance, describe_input
from ntm_nwb.report.topics.sections import topic_chapter

# Each looks at the variables, and returns an empty chapter if its own are not among them.
ANALYSES: list[Callable[[xr.Dataset, Sequence[str]], Chapter]] = [
    topic_chapter,
    connectivity_chapter,
    latents_chapter,
]


def chapter(result: xr.Dataset, regions: Sequence[str] = ()) -> Chapter:
    """``regions`` are those of all results on the page, so that each keeps one colour."""
    provenance = Provenance.of(result)
    whole = Chapter(facts=describe_input(result, provenance))
    for analysis in ANALYSES:
        part = analysis(result, regions)
        whole.sections += part.sections
        whole.shown |= part.shown
        whole.facts |= part.facts
        whole.methods += part.methods
        whole.citations += part.citations
    plugins = provenance.origin.plugins
    whole.citations += [plugin.citation for plugin in plugins if plugin.citation]
    methods = whole.methods or [f"Computed with {plugin.describe()}" for plugin in plugins]
    analysed: list[Block] = [Facts(whole.facts)] if whole.facts else []
    if provenance.notes:
        analysed.append(Points(provenance.notes, "notes"))
    title = "Other variables" if whole.sections else "Variables"
    closing = [
        Section("variables", title, other_variables(result, whole.shown)),
        Section("analysed", "What was analysed", analysed),
        Section("methods", "Methods", [Prose(text) for text in methods]),
    ]
    whole.sections = [section for section in whole.sections + closing if section.blocks]
    return whole
