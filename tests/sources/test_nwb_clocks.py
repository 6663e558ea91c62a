import numpy as np
import pytest

import ntm_nwb as ntm
from nwb_files import add_trials, new_file, write

RNG = np.random.default_rng(0)
TRAINS = [np.sort(RNG.uniform(0, 100, 800)) for _ in range(3)]


def with_trials(path, trains, **columns):
    nwb = new_file(trains, [7, 8, 9], **columns)
    add_trials(nwb, np.arange(0, 100, 2), np.arange(2, 101, 2))
    return write(nwb, path)


@pytest.mark.parametrize(("unit", "factor"), [("ms", 1e3), ("us", 1e6), ("30000", 3e4)])
@pytest.mark.parametrize("intervals_too", [False, True])
def test_another_unit_is_refused_until_it_is_named(tmp_path, unit, factor, intervals_too):
    spans = [[[0.0, 100.0 * factor**intervals_too]]] * 3
    path = with_trials(tmp_path / "a.nwb", [one * factor for one in TRAINS], obs_intervals=spans)
    fault = ntm.open(path).spikes.loaded[1].fault
    assert all(part in fault for part in ("milliseconds or samples", "--spike-unit ms"))
    recording = ntm.open(path, spike_unit=unit)
    assert not recording.survey.fault
    assert recording.observed.tolist() == [[0, 100]]
    assert recording.counts("trials").sum("window").values.tolist() == [800] * 3


def test_slow_units_can_be_declared_to_be_in_seconds(tmp_path):
    path = with_trials(tmp_path / "a.nwb", [one * 1000 for one in TRAINS])
    assert not ntm.open(path, spike_unit="s").survey.fault


@pytest.mark.parametrize("order", [np.asarray, np.sort])
def test_times_relative_to_trials_are_refused(tmp_path, order):
    path = with_trials(tmp_path / "a.nwb", [order(one % 2) for one in TRAINS])
    assert "relative to each trial" in ntm.open(path).spikes.loaded[1].fault
    assert not ntm.open(path, sort_spikes=True).survey.fault


def test_blocks_out_of_order_are_sorted_on_request(tmp_path):
    path = with_trials(tmp_path / "a.nwb", [np.roll(one, 400) for one in TRAINS])
    with pytest.raises(ntm.NtmError, match="unit 7"):
        ntm.open(path).counts()
    counts = ntm.open(path, sort_spikes=True).counts("trials")
    np.testing.assert_array_equal(counts[:, 0], np.histogram(TRAINS[0], 50, (0, 100))[0])


def test_a_grid_is_found_though_it_shifts_with_each_trial():
    starts = np.arange(50)[:, None] * 2 + RNG.random((50, 1))
    trains = [np.sort(starts + 0.01 * RNG.integers(40, size=(50, 4)), None) for _ in range(10)]
    assert ntm.from_spikes(trains).survey.grid == 0.01
    assert ntm.from_spikes(TRAINS).survey.grid == 0
    assert ntm.from_spikes([(one * 30_000).round() / 30_000 for one in TRAINS]).survey.grid == 0
