"""From correlograms, a tile of pairs at a time, to the matrices of the result."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

import ntm_nwb as ntm
from ntm_synapses.calibration import deflate, p_values
from ntm_synapses.drive import Drive
from ntm_synapses.glance import Glance
from ntm_synapses.mixture import DOUBT, Mixture, average, excitation, stabilise
from ntm_synapses.network import (
    allow_for_hidden,
    discount_indirect,
    favour_own_sign,
    favour_reciprocal,
)
from ntm_synapses.pairs import Examiner
from ntm_synapses.spikes import Spikes

PAIR = ("source", "target")
BATCH = 64  # pairs weighed at once


@dataclass(frozen=True)
class Tile:
    source: np.ndarray
    target: np.ndarray
    values: np.ndarray  # as a ``Glance`` gives them; a delay of NaN marks parts of one cell


def tile(
    spikes: Spikes,
    mixture: Mixture,
    drive: Drive,
    vector: ntm.SpikeVector,
    sources: range,
    targets: range,
) -> Tile:
    """Glance at each source with every later target, and look closely where there may be more."""
    # The more pairs there are, the more evidence an edge needs, and the less is worth a look.
    worth = float(np.interp(np.log10(len(spikes.trains)), [1.5, 3], [1.0, 3.3]))
    glance, places, values, close = Glance(mixture), [], [], []
    for source in sources:
        later = np.arange(max(source + 1, targets.start), targets.stop)
        counts = spikes.correlograms(source, vector)[-len(later) :]
        values.append(glance(counts))
        places.append([np.full(len(later), source), later])
        close.append(counts[values[-1][0].max(0) > worth])
    earlier, later = np.hstack(places).astype(np.int32)
    whole = Tile(earlier, later, np.concatenate(values, 2))
    chosen, counts = np.flatnonzero(whole.values[0].max(0) > worth), np.vstack(close)
    examiner = Examiner(spikes, mixture, drive)
    for first in range(0, len(chosen), BATCH):
        batch = slice(first, first + BATCH)
        _look_closely(examiner, whole, chosen[batch], counts[batch], worth)
    return whole


def _look_closely(
    examiner: Examiner, tile: Tile, chosen: np.ndarray, counts: np.ndarray, worth: float
) -> None:
    peeled = list(map(examiner.peel, tile.source[chosen], tile.target[chosen], counts))
    found = examiner.mixture.weigh(*stabilise(np.array([one.rest for one in peeled])))
    tall = np.array([one.z > 0 for one in peeled]).T
    evidence, extra, delay, excites = tile.values
    evidence[:, chosen] = found.evidence
    delay[:, chosen] = examiner.mixture.templates.delay[found.template]
    excites[:, chosen] = excitation(found.z, average(found.z, examiner.mixture.template_prior)[2])
    excites[:, chosen] = np.where(tall, 1, excites[:, chosen])
    for back, row in np.argwhere(tall | (found.evidence > worth)):
        pair, way = chosen[row], slice(None, None, -1 if back else 1)
        source, target = (tile.source[pair], tile.target[pair])[way]
        fit = examiner.fit(source, target, peeled[row], found, (back, row))
        delay[back, pair] = fit.delay
        evidence[back, pair], extra[back, pair] = fit.evidence, (fit.fitted - fit.baseline).sum()
        if fit.evidence > DOUBT and examiner.one_cell(source, target, counts[row, way], fit):
            delay[back, pair] = np.nan


def assemble(
    spikes: Spikes,
    mixture: Mixture,
    drive: Drive,
    tiles: list[Tile],
    ids: np.ndarray,
    min_spikes: int,
) -> xr.Dataset:
    shared = spikes.shared_counts()
    values = np.zeros((4, *shared.shape), np.float32)
    for one in tiles:
        values[:, one.source, one.target] = one.values[:, 0]
        values[:, one.target, one.source] = one.values[:, 1]
    evidence, extra, delay, excites = values
    one_cell = np.isnan(delay)
    tested = (np.minimum(shared, shared.T) >= min_spikes) & ~one_cell
    tested[np.ix_(drive.in_volleys, drive.in_volleys)] = False
    evidence[~tested] = 0
    weight = extra / shared.clip(1)
    discount_indirect(evidence, extra, weight, delay)
    allow_for_hidden(evidence, weight)
    favour_own_sign(evidence, extra, excites, mixture.beliefs.templates[0].sum())
    favour_reciprocal(evidence, tested)
    notes = []
    if deflate(evidence, tested) < 0.5:
        notes.append(
            "Most pairs look connected, as they do when a whole population fires in brief volleys. "
            "Only those that stand out from the rest count as edges; treat them with caution."
        )
    if (locked := drive.in_volleys.sum()) > 1:
        notes.append(
            "Units that fire mostly in brief volleys of the population, where a synapse cannot be "
            f"told from shared drive: {locked:,}. Pairs of them were left untested; for a "
            "stimulated network, try --method netrate."
        )
    if suspects := [
        f"{ids[one]} and {ids[other]}" for one, other in np.argwhere(np.triu(one_cell | one_cell.T))
    ]:
        notes.append(
            "Pairs left untested because they share spikes or a refractory period, as two parts "
            f"of one cell do: {len(suspects):,}, both ways (such as {'; '.join(suspects[:5])})."
        )
    score = np.sqrt(2 * np.logaddexp(0, evidence))
    return xr.Dataset(
        {
            "weight": (PAIR, weight, {"units": "spikes per source spike"}),
            "score": (PAIR, score),
            "p": (PAIR, p_values(evidence)),
            "delay": (PAIR, delay),
            "tested": (PAIR, tested),
        },
        attrs={"notes": notes},
    )


def curves(
    spikes: Spikes, mixture: Mixture, drive: Drive, source: np.ndarray, target: np.ndarray
) -> xr.Dataset:
    """The correlograms of a few pairs, and their fits."""
    examiner, pairs = Examiner(spikes, mixture, drive), list(zip(source, target, strict=True))
    counts = np.array([examiner.correlogram(*pair) for pair in pairs])
    peeled = list(map(examiner.peel, source, target, counts))
    found = mixture.weigh(*stabilise(np.array([one.rest for one in peeled])))
    fits = [examiner.fit(*pair, peeled[row], found, (0, row)) for row, pair in enumerate(pairs)]
    axes = ("pair", "lag")
    return xr.Dataset(
        {
            "observed": (axes, counts),
            "baseline": (axes, [fit.baseline for fit in fits]),
            "fitted": (axes, [fit.fitted for fit in fits]),
        },
        {"lag": spikes.lag},
    )
