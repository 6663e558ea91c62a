import json
import logging
import pickle
import shlex
import traceback

import numpy as np
import pytest
from click.testing import CliRunner

import ntm_nwb as ntm
from dandi_server import PUBLISHED, SIGNATURE, serve
from ntm_nwb.cli.main import main
from ntm_nwb.sources import dandi, http
from nwb_files import ZARR_VERSIONS, to_zarr, with_raw_data

PATH = "sub-a/a_ecephys.nwb"
FILE = f"dandi://dandi/000409/{PATH}"
TRAINS = list(np.sort(np.random.default_rng(0).uniform(0, 200, (40, 1000))))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    with_raw_data(path := folder / "a.nwb", TRAINS, 1)
    (other := folder / "other").write_text("not this one")
    # These come first in a listing, and match the path as a prefix in another case.
    decoys = dict.fromkeys(("SUB-A/a_ecephys.nwb.1", "Sub-a/a_ecephys.nwb.2", "sub-ab/x"), other)
    stores = {f"z/{one}.nwb.zarr": to_zarr(path, folder / str(one), one) for one in ZARR_VERSIONS}
    return {PATH: path, **decoys, **stores}


@pytest.fixture
def archive(files, monkeypatch):
    monkeypatch.setattr(http, "BACKOFF", 0.001)
    monkeypatch.delenv("DANDI_API_KEY", raising=False)
    with serve(files) as served:
        monkeypatch.setenv("NTM_DANDI_API", served.api)
        yield served


def total(recording):
    return int(recording.counts(bin=1).sum())


@pytest.fixture(scope="module")
def spikes(files):
    return total(ntm.open(files[PATH]))


def downloads(archive):
    return sum(path.endswith("/download/") for _, path, _ in archive.requests)


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("DANDI:000409", "dandi://dandi/000409"),
        ("dandi:000409/draft", "dandi://dandi/000409@draft"),
        ("dandi://dandi/000409@0.1.2/a b/c.nwb", "dandi://dandi/000409@0.1.2/a b/c.nwb"),
        ("https://identifiers.org/DANDI:000409/0.1.2", "dandi://dandi/000409@0.1.2"),
        ("https://gui.dandiarchive.org/#/dandiset/000409/", "dandi://dandi/000409"),
        ("https://sandbox.dandiarchive.org/dandiset/000409", "dandi://dandi-sandbox/000409"),
        (
            "https://dandiarchive.org/dandiset/000409/draft/files?location=sub-a%2F&page=1",
            "dandi://dandi/000409@draft/sub-a",
        ),
    ],
)
def test_address_forms(address, expected):
    assert str(dandi.locate(address)) == expected


def test_a_file_is_found_by_its_exact_path_and_described(archive, spikes):
    recording = ntm.open(FILE)
    assert (recording.name, total(recording), downloads(archive)) == ("a_ecephys.nwb", spikes, 1)
    about = [recording.source[key] for key in ("dandiset", "version", "asset_id", "digest")]
    assert about == ["000409", PUBLISHED, "0000-0002", "dandi:sha2-256:ab12"]
    archive.published = None
    assert ntm.open(FILE).source["version"] == "draft"


def test_download_addresses_plain_addresses_and_zarr_assets(archive, spikes):
    sources = [
        f"{archive.api}/assets/0000-0002/download/",
        f"{archive.api}/dandisets/000409/versions/draft/assets/0000-0002/download/",
        f"{archive.store}/open/{PATH}",
        f"{archive.store}/open/z/2.nwb.zarr",
        *(f"dandi://dandi/000409/z/{version}.nwb.zarr" for version in ZARR_VERSIONS),
    ]
    assert dandi.locate("https://api.dandiarchive.org/api/assets/a-1/download/").asset == "a-1"
    recordings = [ntm.open(source) for source in sources]
    assert [total(one) for one in recordings] == [spikes] * len(sources)
    assert [one.name for one in recordings[:4]] == ["a_ecephys.nwb"] * 3 + ["2.nwb.zarr"]


def test_expiry_errors_and_dropped_connections_are_overcome(archive, spikes, monkeypatch):
    pauses = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", pauses.append)
    archive.faults["api"].extend([429, 500, None, "drop", "cut"])
    archive.faults["store"].extend([503, None, "cut", 502, "drop", None, 504])
    recording = ntm.open(FILE)
    before, archive.epoch = downloads(archive), 1
    assert (total(recording), downloads(archive)) == (spikes, before + 1)
    assert 1 in pauses  # as Retry-After asked
    assert not any(archive.faults.values())


def test_the_key_goes_to_the_api_alone(archive, spikes, monkeypatch):
    archive.key = "k3y"
    with pytest.raises(ntm.NtmError, match="DANDI_API_KEY"):
        ntm.open(FILE)
    monkeypatch.setenv("DANDI_API_KEY", "k3y")
    recording = ntm.open(FILE)
    assert total(recording) == total(ntm.open("dandi://dandi/000409/z/2.nwb.zarr")) == spikes
    assert {key for host, _, key in archive.requests if host == "store"} == {None}
    sent = pickle.dumps(recording.spikes.read)
    assert b"k3y" not in sent
    assert SIGNATURE.encode() not in sent
    np.testing.assert_array_equal(pickle.loads(sent)(3, 4)[0][0], TRAINS[3])


@pytest.mark.parametrize("fault", ["drop", "cut", 503, 404])
@pytest.mark.parametrize("after", [2, None])
def test_no_secret_is_shown_when_reading_fails(archive, caplog, fault, after):
    caplog.set_level(logging.DEBUG)
    host = archive.store.replace("//", "//me:passw0rd@")
    for source in (FILE, f"{host}/signed/{PATH}?sig={SIGNATURE}0"):
        archive.faults["store"].clear()
        recording = ntm.open(source)
        archive.faults["store"].extend([None] * (after or 0) + [fault] * 100)
        with pytest.raises(ntm.NtmError, match=r"connection|HTTP") as caught:
            total(ntm.open(source) if after else recording)
        shown = [caplog.text, json.dumps(recording.source), repr(recording.spikes.read)]
        error = caught.value
        while error:
            shown += traceback.format_exception_only(error)
            error = error.__cause__ or error.__context__
        assert not any(secret in text for secret in (SIGNATURE, "passw0rd") for text in shown)


def test_mistakes_name_their_cause(archive):
    causes = {
        "DANDI:000409": "ntm inspect dandi://dandi/000409",
        "DANDI:000001": "does not exist",
        "dandi://000409/a.nwb": "the instance",
        FILE.upper(): "no file or folder",
        "dandi://dandi/000409/sub-ab/x": "not an HDF5 file",
    }
    for source, cause in causes.items():
        with pytest.raises(ntm.NtmError, match=cause):
            ntm.open(source)
    archive.ranges = False
    with pytest.raises(ntm.NtmError, match="range requests"):
        ntm.open(FILE)


@pytest.mark.parametrize("chunk", [None, 1000])
def test_streaming_fetches_little_more_than_the_columns_used(archive, tmp_path, chunk):
    trains = list(np.sort(np.random.default_rng(0).uniform(0, 200, (300, 2000))))
    used = with_raw_data(path := tmp_path / "big.nwb", trains, 30, chunk)
    archive.files = {PATH: path}
    recording = ntm.open(FILE)
    assert total(recording) == total(ntm.open(path))
    assert used < archive.sent < 1.3 * used + 2e6
    assert len(archive.requests) < 50
    before = len(archive.requests)
    assert len(recording.table("trials").readers["side"]()) == 200
    recording.table("trials").readers["side"]()
    assert len(archive.requests) <= before + 2


def test_inspect_leads_from_a_dandiset_to_a_result(archive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def follow(line):
        result = CliRunner().invoke(main, shlex.split(line)[1:])
        assert result.exit_code == 0, result.output
        commands = [one for one in result.stdout.splitlines() if one.startswith("  ntm ")]
        return result.stdout, commands

    listing, (look,) = follow("ntm inspect DANDI:000409")
    assert all(name in listing for name in archive.files)
    assert "sub-ab" not in follow("ntm inspect dandi://dandi/000409/sub-a")[0]
    _, commands = follow(look)
    assert "--windows trials --label side" in commands[0]
    follow(f"{commands[0]} --runs 2")
    (result,) = ntm.load("a_ecephys.ntm.nwb").values()
    assert json.loads(result.provenance)["source"]["asset_id"] == "0000-0002"
    assert not any(SIGNATURE.encode() in path.read_bytes() for path in tmp_path.iterdir())


def test_inspect_leaves_most_spikes_unread(archive, tmp_path):
    trains = list(np.sort(np.random.default_rng(0).uniform(0, 200, (200, 5000))))
    used = with_raw_data(path := tmp_path / "big.nwb", trains, 1)
    archive.files = {PATH: path}
    shown = CliRunner().invoke(main, ["inspect", f"{archive.store}/signed/{PATH}?sig={SIGNATURE}0"])
    assert "--label side" in shown.stdout
    assert SIGNATURE not in shown.output
    assert archive.sent < used / 5
