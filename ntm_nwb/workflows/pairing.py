"""Which signals are paired, and at which time scales."""

from dataclasses import replace
from typing import NamedTuple

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from scipy import sparse
from scipy.special import ndtri

from ntm_nwb.recording.duplicates import duplicated
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import held, shared
from ntm_nwb.recording.windows import Windows, beats
from ntm_nwb.stats.fluctuations import Scale, fluctuations, scales_up_to
from ntm_nwb.stats.pairs import Pairs, Population
from ntm_nwb.stats.spectrum import Spectrum
from ntm_nwb.workflows.vocabulary import Vocabulary

MOST_PAIRED = 2048  # signals; of more, those that weigh most on the principal axes
MOST_DIVIDED = {4: 3_000_000, 2: 20_000_000}  # values (window, unit) that are worth so many parts
MOST_COPIES = 6  # other units that may hold a unit's spikes


class Origins(NamedTuple):
    """Which signals come from the same unit, channel or ROI."""

    first: np.ndarray  # (signal,): a number for its origin, or its first of two
    related: np.ndarray  # (2, pair) of signals that share one
    cells: np.ndarray  # (signal,): +1 and -1 where a gain would raise and lower it, else 0
    units: np.ndarray  # (2, signal): the places of its unit, twice, or of its pair; else -1


class Pairing(NamedTuple):
    population: Delayed
    pairs: Delayed  # of the recording as it is
    paired: np.ndarray  # the places of the population's signals among all
    origins: Origins
    blocks: list[tuple[slice, Delayed]]  # of all signals: their places, and a Tally of the steps
    steps: Windows  # the windows, or their parts
    scales: list[Scale]


def origins_of(words: xr.DataArray) -> Origins:
    signals = words["word_signal"].values
    _, word, words_each = np.unique(signals, return_index=True, return_counts=True)
    axis, origin, partner, sign = (
        words[f"word_{name}"].values[word] for name in ("axis", "origin", "partner", "sign")
    )
    own = np.stack([origin, np.where(partner < 0, origin, partner)])
    offset = np.unique(axis, return_inverse=True)[1] * (max(origin.max(), partner.max()) + 1)
    ends = offset + own
    uses = sparse.csr_array((np.ones(ends.size), (np.tile(np.arange(len(word)), 2), ends.ravel())))
    # Pairs are chosen for going together, so by themselves they cannot show a gain.
    single = (axis != "channel") & (partner < 0)
    cells = (axis == axis[single.argmax()]) * single.any() * np.where(words_each == 1, sign, 1)
    related = np.array(sparse.triu(uses @ uses.T, 1).nonzero())
    return Origins(ends[0], related, cells.astype(np.int8), np.where(axis == "unit", own, -1))


def pair_up(
    vocabulary: Vocabulary,
    recording: Recording,
    windows: Windows,
    origins: Origins,
    axes: Spectrum | None,
) -> Pairing:
    """The fluctuations are made now, and their pairs when a graph needs them."""
    paired = np.arange(len(origins.first))
    if axes is not None and len(paired) > MOST_PAIRED:  # by leverage, which is fair to small groups
        beyond_noise = np.square(1 - axes.values[-1] / axes.values)
        leverage = np.square(axes.vectors) @ beyond_noise
        paired = np.sort(np.argsort(-leverage, kind="stable")[:MOST_PAIRED])
    steps = _divided(vocabulary, recording, windows)
    parts = len(steps) // len(windows)
    scales = scales_up_to(parts * windows.baseline / windows.spacing, parts)
    blocks, chosen = vocabulary.signal_blocks(recording, steps), []
    for place, tally in blocks:
        if len(own := paired[(paired >= place.start) & (paired < place.stop)]):
            chosen.append(dask.delayed(fluctuations)(tally, shared(scales), own - place.start))
    marks = map(shared, (paired, origins.first, origins.related, origins.cells * windows.gain))
    (population,) = held(dask.delayed(Population.of)(chosen, *marks, parts // 2))
    return Pairing(population, population.pairs(), paired, origins, blocks, steps, scales)


def without_duplicates(pairing: Pairing, recording: Recording) -> tuple[Pairing, np.ndarray]:
    """The pairing without the pairs of units that share spikes, and those, (2, pair)."""
    units = pairing.origins.units[:, pairing.paired]
    close = units[0, dask.delayed(_closest)(pairing.pairs).compute()]
    close = np.unique(np.sort(np.hstack([close, units]), 0), axis=1)
    found = duplicated(recording, close[:, (close[0] >= 0) & (close[0] < close[1])])
    if found.size:
        first, second = ((units[..., None] == ends).any(0).astype(np.float32) for ends in found)
        places = shared(np.array((first @ second.T).nonzero()))
        population, pairs = held(
            pairing.population.relating(places), dask.delayed(_without)(pairing.pairs, places)
        )
        pairing = pairing._replace(population=population, pairs=pairs)
    return pairing, found


def _closest(pairs: Pairs) -> np.ndarray:
    """(2, pair): each signal with the few that it most clearly meets at the finest scale."""
    z = pairs.score[0] / np.sqrt(pairs.precision[0] + 1e-30)
    near = z >= np.sort(z, 1)[:, -MOST_COPIES:][:, :1].clip(-ndtri(1 / max(len(z), 4)))
    return np.array(np.triu(near | near.T).nonzero())


def _without(pairs: Pairs, places: np.ndarray) -> Pairs:
    pairs = replace(pairs.copy(), precision=pairs.precision.copy())
    for values in (pairs.score, pairs.precision):
        values[:, *places] = values[:, *places[::-1]] = 0
    return pairs


def _divided(vocabulary: Vocabulary, recording: Recording, windows: Windows) -> Windows:
    """Tiles of spikes in quarters or halves, for brief groups and those that an edge splits."""
    steps = np.diff(windows.start) / np.diff(windows.edges)[:-1, 0]
    tiles = steps.min() > 0.999 and np.median(steps) < 1.001  # no overlap, nor separate trials
    if tiles and all(encoder.restates_rate for encoder in vocabulary.encoders):
        for parts, most in MOST_DIVIDED.items():
            coarse = recording.resolution and beats(recording.resolution, windows.width / parts)
            if len(windows) * len(recording.rows) <= most and not coarse:
                cuts = np.linspace(windows.start, windows.stop, parts + 1, axis=1)
                edges = np.column_stack([cuts[:, :-1].ravel(), cuts[:, 1:].ravel()])
                return replace(windows, edges=edges, rows=None)
    return windows
