import os
from datetime import UTC, datetime

import h5py
import numpy as np
import pynwb
import pytest
import xarray as xr

from ntm_nwb import store
from ntm_nwb.errors import NtmError

SMALL = xr.Dataset({"v": ("x", [1, 2])})


def assert_refused(path, message, name="r", overwrite=True, result=SMALL):
    before = path.read_bytes() if path.is_file() else None
    with pytest.raises(NtmError, match=message):
        store.check_target(path, name, overwrite=overwrite, session=result.attrs.get("session"))
    with pytest.raises(NtmError, match=message):
        store.save(result, path, name, overwrite=overwrite)
    assert (path.read_bytes() if path.is_file() else None) == before


def write_source(path):
    start = datetime(2020, 1, 1, tzinfo=UTC)
    with pynwb.NWBHDF5IO(path, "w") as io:
        io.write(pynwb.NWBFile(session_description="s", identifier="i", session_start_time=start))


def test_results_accumulate_and_one_is_replaced_in_its_place(topics, path):
    expected = {"z": topics(200), "topics": topics(40), "result": SMALL}
    assert store.save(expected["z"], path, "z") == path
    store.save(topics(50), str(path))
    store.save(SMALL.assign_attrs(analysis="a/b"), path)
    assert_refused(path, "--overwrite.*--name", "topics", overwrite=False)
    store.save(expected["topics"], path, overwrite=True)
    store.save(SMALL, path, overwrite=True)
    loaded = store.load(path)
    assert list(loaded) == list(expected)
    assert all(loaded[name].identical(expected[name]) for name in expected)
    assert pynwb.validate(path=path) == []
    assert list(path.parent.iterdir()) == [path]


def test_overwriting_does_not_grow_the_file(topics, path):
    store.save(topics(), path, "kept")
    sizes = [store.save(topics(2000), path, overwrite=True).stat().st_size for _ in range(4)]
    assert max(sizes) == sizes[0]


@pytest.mark.parametrize("name", ["", "a/b", "a:b", ".", " a", "a\n", "description", 3])
def test_bad_names(name, path):
    assert_refused(path, "--name", name)


def test_bad_paths(tmp_path):
    assert_refused(tmp_path, "is a folder")
    assert_refused(tmp_path / "missing" / "out.nwb", "no folder")
    os.mkfifo(tmp_path / "pipe")
    assert_refused(tmp_path / "pipe", "not an ordinary file")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_read_only_targets(path):
    store.save(SMALL, path).chmod(0o444)
    assert_refused(path, "read-only")
    (path.parent / "closed").mkdir(0o555)
    assert_refused(path.parent / "closed" / "out.nwb", "may not write")


def test_other_files_are_never_changed(path):
    write_source(path)
    assert_refused(path, "not a result file")
    path.write_text("notes")
    assert_refused(path, "not a result file")
    path.write_bytes(b"")
    assert_refused(path, "not a result file")


def test_what_another_program_added_is_not_lost(path):
    store.save(SMALL, path)
    with pynwb.NWBHDF5IO(path, "a") as io:
        nwb = io.read()
        nwb.add_acquisition(pynwb.TimeSeries(name="speed", data=[1.0], unit="m/s", rate=1.0))
        io.write(nwb)
    assert_refused(path, "acquisition/speed")
    assert store.load(path)["result"].identical(SMALL)


def test_a_file_holds_one_session(topics, path):
    store.save(topics(), path)
    assert_refused(path, "began at 2021", result=topics(start="2022-01-01T00:00:00Z"))
    assert_refused(path, 'subject "m1"', result=topics(subject={"subject_id": "m2"}))
    store.save(topics(start="2021-03-04T09:00:00Z", subject={}), path, "same instant")
    assert_refused(path, "began at", "topics", result=topics(start="2022-01-01T00:00:00Z"))


def test_replacing_the_only_result_replaces_the_session(topics, path):
    store.save(topics(), path)
    store.save(topics(start=None, subject={"subject_id": "m2"}), path, overwrite=True)
    with pynwb.NWBHDF5IO(path) as io:
        nwb = io.read()
        assert (nwb.subject.subject_id, nwb.subject.species) == ("m2", None)
        assert nwb.session_start_time.timestamp() == 0
        assert not nwb.lab_meta_data["ntm"].session_start_known


def test_an_unknown_session_is_filled_in_and_then_kept(topics, path):
    born = {"age": "P9D", "age__reference": "gestational", "date_of_birth": "2021-01-01T00:00:00Z"}
    for name, result in [("a", SMALL), ("b", topics(subject=born)), ("c", SMALL)]:
        store.save(result, path, name)
    with pynwb.NWBHDF5IO(path) as io:
        nwb = io.read()
        assert nwb.session_start_time == datetime(2021, 3, 4, 9, tzinfo=UTC)
        assert nwb.timestamps_reference_time == nwb.session_start_time
        assert nwb.session_description == "Gratings"
        assert nwb.lab_meta_data["ntm"].session_start_known
        assert nwb.subject.age__reference == "gestational"
        assert nwb.subject.date_of_birth == datetime(2021, 1, 1, tzinfo=UTC)


def test_permissions_and_links(path):
    ordinary, link = path.with_name("ordinary"), path.with_name("link.nwb")
    ordinary.touch()
    link.symlink_to(path)
    store.save(SMALL, link, "a")
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o640)
    store.save(SMALL, link, "b")
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o640
    assert list(store.load(path)) == ["a", "b"]


def test_a_reader_of_the_old_file_does_not_block_a_writer(path):
    with h5py.File(store.save(SMALL, path, "a")) as old:
        store.save(SMALL, path, "b")
        assert list(old["processing/ntm"]) == ["a"]
        assert list(store.load(path)) == ["a", "b"]


def assert_unloadable(path, message):
    with pytest.raises(NtmError, match=message):
        store.load(path)


def test_files_without_results(path):
    assert_unloadable(path, "there is no file")
    assert_unloadable(path.parent, "is a folder")
    path.write_text("notes")
    assert_unloadable(path, "not HDF5")
    write_source(path)
    assert_unloadable(path, "holds no ntm results")


def test_damaged_files(topics, path):
    whole = store.save(topics(2000), path).read_bytes()
    with h5py.File(path) as file:
        chunk = file["processing/ntm/topics/topics_activation/data"].id.get_chunk_info(0)
    path.write_bytes(whole[: len(whole) // 2])
    assert_unloadable(path, "damaged or cut short")
    assert_refused(path, "damaged or cut short")
    middle = chunk.byte_offset + chunk.size // 2
    path.write_bytes(whole[:middle] + np.zeros(8).tobytes() + whole[middle + 64 :])
    assert_unloadable(path, "damaged")
    path.write_bytes(whole)
    with h5py.File(path, "r+") as file:
        del file["processing/ntm/topics/variables/depth/data"]
    assert_unloadable(path, "damaged")


def test_a_newer_format_is_neither_read_nor_rewritten(path):
    with h5py.File(store.save(SMALL, path), "r+") as file:
        result = file["processing/ntm/result"]
        assert list(file["specifications/ndx-ntm"]) == [result.attrs["format_version"]]
        result.attrs["format_version"] = "0.10.0"
    assert_unloadable(path, r"0\.10\.0.*Upgrade")
    assert_refused(path, "Upgrade")
