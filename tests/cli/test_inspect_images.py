import shlex

from click.testing import CliRunner

import ntm_nwb as ntm
from ntm_nwb.cli.main import main


def run(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_inspect_leads_from_runs_to_source_maps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = ntm.simulate.free_recall((8, 7, 6), sources=3, lists=2).save("my data")
    shown = run("inspect", *map(str, runs))
    assert "8 × 7 × 6 voxels of 3 × 3 × 3 mm" in shown
    assert "runs: 2; repetition time: 2.5 s" in shown
    lines = [shlex.split(line)[1:] for line in shown.splitlines() if line.startswith("  ntm ")]
    assert " ".join(lines[0][3:]) == "--method tlsa --label category --label phase --folds 2"
    run(*lines[-1], "--components", "3")
    shown = run("inspect", "sub-01_task-simulated_bold.ntm.nwb")
    run(*shlex.split(shown.partition("For other tools: ntm")[2]))
    assert (tmp_path / "latents2.nii.gz").exists()
