import subprocess
import sys

import h5py
import numpy as np
import pynapple
import pynwb
import pytest
from nwbinspector import Importance, inspect_nwbfile

from ntm_nwb import store

PLAIN_PYNWB = """
import json, sys, pynwb
assert pynwb.validate(path=sys.argv[1]) == []
with pynwb.NWBHDF5IO(sys.argv[1]) as io:
    nwb = io.read()
    assert nwb.subject.species == "Mus musculus" and nwb.subject.weight is None
    result = nwb.processing["ntm"]["topics"]
    assert json.loads(result.provenance)["options"]["seed"] == 0

    topics = result.dynamic_tables["topics"]
    assert topics.colnames == ("topic", "reliable", "region", "depth")
    assert list(topics.to_dataframe().region) == ["VISp", "", "VISp", ""]
    assert topics["depth"].description == "Mean depth [µm]"
    units = result.dynamic_tables["units"].to_dataframe()
    assert list(units.unit[:3]) == ["a", "b", "a"] and list(units.unit_row[:3]) == [0, 2, 4]

    array = result.variables__labelled_arrays["activation"]
    series = result.time_series["topics_activation"]
    assert list(array.dims) == ["window", "topic"] and (array.data[:] == series.data[:]).all()
    assert type(series) is pynwb.TimeSeries
    assert (series.unit, series.description) == ("share", "Share of each window's words")
    with pynwb.NWBHDF5IO(sys.argv[2], "w") as copy:
        copy.export(io)
assert "ntm_nwb" not in sys.modules
"""


@pytest.fixture
def two_results(topics, path):
    store.save(topics(), path)
    latents = topics(300).rename(topic="component", activation="latent")
    return store.save(latents.assign(reward_times=latents.depth), path, "pca")


def run(code, *arguments):
    command = [sys.executable, "-W", "error::UserWarning", "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_plain_pynwb_validates_reads_and_exports(two_results, topics):
    exported = two_results.with_name("exported.nwb")
    run(PLAIN_PYNWB, two_results, exported)
    assert store.load(exported)["topics"].identical(topics())


def test_only_saving_imports_pynwb_and_it_leaves_pynwbs_namespaces_alone(two_results):
    code = """
import sys
from ntm_nwb import store
store.check_target(sys.argv[1], "new", overwrite=False)
result = store.load(sys.argv[1])["topics"]
assert "pynwb" not in sys.modules and "hdmf" not in sys.modules
store.save(result, sys.argv[1], "new")
assert "ndx-ntm" not in sys.modules["pynwb"].available_namespaces()
"""
    run(code, two_results)


def test_nwbinspector_finds_nothing_critical(two_results):
    found = inspect_nwbfile(two_results, importance_threshold=Importance.CRITICAL)
    assert list(found) == []


@pytest.mark.parametrize(("windows", "segments"), [(60, 1), (60, 3), (3, 1), (5, 2)])
def test_channels_and_rois_without_units(windows, segments, topics, path):
    result = topics(windows, units=0).assign_coords(
        segment=("window", np.arange(windows) * segments // windows),
        start=("window", np.arange(windows) % -(-windows // segments) * 0.5),
        channel=[7, 7, 9],
        channel_series=("channel", ["lfp_a", "lfp_b", "lfp_b"]),
        channel_depth=("channel", [20.0, np.nan, 40.0]),
        roi=[3, 5],
        roi_row=("roi", [0, 1]),
        roi_region=("roi", ["CA1", ""]),
    )
    result = result.assign_coords(stop=result.start + 0.5)
    assert store.load(store.save(result, path))["topics"].identical(result)
    assert pynwb.validate(path=path) == []
    assert list(inspect_nwbfile(path, importance_threshold=Importance.CRITICAL)) == []
    with pynwb.NWBHDF5IO(path) as io:
        saved = io.read().processing["ntm"]["topics"]
        tables = {name: table.to_dataframe() for name, table in saved.dynamic_tables.items()}
        values = np.concatenate([np.ravel(each.data) for each in saved.time_series.values()])
    assert set(tables) == {"channels", "rois", "topics"}
    assert list(tables["channels"].channel_series) == ["lfp_a", "lfp_b", "lfp_b"]
    assert tables["rois"].values.tolist() == [[3, 0, "CA1"], [5, 1, ""]]
    assert sorted(values) == sorted(result.activation.values.ravel())


def test_pynapple_finds_the_series_of_each_result(two_results, topics):
    file = pynapple.load_file(str(two_results))
    assert set(file.keys()) == {"topics_activation", "pca_latent"}
    for name, result in [("topics_activation", topics()), ("pca_latent", topics(300))]:
        np.testing.assert_array_equal(file[name].values[:], result.activation)
        np.testing.assert_allclose(file[name].t, result.start + 0.1)
    file.close()


def test_a_series_is_stored_once(two_results):
    with h5py.File(two_results) as file:
        result = file["processing/ntm/topics"]
        assert result["variables/activation/data"] == result["topics_activation/data"]


@pytest.mark.parametrize(
    ("stop", "segment", "expected"),
    [
        ([9, 1.5, 2.5], [0, 0, 0], {"": ([1, 2, 0], [1.25, 2.25, 4.5])}),
        ([1, np.nan, 3], [0, 0, 0], {"": ([0, 2], [0.5, 2.5])}),
        ([1, 2, 3], [1, 0, 0], {"_segment0": ([1, 2], [1.5, 2.5]), "_segment1": ([0], [0.5])}),
    ],
)
def test_series_run_forwards_on_one_clock(stop, segment, expected, topics, path):
    times = {"start": [0.0, 1, 2], "stop": stop, "segment": segment}
    result = topics(3, topics=1).assign_coords(
        {key: ("window", value) for key, value in times.items()}
    )
    assert store.load(store.save(result.transpose(), path))["topics"].identical(result.transpose())
    with pynwb.NWBHDF5IO(path) as io:
        series = io.read().processing["ntm"]["topics"].time_series
        assert len(series) == len(expected)
        for suffix, (rows, centres) in expected.items():
            each = series[f"topics_activation{suffix}"]
            np.testing.assert_array_equal(each.data, result.activation[rows])
            np.testing.assert_array_equal(each.timestamps, centres)
