"""Known groups in real spike trains, which keep their own rates, bursts and drift."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import dask
import numpy as np
import xarray as xr
from pydantic import Field

from ntm_nwb import sources
from ntm_nwb.errors import NtmError
from ntm_nwb.recording.options import Options
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.spikes import within
from ntm_nwb.simulate.simulation import Simulation
from ntm_nwb.stats.fluctuations import even_turns

BURST = 0.02  # seconds between spikes that move together


class _Units(Options):
    units: int | None = Field(None, ge=1, le=100_000)
    seconds: float | None = Field(None, gt=0)
    least_rate: float = Field(0.2, ge=0)
    seed: int = Field(ge=0)


class _Groups(_Units):
    groups: int = Field(ge=0)
    size: int = Field(ge=1)
    overlap: int
    rate: float = Field(gt=0, le=1000)


def shifted_units(
    source: Any,
    units: int | None = None,
    seconds: float | None = None,
    least_rate: float = 0.2,
    seed: int = 0,
) -> Simulation:
    """Real units that do nothing together: each is shifted in a circle by a lag of its own.

    ``source`` is anything that ``ntm.open`` takes. Of its units above ``least_rate`` Hz, so many
    ``units`` are drawn, some twice if there are too few; by default each once. Unobserved time
    is cut out, and the first ``seconds`` are kept. The column ``source_id`` names each unit.
    """
    _Units.parse({"units": units, "seconds": seconds, "least_rate": least_rate, "seed": seed})
    recording, rng = sources.open(source), np.random.default_rng([seed, 0])
    if not len(recording.rows):
        raise NtmError(f"{recording.name} has no sorted units.\nGive a source with spike times.")
    spans, pattern = recording.observed_by_unit
    observed = [one.clip(*recording.observed[[0, -1], [0, 1]]) for one in spans]
    trains, lengths = without_gaps(recording, [observed[own] for own in pattern])
    seconds = seconds or float(np.median(lengths))
    busy = np.array([len(train) for train in trains]) > least_rate * lengths
    usable = np.flatnonzero(busy & (lengths >= seconds))
    if not len(usable):
        raise NtmError(
            f"no unit of {recording.name} was observed for {seconds:g} s and fires above "
            f"{least_rate:g} Hz.\nLower seconds, to {lengths.max():.0f} at most, or least_rate."
        )
    chosen = np.resize(rng.permutation(usable), units or len(usable))
    moved = rotated([trains[unit] for unit in chosen], lengths[chosen], rng)
    truth = xr.Dataset({"member": (("group", "unit"), np.zeros((0, len(chosen)), np.int8))})
    ids = {"source_id": recording.units["unit"].values[chosen]}
    return Simulation([train[train < seconds] for train in moved], seconds, truth, ids)


def planted_groups(
    source: Any,
    groups: int = 3,
    size: int = 8,
    overlap: int = 0,
    rate: float = 0.2,
    width: float = 0.05,
    moved: float = 0.0,
    added: float = 0.0,
    seed: int = 0,
    **units: Any,
) -> Simulation:
    """Groups planted in the ``shifted_units`` of a source, whose options ``units`` holds.

    Each group has ``size`` members, shares ``overlap`` of them with the next, and has ``rate``
    events a second, each ``width`` seconds long. The share ``moved`` of a member's own spikes is
    moved into events, burst by burst, which leaves its rate as it was. In the share ``added`` of
    the events it fires one more spike. ``truth`` has ``member`` and the ``event`` times.
    """
    _Groups.parse(dict(groups=groups, size=size, overlap=overlap, rate=rate, seed=seed, **units))
    if not (0 <= moved <= 1 and 0 <= added <= 1 and moved + added > 0):
        raise NtmError(
            "a group needs a strength.\nGive moved or added a share from 0 to 1, such as moved=0.1."
        )
    null, rng = shifted_units(source, seed=seed, **units), np.random.default_rng([seed, 1])
    trains, needed = list(null.trains), groups * (size - overlap) + overlap
    if not 0 <= overlap < size or needed > len(trains) or not 0 < width < null.duration:
        raise NtmError(
            f"{groups} groups of {size} that share {overlap}, with events of {width:g} s, do not "
            f"fit into {len(trains)} units and {null.duration:g} s.\nPlant less, or raise units."
        )
    member, order = np.zeros((groups, len(trains)), np.int8), rng.permutation(len(trains))
    count = max(round(rate * null.duration), 1)
    events = np.sort(rng.uniform(0, null.duration - width, (groups, count)))
    for group, own in enumerate(events):
        member[group, order[group * (size - overlap) :][:size]] = 1
        for unit in np.flatnonzero(member[group]):
            train = joined(trains[unit], own, width, moved, added, rng)
            trains[unit] = np.sort(train % null.duration, kind="stable")
    truth = {"member": (("group", "unit"), member), "event": (("group", "occurrence"), events)}
    return replace(null, trains=trains, truth=xr.Dataset(truth))


def without_gaps(
    recording: Recording, spans: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each unit's spikes on a clock that runs only in its ``spans``, and how long that runs."""
    blocks = dask.compute(*(trains for _, trains in recording.trains))
    trains, lengths = [], []
    for train, own in zip((one for block in blocks for one in block), spans, strict=True):
        train, ends = within(train, own), np.r_[0, np.cumsum(own[:, 1] - own[:, 0])]
        span = (np.searchsorted(own[:, 0], train, "right") - 1).clip(0)
        trains.append((train - own[span, 0]).clip(0) + ends[span])
        lengths.append(ends[-1])
    return trains, np.array(lengths)


def rotated(
    trains: Sequence[np.ndarray], lengths: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """The trains, each shifted through its own length of time."""
    lags = lengths * even_turns(len(trains), rng)
    return [
        np.sort((train + lag) % length, kind="stable")
        for train, lag, length in zip(trains, lags, lengths, strict=True)
    ]


def joined(
    train: np.ndarray,
    events: np.ndarray,
    width: float,
    moved: float,
    added: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """The train of a unit that takes part in the ``events``."""
    opens = np.diff(train, prepend=-np.inf) > BURST
    burst, onsets = np.cumsum(opens) - 1, train[opens]
    going = np.flatnonzero(rng.random(len(onsets)) < moved)
    steps = np.zeros(len(onsets))
    steps[going] = rng.choice(events, len(going)) + width * rng.random(len(going)) - onsets[going]
    extra = (events + width * rng.random(len(events)))[rng.random(len(events)) < added]
    return np.sort(np.r_[train + steps[burst], extra], kind="stable")
