"""The sections about connectivity, and the captions that say how to read them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.report.blocks import Block, Chapter, Download, Picture, Points, Prose, Section, Table
from ntm_nwb.report.connectivity import methods
from ntm_nwb.report.connectivity.figures import degrees, evidence, graph, matrix
from ntm_nwb.report.connectivity.summary import describe, edge_rows
from ntm_nwb.report.connectivity.view import Wiring, is_wiring
from ntm_nwb.report.papers import BENJAMINI_HOCHBERG
from ntm_nwb.report.wording import counted, decimal, joined, when
from ntm_nwb.store.edges import known_of_nodes
from ntm_nwb.workflows.edges import edge_table

MOST_ROWS = 20
MOST_DOWNLOADED = 10_000
MOST_UNTESTED = 60
FEWEST_FOR_DEGREES = 3  # edges
TITLES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mcc": "Matthews correlation",
    "average_precision": "Average precision",
    "sign_agreement": "Right sign",
}


def connectivity_chapter(result: xr.Dataset, regions: Sequence[str]) -> Chapter:
    if not is_wiring(result):
        return Chapter()
    wiring = Wiring(result, regions)
    sections = [
        Section("findings", "Findings", [Points(describe(wiring), "lead")]),
        Section("truth", "Found against true", [*_truth(wiring)]),
        Section("wiring", "Wiring", [*_overview(wiring)]),
        Section("evidence", "Evidence", [*_evidence(wiring)]),
        Section("untested", "Not tested", [*_untested(wiring)]),
        Section("downloads", "Downloads", [*_downloads(wiring)]),
    ]
    paragraphs = methods.methods(wiring)
    shown = wiring.variables.found | {"edge", "out_degree", "in_degree"}
    citations = [BENJAMINI_HOCHBERG] if paragraphs else []
    return Chapter(sections, shown, methods.facts(wiring), paragraphs, citations)


def _truth(wiring: Wiring) -> Iterator[Block]:
    if not wiring.has("true_edge", "precision", "recall"):
        return
    missed = np.count_nonzero(wiring.true[~wiring.tested])
    yield Table(
        [{TITLES[name]: decimal(value) for name, value in wiring.figures.items()}],
        "Over all ordered pairs. Only the last column looks at signs. The analysis never saw the "
        "true edges."
        + when(missed, f" True edges that count as missed because untested: {missed:,}."),
    )
    names = "curve_precision", "curve_recall"
    curve = [wiring.variables.read(name, float, "threshold_rank") for name in names]
    if wiring.has(*names):
        caption = (
            "As the threshold on the score is lowered. The dot marks the edges that were found, "
            "and the grey line the precision of guessing."
        )
        draw = partial(evidence.precision_recall, wiring, *curve)
        yield Picture("precision_recall", "Precision against recall", caption, draw)
    wiring.variables.found.update(names)  # they are empty if no edge is true


def _overview(wiring: Wiring) -> Iterator[Block]:
    if not wiring.used.any():
        return
    yield Picture("matrix", "Putative edges", matrix.caption(wiring), partial(matrix.draw, wiring))
    if len(wiring.sign):
        yield Picture("graph", "The graph", graph.caption(wiring), partial(graph.draw, wiring))
    if len(wiring.sign) >= FEWEST_FOR_DEGREES:
        caption = (
            f"Of the tested {wiring.noun}s. Edges are easier to find where there are more "
            f"{wiring.spike}s, so a hub may just be busy. Red is excitatory, and blue inhibitory."
        )
        yield Picture("degrees", "Degrees and strengths", caption, partial(degrees.draw, wiring))


def _evidence(wiring: Wiring) -> Iterator[Block]:
    edges, counts = len(wiring.sign), evidence.Evidence(wiring)
    if len(counts.shown):
        title = "The clearest edges" if edges else "The closest pairs"
        yield Picture("evidence", title, counts.caption(), counts.draw)
    if edges:
        meanings = (
            f"{name.capitalize()}: {wiring.result[name].attrs['description']}"
            for name in ("weight", "score")
            if wiring.has(name) and "description" in wiring.result[name].attrs
        )
        first = when(edges > MOST_ROWS, f"The {MOST_ROWS} clearest of {edges:,}.")
        yield Table(edge_rows(wiring, MOST_ROWS), " ".join([first, *meanings]).strip())


def _untested(wiring: Wiring) -> Iterator[Block]:
    left = np.flatnonzero(~wiring.used)
    if not len(left):
        return
    names = (
        wiring.name(node) + when(wiring.has("spike_count"), f" ({wiring.spikes[node]:,.0f})")
        for node in left
    )
    yield Prose(
        f"Nothing can be said of the connections of {counted(len(left), wiring.noun)}. The usual "
        f"cause is too few {wiring.spike}s; the notes below give any other."
    )
    about = when(wiring.has("spike_count"), f", with their {wiring.spike}s")
    yield Prose(f"Ids{about}: {joined(names, MOST_UNTESTED)}.", "aside")


def _downloads(wiring: Wiring) -> Iterator[Block]:
    edges = edge_table(wiring.result)
    about = (
        f"The {MOST_DOWNLOADED:,} clearest putative edges; ntm export writes all {len(edges):,}."
        if len(edges) > MOST_DOWNLOADED
        else "Every putative edge, with its exact q value."
    )
    if len(edges):
        yield Download("edges", f"{about} Delays are in seconds.", edges.head(MOST_DOWNLOADED))
    columns = {wiring.axis or "unit": wiring.ids, **known_of_nodes(wiring.result)}
    if wiring.has("spike_count"):
        columns["spike_count"] = wiring.spikes.astype(int)
    columns["tested"] = wiring.used
    columns["out_degree"], columns["in_degree"] = map(wiring.degree, (wiring.source, wiring.target))
    about = f"Each {wiring.noun}'s number of edges, and whether it was tested."
    yield Download("degrees", about, pd.DataFrame(columns))
