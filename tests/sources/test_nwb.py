import h5py
import numpy as np
import pytest
from pynwb import TimeSeries

import ntm_nwb as ntm
from nwb_files import add_electrodes, add_trials, add_units, new_file, write

TRAINS = [[0.1, 0.2, 1.5], [], [0.7, 2.5]]


def test_units_take_region_depth_and_probe_from_their_electrodes(tmp_path):
    nwb = new_file([])
    add_electrodes(nwb, ["CA1", "DG"], ids=[50, 40], probes=["a", "b"], rel_y=[100.0, 200.0])
    add_units(nwb, TRAINS, [9, 3, 5], electrodes=[[1], [0, 1], [0]], quality=["good", "mua", "x"])
    recording = ntm.open(write(nwb, tmp_path / "a.nwb"))
    units = recording.units
    assert units.unit.values.tolist() == [9, 3, 5]
    assert units.unit_region.values.tolist() == ["DG", "CA1", "CA1"]
    assert units.unit_depth.values.tolist() == [200, 100, 100]
    assert units.unit_probe.values.tolist() == ["b", "a", "a"]
    assert recording.select(["rel_y<150", "quality!=mua"]).rows.tolist() == [2]
    assert recording.source["columns"]["region"] == "electrodes.location"


def test_the_allen_layout_names_electrodes_by_id(tmp_path):
    nwb = new_file(TRAINS, peak_channel_id=[40, 50, 77], area=["p", "q", "r"])
    add_electrodes(nwb, ["CA1", "DG"], ids=[50, 40], probe_vertical_position=[20, 40])
    path = write(nwb, tmp_path / "a.nwb")
    assert ntm.open(path).units.unit_region.values.tolist() == ["DG", "CA1", "unknown"]
    chosen = ntm.open(path, column={"region": "area"})
    assert chosen.units.unit_region.values.tolist() == ["p", "q", "r"]


def test_invalid_times_are_unobserved(tmp_path):
    nwb = new_file(TRAINS, obs_intervals=[[[0.0, 3.0]]] * 3)
    add_trials(nwb, [0, 1, 2], [1, 2, 3])
    nwb.add_invalid_time_interval(1.0, 2.0)
    counts = ntm.open(write(nwb, tmp_path / "a.nwb")).counts("trials")
    np.testing.assert_array_equal(counts, [[2, 0, 1], [np.nan] * 3, [0, 0, 1]])


def test_a_series_gets_its_rate_conversion_and_offset(tmp_path):
    nwb = new_file(TRAINS)
    speed = {"data": [1, 2], "conversion": 0.5, "offset": 1.0, "starting_time": 3.0, "rate": 4.0}
    nwb.add_acquisition(TimeSeries(name="speed", unit="m/s", **speed))
    times, values = ntm.open(write(nwb, tmp_path / "a.nwb")).series["speed"].read()
    assert (times.tolist(), values.tolist()) == ([3, 3.25], [1.5, 2])


def test_opening_reads_no_spike(tmp_path):
    path = write(new_file(TRAINS), tmp_path / "a.nwb")
    with h5py.File(path, "r+") as file:
        file["units/spike_times_index"][-1] = 99
    recording = ntm.open(path)
    with pytest.raises(ntm.NtmError, match="does not fit its data"):
        recording.counts()


def test_broken_files_name_their_cause(tmp_path):
    whole = write(new_file(TRAINS), tmp_path / "whole.nwb")
    (tmp_path / "cut.nwb").write_bytes(whole.read_bytes()[:20_000])
    (tmp_path / "text.nwb").write_text("spikes")
    h5py.File(tmp_path / "plain.nwb", "w").close()
    write(new_file([]), tmp_path / "empty.nwb")
    causes = {
        "cut": "truncated",
        "text": "not an HDF5 file",
        "plain": "not NWB",
        "empty": "no units table",
        "absent": "does not exist",
    }
    for name, cause in causes.items():
        with pytest.raises(ntm.NtmError, match=cause):
            ntm.open(tmp_path / f"{name}.nwb")
