import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ntm_nwb as ntm
from ntm_nwb.cli.main import main
from nwb_files import new_file, write
from wired import steady


def inspect(*arguments):
    result = CliRunner().invoke(main, ["inspect", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def commands(*arguments):
    return [line.strip() for line in inspect(*arguments).splitlines() if line.startswith("  ntm ")]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folder_lists_its_recordings():
    Path("lab/day 2").mkdir(parents=True)
    for name in ("lab/a.nwb", "lab/day 2/b.nwb"):
        write(new_file(steady(2)), Path(name))
    *each, whole = map(shlex.split, commands("lab"))
    assert [Path(line[2]) for line in each] == [Path("lab/a.nwb"), Path("lab/day 2/b.nwb")]
    assert whole[:4] == ["ntm", "run", "PIPELINE.toml", "lab"]


def test_runs_become_a_pattern_only_if_it_gives_the_same_runs():
    runs = ntm.simulate.free_recall((6, 5, 4), sources=2, lists=4).save("runs")
    runs = [Path("runs", run.name) for run in runs]
    assert "run-*_bold" in commands(*runs)[0]
    assert "*" not in commands(*runs[:3])[0]
    assert "*" not in commands(*runs[::-1])[0]


def test_a_few_spikes_are_not_offered_for_connectivity():
    write(new_file([steady(1)[0], np.array([1.0003, 2.5171])]), Path("s.nwb"))
    assert not any("connectivity" in line for line in commands("s.nwb"))


def test_results_inside_a_source_are_named():
    write(new_file(steady(3)), Path("s.nwb"))
    assert "Results in this file" not in inspect("s.nwb")
    ntm.save(ntm.reduce("s.nwb", components=1), "s.nwb", "mine", into=True)
    assert "Results in this file: mine" in inspect("s.nwb")


def test_calcium_is_offered_for_connectivity(data):
    assert commands(data / "calcium/suite2p.nwb")[2].startswith("ntm connectivity")


def test_a_reduction_gets_the_labels_of_trials_and_of_series(data):
    line = commands(data / "spikes/achilles_linear_track.nwb")[-1]
    assert line.endswith("--bin 0.1 --label direction --label position")
