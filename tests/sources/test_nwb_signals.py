import pickle
import shutil

import h5py
import numpy as np
import pytest
from pynwb import TimeSeries
from pynwb.ecephys import LFP
from pynwb.misc import IntervalSeries
from pynwb.ophys import ImageSegmentation, OpticalChannel, RoiResponseSeries

import ntm_nwb as ntm
from nwb_files import ZARR_VERSIONS, add_electrodes, add_voltage, new_file, to_zarr, write

DATA = np.arange(20, dtype=np.int16).reshape(10, 2)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def add_rois(nwb, mask):
    channel = OpticalChannel(name="green", description="green", emission_lambda=500.0)
    device = nwb.create_device("scope")
    about = {"excitation_lambda": 900.0, "indicator": "GCaMP", "location": "V1", "description": "."}
    plane = nwb.create_imaging_plane(name="plane", optical_channel=channel, device=device, **about)
    module = nwb.create_processing_module("ophys", "ophys")
    rois = module.add(ImageSegmentation()).create_plane_segmentation(
        imaging_plane=plane, description="."
    )
    for roi in range(3):
        image = np.zeros((8, 9))
        image[roi, [4, 6]] = 1
        masks = {"image_mask": image, "pixel_mask": [(roi, 4, 1.0), (roi, 6, 1.0)]}
        rois.add_roi(id=10 + roi, **{mask: masks[mask]})
    for name, data in (("traces", DATA), ("turned", DATA.T)):
        region = rois.create_roi_table_region("some", [2, 0])
        module.add(RoiResponseSeries(name=name, data=data, rois=region, unit="a.u.", rate=10.0))


def mixed(mask="pixel_mask"):
    nwb = new_file([])
    add_electrodes(nwb, ["CA1", "DG", "TH"], ids=[5, 6, 7], rel_y=[0.0, 20.0, 40.0])
    scaling = {"conversion": 0.5, "offset": 1.0, "channel_conversion": [1.0, 2.0]}
    container = nwb.create_processing_module("ecephys", "ecephys").add(LFP())
    timing = {"rate": 1000.0, "starting_time": 2.0}
    add_voltage(container.add_electrical_series, nwb, "volts", DATA, [2, 0], **timing, **scaling)
    add_voltage(nwb.add_acquisition, nwb, "volts", DATA, [0, 1], rate=30_000.0)
    add_voltage(nwb.add_acquisition, nwb, "slow", DATA[:, 0], [1], timestamps=np.arange(10) / 500)
    add_rois(nwb, mask)
    return nwb


@pytest.mark.parametrize("form", ["memory", "hdf5", *ZARR_VERSIONS])
@pytest.mark.parametrize("mask", ["pixel_mask", "image_mask"])
def test_lfp_and_rois_are_read_in_every_format(tmp_path, form, mask):
    source = mixed(mask) if form == "memory" else write(mixed(mask), tmp_path / "a.nwb")
    recording = ntm.open(to_zarr(source, tmp_path / "z", form) if form in (2, 3) else source)
    assert (recording.unit_table.rows, dict(recording.series), recording.notes) == (0, {}, ())
    signals = pickle.loads(pickle.dumps(recording.signals))
    assert set(signals) == {"processing/ecephys/LFP/volts", "slow", "traces", "turned"}
    lfp = signals["processing/ecephys/LFP/volts"]
    assert (lfp.kind, lfp.samples, lfp.read(1, 3).dtype) == ("channel", 10, np.float32)
    assert lfp.read(1, 3).tolist() == [[2, 4], [3, 6]]
    assert lfp.times(1, 3).tolist() == [2.001, 2.002]
    described = [lfp.table[name].tolist() for name in ("id", "region", "depth")]
    assert described == [[7, 5], ["TH", "CA1"], [40, 0]]
    assert signals["slow"].read(0, 2).tolist() == [[0], [2]]
    for rois in (signals["traces"], signals["turned"]):
        np.testing.assert_array_equal(rois.read(2, 5), DATA[2:5])
        described = [rois.table[name].tolist() for name in ("id", "region", "x", "y")]
        assert described == [[12, 10], ["V1", "V1"], [2, 0], [5, 5]]
        assert rois.pixels().tolist() == [[0, 0, 1, 1], [2, 2, 0, 0], [4, 6, 4, 6]]


def test_series_are_chosen_by_name(tmp_path):
    path = write(mixed(), tmp_path / "a.nwb")
    recording = ntm.open(path, lfp="acquisition/volts", rois="Traces")
    assert recording.chosen == ("acquisition/volts", "traces")
    assert recording.signals["acquisition/volts"].samples == 10
    with pytest.raises(ntm.NtmError, match="several series"):
        ntm.open(path, lfp="volts")
    with pytest.raises(ntm.NtmError, match="Did you mean --rois traces"):
        ntm.open(path, rois="trace")


def test_raw_data_alone_is_no_lfp():
    nwb = new_file([])
    add_electrodes(nwb, ["CA1", "DG"])
    add_voltage(nwb.add_acquisition, nwb, "raw", DATA, rate=30_000.0)
    with pytest.raises(ntm.NtmError, match=r"(?s)no units table.*--lfp acquisition/raw"):
        ntm.open(nwb)


def test_a_malformed_series_stops_nothing_else(tmp_path):
    path = write(mixed(), tmp_path / "a.nwb")
    with h5py.File(path, "r+") as file:
        del file["processing/ophys/traces/starting_time"].attrs["rate"]
    recording = ntm.open(path)
    assert "turned" in recording.signals
    assert "processing/ophys/traces" in recording.notes[0]
    with pytest.raises(ntm.NtmError, match="neither timestamps nor a rate"):
        ntm.open(path, rois="traces")


def test_events_and_timestamps_serve_as_windows(tmp_path):
    nwb = new_file([[0.1, 1.1, 1.2, 2.4, 3.0]])
    times = [0.0, 1.0, 2.0]
    nwb.add_stimulus(TimeSeries(name="tone", data=[4, 8, 4], unit="kHz", timestamps=times))
    nwb.add_stimulus(IntervalSeries(name="light", data=[1, -1, 1], timestamps=times))
    with h5py.File(path := write(nwb, tmp_path / "a.nwb"), "r+") as file:
        columns = {"timestamp": times, "duration": [0.5, 0.15, np.nan], "side": ["l", "r", "l"]}
        file.create_group("events/cues").update({"id": [0, 1, 2], **columns})
        file["events/cues"].attrs["colnames"] = list(columns)
    recording = ntm.open(path)
    assert recording.counts("tone", length=0.5).values.ravel().tolist() == [1, 2, 1]
    assert recording.table("tone")["tone"].tolist() == [4, 8, 4]
    assert recording.counts("cues").values.ravel().tolist() == [1, 1]
    assert recording.table("cues")["side"].tolist() == ["l", "r", "l"]
    assert recording.windows("light").edges.tolist() == [[0, 1]]
    with pytest.raises(ntm.NtmError, match="--length"):
        recording.counts("tone")


def test_real_files_open_or_name_the_cause(data, tmp_path):
    causes = {"allen_layout": "cut", "matnwb": "draft", "nwb_1": "NWB 1.0.6", "zarr_v2": "Unzip"}
    for path in [path for part in ("calcium", "formats") for path in (data / part).iterdir()]:
        if cause := next((causes[key] for key in causes if path.name.startswith(key)), None):
            with pytest.raises(ntm.NtmError, match=cause):
                ntm.open(path).counts()
        else:
            recording = ntm.open(path)
            assert recording.signals or recording.counts().sum() > 0
    shutil.unpack_archive(data / "formats/zarr_v2_2022.nwb.zarr.zip", tmp_path)
    assert ntm.open(tmp_path).counts().sizes["unit"] == 10
    assert ntm.open(data / "calcium/suite2p.nwb").signals["Neuropil"].read(0, 5).shape == (5, 219)
