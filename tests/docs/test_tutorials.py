"""The tutorials and examples run, in an empty folder and without a network.

Of a tutorial's blocks, ``python`` ones share a namespace, ``sh`` ones go to the shell, and a
``toml`` one that starts with ``# NAME`` is written to that file. On the line before a block,
``<!-- not run -->`` skips it, and ``<!-- prints -->`` says that the block before printed these
lines, apart from the numbers in them.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ntm_nwb as ntm
from dandi_server import serve

ROOT = Path(__file__).parents[2]
GUIDE = ROOT / "docs/plugins/topics.md"
BLOCK = re.compile(r"^(?:<!-- ([a-z ]+) -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def follow(tmp_path, monkeypatch, capfd):
    if not shutil.which("bash"):
        pytest.skip("the tutorials are written for a POSIX shell")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # Should a tutorial call pip, it gets no index and cannot touch this environment.
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "installed"))

    def run(name):
        names, printed = {"__name__": "__main__"}, ""
        for mark, language, code in BLOCK.findall(
            (ROOT / "docs/tutorials" / name).read_text("utf-8")
        ):
            if mark == "prints":
                for line in code.splitlines():
                    assert _outline(line).strip("… ") in _outline(printed), printed
            elif mark != "not run":
                _execute(language, code, names)
                printed = capfd.readouterr().out
        return names

    return run


def _execute(language, code, names):
    if language == "python":
        exec(code, names)
    elif language == "sh":
        subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
    elif language == "toml" and code.startswith("# "):
        Path(code.split()[1]).write_text(code, "utf-8")


def _outline(text):
    return " ".join(re.sub(r"[-<]?\d[\d.,]*|─+", "#", text).split())


def test_the_lab_tutorial_finds_what_it_planted(follow):
    results = follow("lab.md")["results"]
    topics = results["topics"].sel(topic=results["topics"]["reliable"])
    groups = [list(np.flatnonzero(member > 0)) for member in topics["member"].values]
    assert all(list(range(first, first + 8)) in groups for first in (0, 8, 16))
    assert results["latents"]["decodable"].all()
    findings = pd.read_csv("results/findings.csv")
    assert findings.groupby("source")["finding"].nunique().tolist() == [2, 2]


def test_the_dandi_tutorial_finds_fields_in_every_file(follow, tmp_path_factory, monkeypatch):
    folder, files = tmp_path_factory.mktemp("archive"), {}
    for subject in (1, 2):
        files[f"sub-{subject}/sub-{subject}_ecephys.nwb"] = path = folder / f"{subject}.nwb"
        ntm.simulate.sparse_noise(windows=2000, seed=subject).save(path)
    monkeypatch.delenv("DANDI_API_KEY", raising=False)
    with serve(files) as archive:
        monkeypatch.setenv("NTM_DANDI_API", archive.api)
        findings = follow("dandi.md")["findings"]
    assert findings[findings["detail"].str.contains("field")]["source"].nunique() == 2


def test_the_plugin_tutorial_makes_a_method_that_works(follow):
    assert (follow("plugin.md")["found"]["precision"] > 0.9).all()
    assert Path("my-method/pyproject.toml").is_file()


def test_the_model_in_the_guide_finds_groups_and_keeps_its_own_topics(three_groups):
    (code,) = (code for *_, code in BLOCK.findall(GUIDE.read_text("utf-8")))
    exec(code, names := {"__name__": __name__})
    fits = []

    class Watched(names["Partners"]):
        def fit(self, corpus, topics, rng):
            found = super().fit(corpus, topics, rng)
            fits.extend([found] * bool((corpus.weights == 1).all()))
            return found

    result = ntm.topics(three_groups.recording, method=Watched(), runs=1)
    reliable = result["membership"][result["reliable"].values]
    assert ntm.simulate.match_groups(three_groups.truth["member"], reliable).precision.min() > 0.9
    own = [sorted(fit.astype("f4").tolist()) for fit in fits]
    assert sorted(result["topic_word"].values.tolist()) in own


def test_the_guide_has_all_that_our_topic_models_use():
    files = [*ROOT.glob("plugins/ntm_assemblies/*.py"), *ROOT.glob("plugins/ntm_lda/*.py")]
    code = "\n".join(path.read_text("utf-8") for path in files)
    used = set(re.findall(r"\b(?:corpus|pairs)(?:\(\))?\.(\w+)", code))
    rows = re.findall(r"(?m)^\| (`.*?) \|", GUIDE.read_text("utf-8"))
    assert {"pairs", "explain"} <= used <= set(re.findall(r"`(\w+)", " ".join(rows)))


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out or any(tmp_path.iterdir())
