"""One recording, stored in every way, gives the same answer."""

import pickle

import h5py
import numpy as np
import pytest
from pynwb import NWBHDF5IO

import ntm_nwb as ntm
from nwb_files import ZARR_VERSIONS, add_electrodes, add_trials, add_units, new_file, to_zarr, write

UNITS, SECONDS = 16, 120
ROWS = np.arange(UNITS) % 4
REGIONS, DEPTHS = np.array(["CA1", "DG", "VISp", "LGd"]), np.array([20.0, 40.0, 60.0, 80.0])
PROBES, IDS = ["a", "a", "b", "b"], np.array([70, 50, 90, 60])
LAYOUTS = {
    "standard": {"electrodes": [[row] for row in ROWS]},
    "allen": {"peak_channel_id": IDS[ROWS]},
    "ibl": {
        "max_electrode": ROWS,
        "electrodes": [[0, 1, 2, 3]] * UNITS,
        "distance_from_probe_tip_um": DEPTHS[ROWS],
    },
    "steinmetz": {
        "peak_channel": ROWS[:, None] + 1,
        "electrodes": [[0, 1, 2, 3]] * UNITS,
        "cluster_depths": DEPTHS[ROWS, None],
    },
}
VARIANTS = ["ids", "text ids", "index", "padding", "late", "epoch", "early"]
SHIFTS = {"late": 18_000.0, "epoch": 1.7e9, "early": -3.0}


def planted():
    """On a 1 ms grid, so that spikes lie on window edges. The first five units are a group."""
    rng = np.random.default_rng(0)
    rate = np.full((UNITS, SECONDS * 1000), 0.008)
    rate[:5, (rng.random(SECONDS * 10) < 0.15).repeat(100)] = 0.06
    return [np.flatnonzero(own) / 1000 for own in rng.random(rate.shape) < rate]


TRAINS = planted()


def session(kind="standard"):
    shift, nwb = SHIFTS.get(kind, 0), new_file([])
    depth = "probe_vertical_position" if kind == "allen" else "rel_y"
    add_electrodes(nwb, REGIONS.tolist(), IDS.tolist(), PROBES, **{depth: DEPTHS})
    trains = [np.r_[one + shift, [np.nan] * 3 * (kind == "padding")] for one in TRAINS]
    ids = np.random.default_rng(0).permutation(500)[:UNITS] if kind == "ids" else None
    add_units(nwb, trains, ids, **LAYOUTS.get(kind, LAYOUTS["standard"]))
    add_trials(nwb, [shift], [shift + SECONDS])
    return nwb


def stored(folder, kind="standard"):
    path = write(session(kind), folder / "a.nwb")
    with h5py.File(path, "r+") as file:
        if kind == "index":
            file["units/spike_times_index"] = file.pop("units/spike_times_index")[()].astype("u8")
        if kind == "text ids":
            del file["units/id"]
            file["units/id"] = [f"u{unit}" for unit in range(UNITS)]
    return path


def topics(recording):
    return ntm.topics(recording, windows="trials", bin=0.1, runs=2, topics=1)


@pytest.fixture(scope="module")
def expected():
    trials = {"trials": {"start_time": [0.0], "stop_time": [float(SECONDS)]}}
    recording = ntm.from_spikes(TRAINS, tables=trials)
    return recording.counts("trials", bin=0.1).values, topics(recording)


def check(recording, expected):
    np.testing.assert_array_equal(recording.counts("trials", bin=0.1), expected[0])
    assert recording.units.unit_region.values.tolist() == REGIONS[ROWS].tolist()
    assert recording.units.unit_depth.values.tolist() == DEPTHS[ROWS].tolist()
    assert recording.units.unit_probe.values.tolist() == [PROBES[row] for row in ROWS]
    assert recording.source["depth_units"] == "µm"
    assert np.array_equal(
        pickle.loads(pickle.dumps(recording.spikes.read))(1, 2)[0][0][:9],
        recording.spikes.read(1, 2)[0][0][:9],
    )


@pytest.mark.parametrize("kind", [*LAYOUTS, *VARIANTS])
def test_every_layout_and_format_gives_the_same_counts_and_topics(tmp_path, kind, expected):
    path = stored(tmp_path, kind)
    versions = ZARR_VERSIONS if kind in ("standard", "text ids") else [2]
    for source in [path, *(to_zarr(path, tmp_path / f"{one}.zarr", one) for one in versions)]:
        recording = ntm.open(source)
        check(recording, expected)
        assert recording.survey.grid == 0.001
    np.testing.assert_allclose(topics(recording).topic_word, expected[1].topic_word, atol=1e-4)


def test_an_object_in_memory_is_read_and_can_still_be_written(tmp_path, expected):
    nwb = session()
    check(ntm.open(nwb), expected)
    assert nwb.container_source is None
    assert nwb.units.container_source is None
    assert nwb.modified
    check(ntm.open(write(nwb, tmp_path / "a.nwb")), expected)


def test_an_object_from_a_file_is_read_with_its_changes(tmp_path, expected):
    path = stored(tmp_path)
    with NWBHDF5IO(path) as io:
        unchanged = io.read()
    check(ntm.open(unchanged), expected)
    with NWBHDF5IO(path) as io:
        nwb = io.read()
        nwb.units.add_column("kind", "added", list("ab" * (UNITS // 2)))
        recording = ntm.open(nwb)
        check(recording, expected)
        assert len(recording.select("kind=a").rows) == UNITS // 2
        assert len(pickle.dumps(recording.spikes.read)) < sum(map(len, TRAINS))


def test_counts_equal_those_of_pynapple(tmp_path):
    pynapple = pytest.importorskip("pynapple")
    rng = np.random.default_rng(1)
    nwb = new_file([np.sort(rng.uniform(0, 50, 2000)) for _ in range(5)])
    add_trials(nwb, [1.0, 20.0], [11.0, 45.0])
    path = write(nwb, tmp_path / "a.nwb")
    file = pynapple.load_file(str(path))
    theirs = file["units"].count(0.25, file["trials"]).values
    file.close()
    np.testing.assert_array_equal(ntm.open(path).counts("trials", bin=0.25), theirs)


def test_a_blank_column_yields_to_the_next(tmp_path):
    nwb = new_file([])
    add_electrodes(nwb, ["CA1"], rel_y=[5.0])
    add_units(nwb, [[1.0]] * 2, electrodes=[[0]] * 2, location=["unknown", " "], depth=[np.nan] * 2)
    used = ntm.open(write(nwb, tmp_path / "a.nwb")).source["columns"]
    assert (used["region"], used["depth"]) == ("electrodes.location", "electrodes.rel_y")


def test_pickled_arrays_are_never_read(tmp_path):
    folder = to_zarr(stored(tmp_path), tmp_path / "a.zarr")
    assert "group" not in ntm.open(folder).unit_table
    path = folder / "units/spike_times/.zarray"
    path.write_text(path.read_text().replace('"filters": null', '"filters": [{"id": "pickle"}]'))
    with pytest.raises(ntm.NtmError, match="pickled"):
        ntm.open(folder).counts()
