"""The groups that word encoders and topic models are scored on, planted in any spike trains."""

from functools import partial
from typing import Any

import xarray as xr

from ntm_nwb import simulate, sources
from ntm_nwb.testing.scenarios import Course, Scenario, findings
from ntm_nwb.workflows.topics import topics

RUNS = 8
SECONDS = 400.0  # at most, so that a score takes minutes
UNITS = {"words": 32, "topics": 60}  # words may be about every pair
# Options of ``planted_groups``. The strengths set the built-in methods apart.
BRIEF = {"added": 0.6, "rate": 0.5, "width": 0.03}
MOVED = {"moved": 0.12, "rate": 0.25, "width": 0.08}
GROUPS: dict[str, dict[str, dict[str, Any]]] = {
    "words": {
        "brief": BRIEF,
        "moved": MOVED,
        "synchronous": {"added": 0.4, "rate": 0.5, "width": 0.002},
    },
    "topics": {
        "brief": BRIEF,
        "moved": MOVED,
        "slow": {"moved": 0.2, "rate": 0.08, "width": 1.0},
        "overlapping": MOVED | {"overlap": 3},
    },
}


def group_course(kind: str, source: Any) -> Course:
    """Without a ``source``, the trains are simulated, with bursts and drift."""
    recording, seconds, trains = None, SECONDS, "simulated units that burst and drift"
    if source is not None:
        recording = sources.open(source)
        seconds = min(simulate.shifted_units(recording, units=1).duration, SECONDS)
        trains = f"the units of {recording.name}, each shifted in time"
    sizes: dict[str, Any] = {"units": UNITS[kind], "seconds": seconds}
    planted = {
        name: Scenario(
            partial(_drawn, simulate.planted_groups, recording, **sizes, **options), _members
        )
        for name, options in GROUPS[kind].items()
    }
    noise = partial(_drawn, simulate.shifted_units, recording, **sizes)
    legend = (
        f"Groups are planted in {seconds:.0f} s of {trains}.\n"
        "Accuracy is the average precision of their members in reliable topics; a missed group "
        "counts as 0.\nA false finding is a reliable topic where nothing is planted."
    )
    if kind == "words":
        legend += "\nLFP and calcium follow the spikes, with a channel and an ROI for each unit."
    return Course(
        partial(topics, runs=RUNS), planted, Scenario(noise, partial(findings, "reliable")), legend
    )


def _drawn(simulator: Any, source: Any, seed: int, **options: Any) -> simulate.Simulation:
    if source is None:
        sizes = {"units": options["units"], "windows": round(10 * SECONDS)}
        source = simulate.independent_units(drift=0.4, bursts=0.1, seed=seed, **sizes).recording
    return simulator(source, seed=seed, **options)


def _members(truth: xr.Dataset, result: xr.Dataset) -> float:
    # Words that are not about units leave the units' own membership at zero.
    names = ("roi_membership", "channel_membership", "membership")
    membership = result[next(name for name in names if name in result)].fillna(0)
    membership = membership.max(set(membership.dims) & {"band"})[result["reliable"].values]
    return float(simulate.match_groups(truth["member"], membership)["precision"].mean())
