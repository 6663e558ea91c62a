"""ROIs as units, whose spikes are the onsets of their calcium events."""

from dataclasses import replace
from functools import partial

import dask
import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.calcium import Rises
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.survey import Spikes
from ntm_nwb.recording.tables import Table
from ntm_nwb.recording.windows import Windows
from ntm_nwb.sources.arrays import slice_trains

SHORTEST_FRAME = 0.02  # seconds; no indicator tells finer times apart


def only_rois(recording: Recording) -> Recording | None:
    """The recording without all else, if its ROIs were asked for or it has no units."""
    rois = {name: one for name, one in recording.signals.items() if one.kind == "roi"}
    chosen = tuple(name for name in recording.chosen if name in rois)
    if not rois or (recording.unit_table.rows and not chosen):
        return None
    nothing = Table.of("the units", {"id": np.empty(0, int)})
    return replace(recording, unit_table=nothing, order=None, signals=rois, chosen=chosen)


def as_events(recording: Recording, windows: Windows, decay: float, threshold: float) -> Recording:
    """Its ``resolution`` is the frame period. The noise is judged inside the ``windows``."""
    rises = Rises(recording, decay, SHORTEST_FRAME)
    periods, *found = zip(
        *dask.compute(*rises.onsets(rises.limits(windows, [threshold])[0])), strict=True
    )
    events, observed = ([roi for series in part for roi in series] for part in found)
    if not any(map(len, events)):
        raise NtmError(
            f"no trace of {recording.name} rises by {threshold:g} SD of its noise.\n"
            "Lower --event-threshold, or choose another series with --rois."
        )
    axis = recording.axis("roi")
    columns = {name: axis[f"roi_{name}"].values for name in ("region", "x", "y")}
    return replace(
        recording,
        unit_table=Table.of("the ROIs", {"id": axis["roi"].values, **columns}),
        spikes=Spikes(partial(slice_trains, events, observed), len(events)),
        source={**recording.source, "step": max(periods)},
        where=(),
    )
