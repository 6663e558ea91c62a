import pickle

import numpy as np
import pytest
import spikeinterface.core as si
from pynwb.ophys import (
    Fluorescence,
    ImageSegmentation,
    OnePhotonSeries,
    OpticalChannel,
    TwoPhotonSeries,
)

import ntm_nwb as ntm
from nwb_files import add_electrodes, add_units, new_file, to_zarr, write

FRAMES = np.random.default_rng(0).integers(0, 99, (30, 5, 4, 3)).astype(np.int16)
TRAINS = [[1.0, 2.0]] * 3


def add_plane(nwb, **options):
    green = OpticalChannel(name="green", description="green", emission_lambda=510.0)
    return nwb.create_imaging_plane(
        name="plane", optical_channel=green, description="plane", device=nwb.create_device("scope"),
        excitation_lambda=920.0, indicator="GCaMP", location="V1", **options,
    )  # fmt: skip


def add_frames(nwb, plane, name="frames", data=FRAMES, kind=TwoPhotonSeries, start=0.0):
    options = {"unit": "a.u.", "rate": 5.0, "conversion": 2.0, "starting_time": start}
    nwb.add_acquisition(kind(name=name, data=data, imaging_plane=plane, **options))


def places(recording, axis):
    coords = recording.axis(axis).coords
    return {
        one: coords[name].values.tolist() for one in "xyz" if (name := f"{axis}_{one}") in coords
    }


def test_frames_are_voxels_in_millimetres(tmp_path):
    nwb = new_file([])
    spacing = {"grid_spacing": [2.0, 3.0, 10.0], "grid_spacing_unit": "micrometers"}
    add_frames(nwb, add_plane(nwb, origin_coords=[0.001, 0.0, 0.0], **spacing))
    opened = [ntm.open(nwb), ntm.open(path := write(nwb, tmp_path / "a.nwb"))]
    to_zarr(path, tmp_path / "a.zarr")
    for recording in (*opened, ntm.open(tmp_path / "a.zarr")):
        signal, axis = recording.signals["frames"], recording.axis("voxel")
        i, j, k = (axis[f"voxel_{one}"].values for one in "ijk")
        read = pickle.loads(pickle.dumps(signal.read))
        np.testing.assert_array_equal(read(3, 9), 2 * FRAMES[3:9, i, j, k])
        found = list(places(recording, "voxel").values())
        np.testing.assert_allclose(found, [1 + 0.002 * i, 0.003 * j, 0.01 * k])
        assert (signal.grid["units"], signal.delay, signal.step) == ("mm", 0, 0.2)


def test_one_of_several_series_is_chosen(tmp_path):
    nwb = new_file([])
    plane = add_plane(nwb)
    add_frames(nwb, plane, "red")
    add_frames(nwb, plane, "green", FRAMES[..., 0], OnePhotonSeries)
    path = write(nwb, tmp_path / "a.nwb")
    with pytest.raises(ntm.NtmError, match=r"green, red.\n.*--images"):
        ntm.reduce(path, components=1)
    with pytest.raises(ntm.NtmError, match="Did you mean --images green"):
        ntm.open(path, images="gren")
    grid = ntm.open(path, images="Green").signals["green"].grid
    assert (grid["shape"], grid["units"]) == ([5, 4, 1], "pixels")
    assert ntm.reduce(path, images="green", components=1).sizes["voxel"] == 20


@pytest.mark.parametrize("mask", ["voxel_mask", "image_mask"])
def test_rois_have_centres_in_a_volume_and_frames_leave_them_alone(tmp_path, mask):
    nwb = new_file([])
    add_frames(nwb, plane := add_plane(nwb), start=500.0)
    segmentation, traces = ImageSegmentation(), Fluorescence()
    nwb.create_processing_module("ophys", "imaging").add([segmentation, traces])
    cells = segmentation.create_plane_segmentation("cells", plane, "cells")
    for voxels in [(0, 1, 0), (0, 1, 2)], [(4, 2, 2), (3, 2, 2)]:
        lit = np.zeros(FRAMES.shape[1:])
        lit[tuple(np.transpose(voxels))] = 1
        cells.add_roi(**{mask: lit if mask == "image_mask" else [(*at, 1.0) for at in voxels]})
    rois = cells.create_roi_table_region("all", [0, 1])
    traces.create_roi_response_series("dff", np.ones((50, 2)), "a.u.", rois, rate=5.0)
    recording = ntm.open(write(nwb, tmp_path / "a.nwb"))
    assert places(recording, "roi") == {"x": [0, 3.5], "y": [1, 2], "z": [1, 2]}
    assert recording.signals["dff"].pixels().T.tolist() == [[0, 0, 1], [1, 3, 2], [1, 4, 2]]
    assert recording.observed.tolist() == [[0, 10]]


@pytest.mark.parametrize(
    ("own", "electrodes", "expected"),
    [
        ({}, {}, {}),
        ({}, {"x": [0.0] * 3, "y": [np.nan] * 3}, {}),
        ({}, {"z": [5, 5, 6], "rel_y": [1, 2, 3]}, {"z": [6, 5, 5]}),
        ({}, {"x": [9.0] * 3, "rel_y": [1, 2, 3]}, {"y": [3, 1, 2]}),
        ({"x": [7.0, 8, 9]}, {"x": [1.0, 2, 3], "y": [4.0, 5, 6]}, {"x": [7, 8, 9]}),
    ],
)
def test_units_have_places_only_where_they_are_known(own, electrodes, expected):
    nwb = new_file([])
    add_electrodes(
        nwb, ["CA1"] * 3, **{key: np.array(one, float) for key, one in electrodes.items()}
    )
    add_units(nwb, TRAINS, electrodes=[[2], [0], [1]], **own)
    assert places(ntm.open(nwb), "unit") == expected


def test_phy_clusters_lie_where_their_spikes_do(tmp_path):
    (tmp_path / "params.py").write_text("sample_rate = 30000.\n")
    (tmp_path / "cluster_info.tsv").write_text("id\tdepth\n4\t20\n6\t50\n")
    np.save(tmp_path / "spike_times.npy", [1, 2, 3])
    np.save(tmp_path / "spike_clusters.npy", [4, 4, 6])
    np.save(tmp_path / "spike_positions.npy", [[2, 10.0], [4, 30], [16, 50]])
    assert places(ntm.open(tmp_path), "unit") == {"x": [3, 16], "y": [20, 50]}
    np.save(tmp_path / "spike_positions.npy", [[2, 10.0]])
    assert places(ntm.open(tmp_path), "unit") == {}


@pytest.mark.filterwarnings("ignore")
def test_spikeinterface_gives_places_to_units_and_channels():
    traces, sorting = si.generate_ground_truth_recording([1.0], num_units=3, seed=0)
    found = places(ntm.open(traces), "channel")
    np.testing.assert_array_equal([found["x"], found["y"]], traces.get_channel_locations().T)
    analyzer = si.create_sorting_analyzer(sorting, traces, sparse=False)
    analyzer.compute(["random_spikes", "templates"])
    analyzer.compute("unit_locations", method="center_of_mass")
    found = places(ntm.open(analyzer), "unit")
    located = analyzer.get_extension("unit_locations").get_data()
    np.testing.assert_allclose([found["x"], found["y"]], located.T)
