"""From correlograms, a tile of pairs at a time, to the matrices of the result."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

import ntm_nwb as ntm
from ntm_synapses.mixture import Mixture, stabilise
from ntm_synapses.network import discount_indirect, favour_own_sign
from ntm_synapses.pairs import Examiner
from ntm_synapses.spikes import Spikes

PAIR = ("source", "target")
DOUBT = 3.0  # evidence above which a pair is checked for faults of sorting
BATCH = 128  # pairs weighed at once


@dataclass(frozen=True)
class Tile:
    source: np.ndarray
    target: np.ndarray
    values: (
        np.ndarray
    )  # evidence, extra spikes and delay, each (direction, pair); no delay: one cell


def tile(
    spikes: Spikes, mixture: Mixture, vector: ntm.SpikeVector, sources: range, targets: range
) -> Tile:
    """Glance at each source with every later target, and look closely where there may be more."""
    # The more pairs there are, the more evidence an edge needs, and the less is worth a look.
    worth = float(np.interp(np.log10(len(spikes.trains)), [1.5, 3], [1.0, 3.3]))
    places, values, close = [], [], []
    for source in sources:
        later = np.arange(max(source + 1, targets.start), targets.stop)
        counts = spikes.correlograms(source, vector)[-len(later) :]
        evidence, template, height = mixture.glance(*stabilise(counts))
        area = mixture.templates.shapes.sum(1)[template] * np.sqrt(counts.mean(1))
        values.append([evidence, height * area, mixture.templates.delay[template]])
        places.append([np.full(len(later), source), later])
        close.append(counts[evidence.max(0) > worth])
    whole = Tile(*np.hstack(places).astype(np.int32), np.concatenate(values, 2, dtype=np.float32))
    chosen, counts = np.flatnonzero(whole.values[0].max(0) > worth), np.vstack(close)
    examiner = Examiner(spikes, mixture)
    for first in range(0, len(chosen), BATCH):
        batch = slice(first, first + BATCH)
        _look_closely(examiner, whole, chosen[batch], counts[batch], worth)
    return whole


def _look_closely(
    examiner: Examiner, tile: Tile, chosen: np.ndarray, counts: np.ndarray, worth: float
) -> None:
    found = examiner.mixture.weigh(*stabilise(counts))
    evidence, extra, delay = tile.values
    evidence[:, chosen] = found.evidence
    delay[:, chosen] = examiner.mixture.templates.delay[found.template]
    for back, row in np.argwhere(found.evidence > worth):
        pair, way = chosen[row], slice(None, None, -1 if back else 1)
        source, target = (tile.source[pair], tile.target[pair])[way]
        fit = examiner.fit(source, target, counts[row, way], found, (back, row))
        evidence[back, pair], extra[back, pair] = fit.evidence, (fit.fitted - fit.baseline).sum()
        if fit.evidence > DOUBT and examiner.one_cell(source, target, counts[row, way], fit):
            delay[:, pair] = np.nan


def assemble(
    spikes: Spikes, mixture: Mixture, tiles: list[Tile], ids: np.ndarray, min_spikes: int
) -> xr.Dataset:
    shared = spikes.shared_counts()
    values = np.zeros((3, *shared.shape), np.float32)
    for one in tiles:
        values[:, one.source, one.target] = one.values[:, 0]
        values[:, one.target, one.source] = one.values[:, 1]
    evidence, extra, delay = values
    one_cell = np.isnan(delay)
    tested = (np.minimum(shared, shared.T) >= min_spikes) & ~one_cell
    evidence[~tested] = 0
    weight = extra / shared.clip(1)
    discount_indirect(evidence, extra, weight, delay)
    favour_own_sign(evidence, extra, mixture.excitatory)
    notes = []
    if suspects := [
        f"{ids[one]} and {ids[other]}" for one, other in np.argwhere(np.triu(one_cell))
    ]:
        notes.append(
            "Pairs left untested because they share spikes or a refractory period, as two parts "
            f"of one cell do: {len(suspects):,} (such as {'; '.join(suspects[:5])})."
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


def p_values(evidence: np.ndarray) -> np.ndarray:
    """A mean of likelihood ratios has the tail of a single one, however many it is taken over."""
    from scipy.special import erfc

    evidence = evidence.clip(0).astype(float)
    return np.minimum(erfc(np.sqrt(evidence)) * (1 + 3 * np.exp(-evidence)), 1)


def curves(spikes: Spikes, mixture: Mixture, source: np.ndarray, target: np.ndarray) -> xr.Dataset:
    """The correlograms of a few pairs, and their fits."""
    examiner, pairs = Examiner(spikes, mixture), list(zip(source, target, strict=True))
    counts = np.array([examiner.correlogram(*pair) for pair in pairs])
    found = mixture.weigh(*stabilise(counts))
    fits = [examiner.fit(*pair, counts[row], found, (0, row)) for row, pair in enumerate(pairs)]
    axes = ("pair", "lag")
    return xr.Dataset(
        {
            "observed": (axes, counts),
            "baseline": (axes, [fit.baseline for fit in fits]),
            "fitted": (axes, [fit.fitted for fit in fits]),
        },
        {"lag": spikes.lag},
    )
