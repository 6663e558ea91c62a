"""Tell spike times that cannot be seconds on the session's clock."""

import numpy as np

from ntm_nwb.recording.survey import Survey
from ntm_nwb.recording.tables import Table, typed
from ntm_nwb.sources.opening import Opening

PER_SECOND = {None: 1.0, "s": 1.0, "ms": 1e3, "us": 1e6}
# Read as seconds, a recording in ms lasts for hours in which no unit fires at any rate.
SLOWEST_INTERVAL = 3.0
SHORTEST_SPAN = 10_000.0
LONGEST_TRIAL = 30.0


def per_second(opening: Opening) -> float:
    unit = opening.spike_unit
    return float(unit) if isinstance(unit, int | float) else PER_SECOND[unit]


def fault(
    name: str, units: Table, trials: Table | None, unit: object, sort: bool, survey: Survey
) -> str:
    """The refusal, or nothing if the times are plausible."""
    first, last, usual = np.array(survey.stored).T
    if np.isnan(usual).all():
        return ""
    fastest, begin, end = int(np.nanargmin(usual)), np.nanmin(first), np.nanmax(last)
    example = units["id"][fastest]
    if unit != "s" and usual[fastest] > SLOWEST_INTERVAL and end - begin > SHORTEST_SPAN:
        return (
            f"the spike times in {name} look like milliseconds or samples, not seconds: they run "
            f"to {end:,.0f}, and even unit {example}, the fastest, fires only every "
            f"{usual[fastest]:,.0f}.\nGive --spike-unit ms, --spike-unit us, or for samples the "
            "rate, as in --spike-unit 30000. If they are seconds, give --spike-unit s."
        )
    # Trials in ms dwarf a recording in seconds too, but its spikes are in order and last longer.
    odd = survey.repairs["Spike times out of order, sorted"] or end - begin < LONGEST_TRIAL
    if sort or not odd or trials is None or trials.rows < 10 or "stop_time" not in trials:
        return ""
    start, stop = typed(trials["start_time"]), typed(trials["stop_time"])
    timed = np.isfinite(start + stop)
    if not timed.any() or max(-begin, end) > 3 * np.median((stop - start)[timed]):
        return ""
    if np.ptp(start[timed]) < 5 * (end - begin):
        return ""
    return (
        f"the spike times in {name} look relative to each trial: those of unit {example} and all "
        f"others lie between {begin:,.2f} and {end:,.2f} s, while the trials run to "
        f"{stop[timed].max():,.0f} s.\nAdd each trial's start to its spikes and store them again. "
        "If they are on one clock after all, give --sort-spikes."
    )
