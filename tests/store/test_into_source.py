import json
import os
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pynapple
import pynwb
import pytest
import xarray as xr
from nwbinspector import Importance, inspect_nwbfile

from ntm_nwb import store
from ntm_nwb.errors import NtmError

PLAIN_PYNWB = """
import sys, pynwb
with pynwb.NWBHDF5IO(sys.argv[1]) as io:
    nwb = io.read()
    for name, ids in [("a", [10]), ("b", [20, 30])]:
        region = nwb.processing["ntm"][name].dynamic_tables["units"]["unit_row"]
        assert type(region).__name__ == "DynamicTableRegion" and region.table is nwb.units
        assert [region[row].index[0] for row in range(len(region))] == ids
    with pynwb.NWBHDF5IO(sys.argv[2], "w") as copy:
        copy.export(io)
assert "ntm_nwb" not in sys.modules
"""


def contents(path):
    """Every link, attribute and value, with references as the names that they lead to."""

    def plain(value):
        value = np.asarray(value)
        if value.dtype.names:
            return [plain(value[field]) for field in value.dtype.names]
        if value.dtype != object:
            return value.dtype.str, value.shape, value.tobytes()
        return [file[v].name if isinstance(v, h5py.Reference) else repr(v) for v in value.flat]

    def note(name, link):
        if not isinstance(link, h5py.HardLink):
            found[name] = repr(link)
            return
        found.update({f"{name}@{key}": plain(value) for key, value in file[name].attrs.items()})
        found[name] = plain(file[name][()]) if isinstance(file[name], h5py.Dataset) else "group"

    found = {}
    with h5py.File(path) as file:
        note("/", h5py.HardLink())
        file.visititems_links(note)
    return found


def assert_kept(before, path):
    after = contents(path)
    assert [key for key in before if after.get(key) != before[key]] == []


def assert_refused(path, message, result, name="topics"):
    before = path.read_bytes() if path.is_file() else None
    with pytest.raises(NtmError, match=message):
        store.check_target(path, name, overwrite=True, into=True)
    with pytest.raises(NtmError, match=message):
        store.save(result, path, name, overwrite=True, into=True)
    assert (path.read_bytes() if path.is_file() else None) == before
    assert list(path.parent.glob(".*.ntm-*")) == []


def test_results_accumulate_linked_to_the_units_and_other_tools_read_them(source, topics_of):
    with h5py.File(source, "r+") as file:
        file["analysis/raw"] = h5py.ExternalLink("elsewhere.nwb", "/acquisition/raw")
    before = contents(source)
    expected = {"a": topics_of(source, 90, rows=[1]), "b": topics_of(source)}
    store.save(topics_of(source), source, "a", into=True)
    store.save(expected["b"], source, "b", into=True)
    with pytest.raises(NtmError, match="--overwrite"):
        store.save(expected["a"], source, "a", into=True)
    store.save(expected["a"], source, "a", into=True, overwrite=True)
    loaded = store.load(source)
    assert list(loaded) == ["a", "b"]
    assert all(loaded[name].identical(expected[name]) for name in expected)
    assert_kept(before, source)
    assert list(source.parent.iterdir()) == [source]

    with h5py.File(source, "r+") as file:
        del file["analysis/raw"]  # it leads nowhere, which the tools below would report
    assert pynwb.validate(path=source) == []
    assert list(inspect_nwbfile(source, importance_threshold=Importance.CRITICAL)) == []
    command = [sys.executable, "-c", PLAIN_PYNWB, source, source.with_name("exported.nwb")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    file = pynapple.load_file(str(source))
    np.testing.assert_array_equal(file["a_activation"].values[:], expected["a"].activation)
    assert len(file["units"]) == 3
    file.close()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["spikes/dandi_000009", "spikes/head_direction", "formats/allen_layout"]
)
def test_real_files_keep_everything_and_validate_no_worse(name, data, topics_of, path):
    shutil.copyfile(data / f"{name}.nwb", path)
    before, errors = contents(path), set(map(str, pynwb.validate(path=path)))
    result = topics_of(path, rows=[1, 0])
    assert store.load(store.save(result, path, into=True))["topics"].identical(result)
    assert_kept(before, path)
    assert set(map(str, pynwb.validate(path=path))) == errors
    with pynwb.NWBHDF5IO(path) as io:
        nwb = io.read()
        assert nwb.processing["ntm"]["topics"].dynamic_tables["units"].unit_row.table is nwb.units


def test_a_file_without_schemas_or_processing_gains_them(source, topics_of):
    with h5py.File(source, "r+") as file:
        del file["specifications"], file["processing"], file.attrs[".specloc"]
    store.save(topics_of(source), source, into=True)
    assert pynwb.validate(path=source) == []


def test_a_file_that_pynwb_cannot_read_takes_results(source, topics_of):
    with h5py.File(source, "r+") as file:
        file.create_group("acquisition/odd").attrs.update(neurodata_type="Odd", namespace="ndx-odd")
    before, result = contents(source), topics_of(source, rows=[])
    assert store.load(store.save(result, source, into=True))["topics"].identical(result)
    assert_kept(before, source)


def test_it_stays_a_source_with_its_permissions(source, topics_of):
    source.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(source, 1234, 5678)
    before = source.stat()
    after = store.save(topics_of(source), source, into=True).stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100640, before.st_uid, before.st_gid)
    assert after.st_size < before.st_size + 100_000
    assert not store.holds_only_results(source)
    with pytest.raises(NtmError, match="only with --into"):
        store.save(topics_of(source), source, "other")


def test_a_result_of_another_file_is_refused(source, topics_of):
    result, before = topics_of(source), source.read_bytes()
    other = json.dumps({"source": {"identifier": "other", "units_table": "/units"}})
    for wrong, message in [
        (result.assign_attrs(provenance=other), "came from another file"),
        (xr.Dataset(), "does not say"),
        (result.assign_coords(unit=[1, 2]), "not the rows"),
        (result.assign_coords(unit_row=("unit", [3, 0])), "not the rows"),
        (result.drop_vars("unit_row"), "not the rows"),
    ]:
        with pytest.raises(NtmError, match=message):
            store.save(wrong, source, into=True)
    assert source.read_bytes() == before


def test_only_a_plain_writable_nwb_file_will_do(source, topics_of, path):
    result = topics_of(source)
    assert_refused(path, "does not exist", result)
    assert_refused(source.parent, "is a folder", result)
    path.with_suffix(".zarr").mkdir()
    assert_refused(path.with_suffix(".zarr"), "Zarr store", result)
    assert_refused(store.save(result, path), "is a result file", result)
    path.write_text("notes")
    assert_refused(path, "not an NWB file", result)
    path.unlink()
    path.symlink_to(source)
    assert_refused(path, "symbolic link.*datalad unlock", result)
    path.unlink()
    path.hardlink_to(source)
    assert_refused(source, "2 hard links", result)
    path.unlink()
    source.chmod(0o444)
    assert_refused(source, "read-only", result)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who writes a file")
def test_a_writer_is_refused_and_a_reader_is_not(source, topics_of):
    result = topics_of(source)
    with source.open("r+b"):  # without HDF5's lock
        assert_refused(source, f"process {os.getpid()}.*open for writing", result)
    with h5py.File(source):
        assert list(store.load(store.save(result, source, into=True))) == ["topics"]


def test_too_little_disk_counts_a_stale_copy_as_free(source, topics_of, monkeypatch):
    result, usage = topics_of(source), shutil.disk_usage(source)
    monkeypatch.setattr(store.source, "ROOM_FOR_A_RESULT", 0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    assert_refused(source, "free space. Make room", result)
    shutil.copyfile(source, store.atomic.part_of(source))
    store.check_target(source, "topics", into=True)


def test_what_others_keep_in_our_place_is_not_touched(source, topics_of):
    result = topics_of(source)
    with h5py.File(store.save(result, source, into=True), "r+") as file:
        file["processing/ntm/theirs"] = [1]
    assert_refused(source, "not a result of ntm", result, "theirs")
    with h5py.File(source, "r+") as file:
        del file["processing"]
        file["processing"] = h5py.ExternalLink("elsewhere.nwb", "/processing")
    assert_refused(source, "/processing is a link", result)
