from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import ntm_nwb as ntm
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.tables import Table
from ntm_nwb.sources.calcium_events import as_events, only_rois
from wired import Lagged, steady

RATE = 30


def imaged(events, noise=0.1, gap=slice(0)):
    """A recording with three units, and traces of these events (frame, roi)."""
    traces = lfilter([1], [1, -0.96], events, axis=0)
    traces += np.random.default_rng(0).normal(5, noise, events.shape)
    traces[gap] = np.nan
    series = Signals(
        "dff",
        "roi",
        Table.of("cells", {"id": 100 + np.arange(events.shape[1])}),
        len(events),
        lambda first, last: np.arange(first, last) / RATE,
        lambda first, last: traces[first:last].astype(np.float32),
    )
    return replace(ntm.from_spikes(steady(3)), signals={"dff": series})


def test_onsets_are_found_to_the_frame_and_a_gap_is_unobserved():
    frames = np.arange(50, 6000, 97)
    events = np.isin(np.arange(6000), frames)[:, None] * np.ones(2)
    recording = only_rois(ntm.open(imaged(events, gap=slice(3000, 3300)), rois="dff"))
    found = as_events(recording, recording.windows(), 1.0, 4.5)
    onsets = (RATE * found.trains[0][1].compute()[1]).round()
    assert onsets.tolist() == [frame for frame in frames if not 3000 <= frame <= 3300]
    assert found.resolution == pytest.approx(1 / RATE)
    assert found.observed.ravel() == pytest.approx([0, 100, 110, 200], abs=0.1)


def test_rois_are_wired_only_on_request_if_there_are_units():
    rng = np.random.default_rng(1)
    events = (rng.random((18_000, 4)) < 0.01).astype(float)
    events[1:, 2] += events[:-1, 0] * (rng.random(17_999) < 0.5)
    recording = imaged(events)
    assert only_rois(recording) is None
    result = ntm.connectivity(
        recording, method=Lagged(low=0.02, high=0.05), rois="dff", where="id!=101"
    )
    assert result.roi.values.tolist() == [100, 102, 103]
    assert "unit" not in result.dims
    assert ntm.edge_table(result)[["source", "target"]].values.tolist() == [[100, 102]]


def test_flat_traces_are_refused():
    with pytest.raises(ntm.NtmError, match="--event-threshold"):
        ntm.connectivity(imaged(np.zeros((900, 2)), noise=0), method=Lagged(), rois="dff")
