"""Runs over folders and dandisets: failures, reruns, names and the memory budget."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner

import ntm_nwb as ntm
from dandi_server import serve
from ntm_nwb.cli.main import main
from ntm_nwb.pipeline import ledger
from ntm_nwb.pipeline.inputs import Input, find_inputs
from ntm_nwb.pipeline.pool import Budget, run_jobs
from ntm_nwb.plugin.registry import registry
from nwb_files import add_trials, new_file, write

PIPELINE = """
[[analysis]]
run = "reduce"
windows = "trials"
label = "side"
holdout = 0.4
components = 2
"""


def recording(path, units=6, seed=0):
    rng = np.random.default_rng(seed)
    side = rng.integers(2, size=80)
    counts = rng.poisson(5 + 15 * (side[:, None] == np.arange(units) % 2))
    trains = [np.sort(np.arange(80.0).repeat(one) + rng.random(one.sum())) for one in counts.T]
    nwb = new_file(trains)
    add_trials(nwb, np.arange(80.0), np.arange(80.0) + 1, side=side)
    path.parent.mkdir(parents=True, exist_ok=True)
    return write(nwb, path)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.toml").write_text(PIPELINE)


def stamps():
    return {path.name: path.stat().st_mtime_ns for path in Path("out").glob("*.ntm.nwb")}


def plan(*sources):
    table = ntm.run("p.toml", sources or "data", "out", dry_run=True)
    return dict(zip(table["file"] + " " + table["analysis"], table["reason"], strict=True))


def test_a_folder_with_a_bad_file_and_then_only_what_changed(monkeypatch):
    recording(Path("data/a/s.nwb"), 6), recording(Path("data/b/s.nwb"), 8)
    Path("data/=bad<i>.nwb").write_text("no HDF5")
    assert set(plan().values()) == {"new"} and not Path("out").exists()

    ended = CliRunner().invoke(main, ["run", "p.toml", "data", "-o", "out", "--jobs", "1"])
    assert ended.exit_code == 1 and "2 done, 1 failed" in ended.output
    assert "=bad<i>.nwb (latents)" in ended.output
    first = stamps()
    sizes = {name: ntm.load(f"out/{name}")["latents"].sizes["unit"] for name in first}
    assert sizes == {"s.ntm.nwb": 6, "b_s.ntm.nwb": 8}
    alone = ntm.reduce("data/a/s.nwb", windows="trials", label="side", holdout=0.4, components=2)
    assert ntm.load("out/s.ntm.nwb")["latents"].equals(alone)
    findings = pd.read_csv("out/findings.csv")
    assert findings["name"].tolist() == ["side"] * 2 and (findings["value"] > 0.9).all()
    page = Path("out/index.html").read_text()
    assert 'href="./b_s.ntm.html"' in page and "bad&lt;i&gt;" in page and "bad<i>" not in page

    # Each source keeps its file, in any order and company, and without the cache.
    for cached in Path("out/.ntm").glob("*.json"):
        cached.unlink()
    assert plan("data/b/s.nwb") == {"b_s.ntm.nwb latents": ""}
    Path("data/=bad<i>.nwb").unlink()
    recording(Path("data/b/s.nwb"), 10, seed=1)
    assert plan() == {"s.ntm.nwb latents": "", "b_s.ntm.nwb latents": "the source changed"}
    assert ntm.run("p.toml", "data", "out", jobs=1)["status"].tolist() == ["skipped", "done"]
    assert stamps()["s.ntm.nwb"] == first["s.ntm.nwb"]
    assert ntm.load("out/b_s.ntm.nwb")["latents"].sizes["unit"] == 10

    newer = [replace(entry, version="99") for entry in registry().entries]
    monkeypatch.setattr(registry(), "entries", newer)
    assert set(plan().values()) == {"parameters or versions changed"}


def test_a_killed_run_over_a_dandiset_repeats_no_finished_work(monkeypatch):
    files = {f"sub-{at}/s.nwb": recording(Path(f"{at}.nwb"), 4 + at) for at in range(4)}
    Path("cut.nwb").write_bytes(Path("0.nwb").read_bytes()[:5000])
    with serve(files | {"sub-9/cut.nwb": Path("cut.nwb"), "README": Path("p.toml")}) as archive:
        monkeypatch.setenv("NTM_DANDI_API", archive.api)
        line = "from ntm_nwb.cli.main import main; main()"
        arguments = ["run", "p.toml", "DANDI:000409", "-o", "out", "--jobs", "1"]
        process = subprocess.Popen([sys.executable, "-c", line, *arguments])
        while len(stamps()) < 2:
            assert process.poll() is None
            time.sleep(0.02)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill(), process.wait()
        alive = psutil.wait_procs(children, timeout=3)[1]
        assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
        finished = stamps()
        table = ntm.run("p.toml", "DANDI:000409", "out", jobs=1)
    assert finished.items() < stamps().items()
    assert table["status"].tolist().count("skipped") == len(finished)
    assert table[table["status"] == "failed"]["source"].str.endswith("cut.nwb").tolist() == [True]
    for units, name in enumerate(table["file"][:4], 4):
        assert ntm.load(f"out/{name}")["latents"].sizes["unit"] == units
        assert Path("out", name).with_suffix(".html").is_file()


def test_no_path_leads_out_of_the_folder_and_no_two_share_a_file():
    paths = ["../../x.nwb", "/etc/x.nwb", "a/X.nwb", "..\\..\\y.nwb", "a/..", "C:x", "é" * 400]
    inputs = [Input("", f"dandi://dandi/000409/{path}", "") for path in paths]
    found = ledger.result_paths(inputs, Path("out"))
    assert {path.resolve().parent for path in found} == {Path("out").resolve()}
    assert len({path.name.lower() for path in found}) == len(paths)
    assert max(len(path.name.encode()) for path in found) < 240


def test_other_peoples_files_are_left_alone():
    Path("out").mkdir()
    Path("out/s.ntm.nwb").write_text("mine")
    assert list(plan(recording(Path("data/s.nwb")))) == ["data_s.ntm.nwb latents"]
    Path("out/findings.csv").write_text("mine")
    with pytest.raises(ntm.NtmError, match="no run wrote it"):
        plan()


def test_folders_hold_sortings_and_groups_of_runs(data):
    found = find_inputs([data / "phy", data / "fmri", data / "phy" / "partly_curated"])
    assert [Path(one.identity).name for one in found] == [
        "partly_curated",
        "phase3_subset",
        "sub-1_task-objects_bold.nii.gz",
    ]
    assert len(found[2].source) == 12


def test_the_budget_is_never_exceeded():
    budget, free = Budget(10), []

    def use(needed):
        with budget.taking(needed):
            free.append(budget.free)
            time.sleep(0.005)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(use, [3, 3, 10, 4, 6, 5] * 3))
    assert min(free) == 0 and budget.free == 10
    with pytest.raises(ntm.NtmError, match="Raise --memory"):
        use(11)


def test_a_process_that_dies_takes_no_other_recording_along():
    class Fatal:
        analyses = ()

        def __init__(self, fatal):
            self.fatal = fatal

        def memory(self):
            return 1

        def work(self, threads):
            return os._exit(9) if self.fatal else {}

    ended = list(run_jobs([Fatal(True), Fatal(False)], 1, 1, 10))
    assert "died" in ended[0][1]["report"] and ended[1][1] == {}


def test_each_source_has_its_own_events():
    Path("p.toml").write_text(PIPELINE.replace('"trials"', '"{source}/../own.csv"'))
    for name, trials in {"a": 60, "b": 70, "lacking": 0}.items():
        recording(Path("data", name, f"{name}.nwb"))
        if trials:
            rows = "".join(f"{at},{at + 1},{at % 2}\n" for at in range(trials))
            Path("data", name, "own.csv").write_text(f"start,stop,side\n{rows}")
    table = ntm.run("p.toml", "data", "out", jobs=1)
    assert list(table["status"]) == ["done", "done", "failed"]
    assert "own.csv" in table["reason"][2]
    assert [ntm.load(f"out/{name}.ntm.nwb")["latents"].sizes["window"] for name in "ab"] == [60, 70]

    Path("data/b/own.csv").write_text("start,stop,side\n")
    assert [bool(reason) for reason in plan().values()] == [False, True, True]
