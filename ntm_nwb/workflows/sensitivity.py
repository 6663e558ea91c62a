"""How strong a group must be for this recording to show it."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np
import xarray as xr

from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.shelf import Shelf
from ntm_nwb.recording.spikes import Trains
from ntm_nwb.recording.tally import Exposure, Tally
from ntm_nwb.recording.windows import Windows
from ntm_nwb.simulate.hybrids import joined, rotated, without_gaps
from ntm_nwb.stats.evidence import evidence
from ntm_nwb.stats.fluctuations import fluctuations
from ntm_nwb.stats.pairs import Population
from ntm_nwb.workflows.pairing import Pairing

MEMBERS = 8  # of the planted group, or half of the units
EVENTS, FEWEST_EVENTS = 0.02, 30  # for each window; and at least, if that is under a fifth of them
SHARES = 2 ** np.arange(-10, 0.1, 0.25)


def detectable_share(
    recording: Recording,
    windows: Windows,
    pairing: Pairing,
    rates: np.ndarray,
    needed: float,
    rng: np.random.Generator,
) -> xr.DataArray:
    """The least share of its members' spikes that a group must have in its events for its
    evidence to reach the ``needed``, or NaN if none would do.

    The members are shifted copies of units at evenly spaced quantiles of the ``rates``.
    """
    active = np.argsort(rates, kind="stable")[np.count_nonzero(rates <= 0) :]
    own = np.arange(min(MEMBERS, len(rates) // 2))
    units = active[((own + 0.5) * len(active) / len(own)).astype(int)]
    distinct, place = np.unique(units, return_inverse=True)
    chosen = replace(recording, order=recording.rows[distinct], where=())
    trains, lengths = without_gaps(chosen, chosen.circles(windows))
    trains = rotated([trains[one] for one in place], lengths[place].clip(windows.width), rng)
    step, duration = pairing.steps.width, lengths.max()
    edges = step * (np.arange(max(round(duration / step), 1))[:, None] + [0.0, 1])
    seen = [np.array([[0, length]]) for length in lengths]
    exposure, seed = Exposure.of(edges, seen, place), rng.integers(2**32)
    length = duration / windows.width
    count = round(max(EVENTS * length, min(FEWEST_EVENTS, length / 5), 1))
    events = rng.uniform(0, max(duration - windows.width, 0), count)

    def passes(share: float) -> bool:
        same = np.random.default_rng(seed)  # so that a larger share only moves more spikes
        group = Trains([joined(one, events, windows.width, share, 0, same) for one in trains])
        series = fluctuations(Tally(group.count(edges), exposure, Shelf(0)), pairing.scales[:4])
        population = Population.of(
            [series], own, own, np.zeros((2, 0), int), np.zeros(len(own), bool), 0
        )
        weights = series[0].sensitivity[None]
        signals = len(pairing.origins.first)
        return bool(evidence(population.pairs(), weights, own, signals)[0][0] >= needed)

    least = bisect_left(SHARES, True, key=passes)
    attrs = {"members": len(own), "events": count, "event_seconds": windows.width}
    return xr.DataArray(np.r_[SHARES, np.nan][least], attrs=attrs)
