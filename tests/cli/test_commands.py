import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ntm_nwb as ntm
from ntm_nwb.cli.main import main
from nwb_files import add_trials, new_file, write

NTM = [sys.executable, "-c", "from ntm_nwb.cli.main import main; main()"]
QUICK = "topics s.nwb --runs 2"


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.fixture(scope="module")
def source_bytes(three_groups, tmp_path_factory):
    regions = ["[bold]CA1\x1b[2J"] * 30 + ["DG"] * 30
    nwb = new_file(three_groups.trains, location=regions)
    start = np.arange(200.0)
    add_trials(nwb, start, start + 1, side=np.random.default_rng(0).choice(["l", "r"], 200))
    return write(nwb, tmp_path_factory.mktemp("source") / "s.nwb").read_bytes()


@pytest.fixture(autouse=True)
def folder(source_bytes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.nwb").write_bytes(source_bytes)
    yield tmp_path
    assert Path("s.nwb").read_bytes() == source_bytes


def files():
    return sorted(path.name for path in Path().iterdir())


def test_topics_writes_a_result_and_a_report_that_match_python():
    shown = run(f"{QUICK} --label side --lda-passes 3 --no-bootstrap")
    for words in ("3 of", "familywise p < 0.05", "Time scale", "could have shown a group"):
        assert words in shown.stdout
    assert files() == ["s.ntm.html", "s.ntm.nwb", "s.nwb"]
    same = ntm.topics("s.nwb", runs=2, label="side", lda_passes=3, bootstrap=False)
    assert ntm.load("s.ntm.nwb")["topics"].identical(same)


def test_results_accumulate_and_are_replaced_only_on_request():
    run(QUICK)
    refused = run(f"{QUICK} --seed 1")
    assert (refused.exit_code, "--overwrite" in refused.stderr) == (1, True)
    assert run(f"{QUICK} --topics 4 --overwrite").exit_code == 0
    assert run("transform s.ntm.nwb s.nwb --windows trials --label side").exit_code == 0
    results = ntm.load("s.ntm.nwb")
    assert results["topics"].sizes["topic"] == 4
    assert results["topics_transformed"].sizes["window"] == 200
    assert run("report s.ntm.nwb -o again.html").exit_code == 0
    assert Path("again.html").read_text("utf-8") == Path("s.ntm.html").read_text("utf-8")
    assert "topics_transformed" in run("inspect s.ntm.nwb").stdout


def test_two_writers_lose_nothing():
    lines = [[*NTM, *QUICK.split(), "--name", name] for name in ("first_one", "second_one")]
    writers = [subprocess.Popen(line, stdout=subprocess.DEVNULL) for line in lines]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert sorted(ntm.load("s.ntm.nwb")) == ["first_one", "second_one"]
    page = Path("s.ntm.html").read_text("utf-8")
    assert "first_one" in page
    assert "second_one" in page


def test_an_interrupted_run_leaves_nothing():
    line = [*NTM, "topics", "s.nwb", "--runs", "10000"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, encoding="utf-8") as process:
        next(said for said in process.stderr if said.startswith("Fitting"))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 1
    assert files() == ["s.nwb"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("topics t.nwb", "does not exist"),
        ("topics s.nwb --windows trial", "trials (200 rows). Did you mean --windows trials?"),
        ("topics s.nwb --label sides", "Did you mean --label side?"),
        ("topics s.nwb --where region=V1", "leaves no unit"),
        ("topics s.nwb --bin wide", "--bin cannot be 'wide'"),
        ("topics s.nwb --windows trials --delay 900", "no window lies in observed time"),
        ("topics s.nwb -o s.nwb --overwrite", "not a result file"),
        ("topics s.nwb -o nowhere/a.nwb", "no folder"),
        ("topics s.nwb --period 3", "NAME=VALUE"),
        ("report s.nwb", "result"),
        ("report s.nwb -o s.nwb --overwrite", "ends in .html"),
        ("transform s.nwb s.nwb", "result"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(line, message):
    shown = run(line)
    assert shown.exit_code == 1
    assert shown.stderr.count("Error:") == 1
    assert message in shown.stderr
    assert "\x1b" not in shown.output
    assert files() == ["s.nwb"]


def test_a_page_of_the_users_is_not_replaced():
    Path("s.ntm.html").write_text("my notes")
    assert "not a report" in run(QUICK).stderr
    assert Path("s.ntm.html").read_text() == "my notes"


def test_what_inspect_suggests_runs():
    shown = run("inspect s.nwb").stdout
    assert "[bold]CA1?[2J (30)" in shown
    lines = [line.strip() for line in shown.splitlines() if line.startswith("  ntm ")]
    assert lines[0] == "ntm topics s.nwb --windows trials --label side"
    assert lines[2:] == ["ntm connectivity s.nwb", "ntm reduce s.nwb --windows trials --label side"]
    assert [run(line.removeprefix("ntm")).exit_code for line in lines] == [0] * 4


def test_the_demo_recovers_what_it_planted():
    assert "recovered 11 of 11" in run("demo").stdout.replace("all 11", "11 of 11")
    assert ntm.load("ntm-demo/demo.ntm.nwb")["topics"].reliable.sum() == 11
    assert Path("ntm-demo/demo.ntm.html").exists()
    assert "--overwrite" in run("demo").stderr


def test_help_imports_no_numerical_library():
    check = "import sys; from ntm_nwb.cli.main import main; main(['--help'], standalone_mode=False)"
    check += "; sys.exit(any(name in sys.modules for name in ('numpy', 'pydantic', 'ntm_lda')))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True).returncode == 0
