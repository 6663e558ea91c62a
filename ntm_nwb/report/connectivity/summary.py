"""What a connectivity result shows, in sentences and in a table of its clearest edges."""

import math

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.report.connectivity.view import KINDS, Wiring, is_wiring
from ntm_nwb.report.palette import UNKNOWN
from ntm_nwb.report.wording import (
    capital,
    counted,
    decimal,
    joined,
    number,
    percent,
    q_cell,
    seconds,
    shorten,
    when,
)

MOST_ROWS = 10
MIRRORED = 0.00025  # seconds between two delays that count as one


def findings(result: xr.Dataset) -> list[str]:
    return describe(Wiring(result)) if is_wiring(result) else []


def terminal_table(result: xr.Dataset) -> pd.DataFrame:
    return pd.DataFrame(edge_rows(Wiring(result), MOST_ROWS) if is_wiring(result) else [])


def describe(wiring: Wiring) -> list[str]:
    parts = (_count, _delays, _regions, _signs, _mirrored, _untested, _truth, _caveat)
    return [text for part in parts if (text := part(wiring))]


def edge_rows(wiring: Wiring, most: int) -> list[dict]:
    rows = []
    for source, target, sign in zip(wiring.source[:most], wiring.target, wiring.sign, strict=False):
        pair = source, target
        regions = (shorten(wiring.region[end], 16) for end in pair)
        cells = {
            "Source": wiring.name(source),
            "Target": wiring.name(target),
            "Putative edge": KINDS[sign],
            "Regions": when(wiring.regions, " → ".join(regions)),
            "Weight": when(wiring.has("weight"), number(wiring.weight[pair])),
            "Delay (ms)": when(wiring.has("delay"), number(1000 * wiring.delay[pair])),
            "Score": when(wiring.has("score"), number(wiring.score[pair])),
            "q": when(wiring.has("q"), q_cell(wiring.q[pair])),
            "True": when(wiring.has("true_edge"), "yes" if wiring.true[pair] else "no"),
        }
        rows.append({name: text for name, text in cells.items() if text})
    return rows


def _count(wiring: Wiring) -> str:
    pairs, edges = int(np.count_nonzero(wiring.tested)), len(wiring.sign)
    if not pairs:
        return f"No pair of the {counted(wiring.count, wiring.noun)} could be tested."
    among = f"{counted(pairs, 'tested pair')} of {counted(int(wiring.used.sum()), wiring.noun)}"
    level = f"at a false discovery rate of {100 * wiring.fdr:g}%"
    if not edges:
        return f"No putative edge was found among {among}, {level}."
    signs = {KINDS[sign]: int((wiring.sign == sign).sum()) for sign in KINDS}
    kinds = joined(f"{count:,} {kind}" for kind, count in signs.items() if count)
    return (
        f"{counted(edges, 'putative edge')} among {among} ({100 * edges / pairs:.2g}%), {level}: "
        f"{kinds}."
    )


def _delays(wiring: Wiring) -> str:
    delays = wiring.of_edges(wiring.delay)
    if not len(delays := delays[np.isfinite(delays)]):
        return ""
    low, middle, high = map(seconds, np.quantile(delays, [0.1, 0.5, 0.9]).tolist())
    if len(delays) == 1:
        return f"Its delay is {middle}."
    return f"The median delay is {middle}" + (
        f", and four in five lie from {low} to {high}."
        if len(delays) >= 10 and low != high
        else "."
    )


def _regions(wiring: Wiring) -> str:
    if not (wiring.regions and len(wiring.sign)):
        return ""
    known = ~np.isin(wiring.regions, [UNKNOWN, ""])
    edges = wiring.by_region[0] * np.outer(known, known)
    within, across = np.trace(edges), edges - np.diag(np.diag(edges))
    if not edges.any():
        return ""
    most = np.column_stack(np.unravel_index(np.argsort(-across, None, "stable")[:3], across.shape))
    names = [shorten(name) for name in wiring.regions]
    routes = (f"{names[a]} → {names[b]} ({across[a, b]:,})" for a, b in most if across[a, b])
    return f"Edges within a region: {within:,}; between regions: {across.sum():,}" + (
        f", most often {joined(routes)}." if across.any() else "."
    )


def _signs(wiring: Wiring) -> str:
    """Dale's law is the one check that a recording without known edges allows."""
    excites, inhibits = (wiring.degree(wiring.source, sign) for sign in KINDS)
    several, mixed = (excites + inhibits > 1).sum(), np.flatnonzero(excites * inhibits)
    if not (several and excites.any() and inhibits.any()):
        return ""
    senders = f"Of the {counted(several, wiring.noun)} with several edges going out"
    if not len(mixed):
        return f"{senders}, none both excites and inhibits."
    return (
        f"{senders}, {len(mixed):,} would both excite and inhibit, as a single neuron seldom "
        f"does: {joined(map(wiring.name, mixed), 6)}."
    )


def _mirrored(wiring: Wiring) -> str:
    """The parts of a split cell have its autocorrelogram, with a peak on either side."""
    back = wiring.target, wiring.source
    alike = np.abs(wiring.of_edges(wiring.delay) - wiring.delay[back]) < MIRRORED
    mutual = (wiring.sign > 0) & (wiring.edge[back] > 0) & (wiring.source < wiring.target)
    pairs = [
        f"{wiring.name(wiring.source[edge])} ↔ {wiring.name(wiring.target[edge])}"
        for edge in np.flatnonzero(mutual & alike)
    ]
    return when(
        pairs and wiring.axis != "roi" and not wiring.has("true_edge"),
        "Take care with pairs that excite each other at one delay, as the parts of a bursting "
        f"cell do when the sorter splits it: {joined(pairs, 4)}.",
    )


def _untested(wiring: Wiring) -> str:
    left = int((~wiring.used).sum())
    return when(
        0 < left < wiring.count,
        f"{counted(left, wiring.noun)} could not be tested, and may be connected all the same.",
    )


def _truth(wiring: Wiring) -> str:
    if not wiring.has("true_edge", "precision", "recall"):
        return ""
    figures, real = wiring.figures, int(np.count_nonzero(wiring.true))
    hits, signs = int(np.count_nonzero(wiring.of_edges(wiring.true))), figures["sign_agreement"]
    text = f"True edges found: {hits:,} of {real:,}; false ones: {len(wiring.sign) - hits:,}."
    names = {"precision": "precision", "recall": "recall", "f1": "F1"}
    parts = [f"{n} {decimal(figures[key])}" for key, n in names.items() if figures[key] >= 0]
    return (
        text
        + when(real, f" {capital(', '.join(parts))}")
        + when(math.isfinite(signs), f"; the sign is right for {percent(signs)}")
        + when(real, ".")
    )


def _caveat(wiring: Wiring) -> str:
    if not wiring.used.any():
        most = np.nanmax(wiring.spikes, initial=0)
        return when(
            most, f"The busiest {wiring.noun} has {counted(int(most), wiring.spike)} in all."
        )
    if not len(wiring.sign):
        return "Weak connections can go unseen, above all in short data."
    if wiring.axis == "roi":
        return (
            "Calcium is too slow to show synapses. An edge says that one ROI's events tend to "
            "follow another's, which shared input or shared light can also cause."
        )
    return (
        "Edges are inferred from spike timing, and so putative: a shared input that was not "
        "recorded, or a sorting error, can look the same."
    )
