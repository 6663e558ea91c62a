import shlex
from dataclasses import replace
from pathlib import Path

import h5py
import pytest
from click.testing import CliRunner

import ntm_nwb as ntm
from ntm_nwb.cli import output
from ntm_nwb.cli.main import main
from nwb_files import new_file, write


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.fixture
def source(three_groups, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    return write(new_file(three_groups.trains, ids=range(160, 100, -1)), Path("data/s.nwb"))


def test_topics_transform_and_report_work_on_the_source_alone(source):
    assert run("topics data/s.nwb --into --runs 2 --where id<150").exit_code == 0
    assert "--overwrite" in run("topics data/s.nwb --into").stderr
    assert run("transform data/s.nwb data/s.nwb --into --bin 0.5").exit_code == 0
    assert sorted(map(str, Path().rglob("*.*"))) == ["data/s.html", "data/s.nwb"]
    assert list(ntm.load(source)) == ["topics", "topics_transformed"]
    with h5py.File(source) as file:
        for result in file["processing/ntm"].values():
            region = result["units/unit_row"]
            assert list(file[region.attrs["table"]]["id"][:][region]) == list(range(149, 100, -1))
    assert run("report data/s.nwb -o again.html").exit_code == 0
    assert Path("again.html").read_bytes() == Path("data/s.html").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data/s.nwb -o out.nwb", "--into and -o"),
        ("data/s.nwb data/s.nwb", "there are 2"),
        ("data", "is a folder"),
        ("link.nwb", "symbolic link"),
        ("https://example.invalid/s.nwb?token=secret", "remote source"),
        ("DANDI:000409", "remote source"),
    ],
)
def test_refusals_come_before_the_source_is_opened(arguments, message, source, monkeypatch):
    Path("link.nwb").symlink_to(source)
    monkeypatch.setattr("ntm_nwb.sources.open", lambda *_, **__: pytest.fail("opened"))
    shown = run(f"topics {arguments} --into")
    assert (shown.exit_code, shown.stderr.count("Error:")) == (1, 1)
    assert message in shown.stderr
    assert "secret" not in shown.output


@pytest.mark.parametrize(
    ("typed", "passed", "name", "expected"),
    [
        (["address?token=secret"], "address?token=secret", "s.1.nwb", "s.1.ntm.nwb"),
        (["folder/"], "folder/", "s.nwb.zarr", "s.ntm.nwb"),
        (["a", "b"], ["a", "b"], "probes/a", "probes_a.ntm.nwb"),
    ],
)
def test_the_output_is_named_after_the_recording(
    typed, passed, name, expected, three_groups, tmp_path, monkeypatch
):
    def opened(source, **options):
        assert (source, options) == (passed, {"keep_noise": True})
        return replace(three_groups.recording, name=name)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ntm_nwb.sources.open", opened)
    options = {"keep_noise": True, "seed": 1}
    assert output.open_with_destination(typed, "topics", options)[1].path == Path(expected)
    assert options == {"seed": 1}
