"""What `ntm plugins new` writes, used as its author and then its users would."""

import json
import runpy
from contextlib import chdir
from dataclasses import replace

import dask
import numpy as np
import pytest
from click.testing import CliRunner

import ntm_nwb as ntm
from installing import installed
from ntm_nwb.cli.main import main
from ntm_nwb.testing.checks import NEEDS

NAMES = {
    "words": "my-words",
    "topics": "my_topics",
    "connectivity": "wires2",
    "reducer": "few_big-axes",
}
PIPELINE = """
[[analysis]]
run = "topics"
words = ["my-words"]
method = "my_topics"
my_words_sd = 0.5
my_topics_steps = 20
runs = 2
topics = 1

[[analysis]]
run = "connectivity"
method = "wires2"
wires2_seconds = 0.004

[[analysis]]
run = "reduce"
method = "few_big-axes"
few_big_axes_power = 0.8
components = 2
"""
PARAMETERS = {
    "topics": [{"sd": 0.5}, {"steps": 20}],
    "connectivity": [{"seconds": 0.004}],
    "latents": [{"components": 2, "power": 0.8}],
}


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def parameters(results):
    records = {name: json.loads(one.provenance)["plugins"] for name, one in results.items()}
    return {name: [plugin["parameters"] for plugin in own] for name, own in records.items()}


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects")
    with chdir(folder):
        for kind, name in NAMES.items():
            assert run("plugins", "new", name, "--kind", kind).exit_code == 0
    return [folder / name for name in NAMES.values()]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    simulation = ntm.simulate.overlapping_groups(units=12, windows=600, groups=1, size=5, boost=6)
    trains = list(simulation.trains)
    trains[1] = np.sort(np.r_[trains[1], trains[0] + 0.002])
    path = tmp_path_factory.mktemp("source") / "session.nwb"
    replace(simulation, trains=trains).save(path)
    return path


@pytest.fixture(scope="module")
def results(projects, source, tmp_path_factory):
    """A result of each kind, from a pipeline. The plugins are gone again afterwards."""
    folder = tmp_path_factory.mktemp("pipeline")
    (folder / "pipeline.toml").write_text(PIPELINE)
    with installed(folder / "site", *projects):
        shown = run("run", folder / "pipeline.toml", source, "-o", folder / "results")
    assert shown.exit_code == 0, shown.output
    return folder / "results" / "session.ntm.nwb"


def test_each_method_is_under_forty_lines(projects):
    lengths = [len(next(one.glob("src/*/*.py")).read_text().splitlines()) for one in projects]
    assert max(lengths) < 40


def test_the_packages_pass_their_own_tests(projects, tmp_path):
    """Those are the checks, and that each finds what was planted."""
    with installed(tmp_path, *projects):
        for project in projects:
            tests = runpy.run_path(next(project.glob("tests/test_*.py")))
            tests["test_it_finds_what_was_planted"]()
            tests["TestContract"].setup_class()
            for check in NEEDS:
                getattr(tests["TestContract"](), f"test_{check}")()


def test_pipeline_keys_flags_and_keywords_give_the_same(projects, source, results, tmp_path):
    stored = ntm.load(results)
    assert parameters(stored) == PARAMETERS
    assert stored["topics"].reliable.all()
    assert stored["connectivity"].edge[0, 1] == 1
    commands = {
        "topics": "topics --words my-words --method my_topics --my-words-sd 0.5 "
        "--my-topics-steps 20 --runs 2 --topics 1",
        "connectivity": "connectivity --method wires2 --wires2-seconds 0.004",
        "latents": "reduce --method few_big-axes --few-big-axes-power 0.8 --components 2",
    }
    with installed(tmp_path / "site", *projects):
        for name, command in commands.items():
            shown = run(*command.split(), source, "-o", tmp_path / f"{name}.nwb")
            assert shown.exit_code == 0, shown.output
            assert ntm.load(tmp_path / f"{name}.nwb")[name].equals(stored[name])
        with dask.config.set(scheduler="synchronous"):
            words = {"words": "my-words", "my_words_sd": 0.5, "runs": 2, "topics": 1}
            by_keyword = {
                "topics": ntm.topics(source, method="my_topics", my_topics_steps=20, **words),
                "connectivity": ntm.connectivity(source, method="wires2", wires2_seconds=0.004),
                "latents": ntm.reduce(
                    source, method="few_big-axes", few_big_axes_power=0.8, components=2
                ),
            }
        assert all(by_keyword[name].equals(stored[name]) for name in stored)
        assert ntm.transform(stored["topics"], source).activation.equals(
            stored["topics"].activation
        )


def test_results_outlive_their_plugins(results, tmp_path):
    assert "wires2" not in run("plugins").output
    assert parameters(ntm.load(results)) == PARAMETERS
    assert run("report", results, "-o", tmp_path / "page.html").exit_code == 0
    page = (tmp_path / "page.html").read_text()
    for description in (
        "beyond its usual count",
        "by multiplicative updates",
        "than before and later",
        "large values are compressed",
    ):
        assert description in page


@pytest.mark.parametrize(("result", "name"), [("topics", "my-words"), ("latents", "few_big-axes")])
def test_transform_names_the_missing_plugin(results, source, tmp_path, result, name):
    shown = run("transform", results, source, "--result", result, "-o", tmp_path / "new.nwb")
    assert shown.exit_code == 1
    assert f'plugin "{name}"' in shown.output
    assert f"Install {name} 0.1.0" in shown.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lda", "taken by the topics plugin"),
        ("pca_ica", 'taken by the topics plugin "pca-ica"'),
        ("json", "shadow the module json"),
        ("ntm-lda", "shadow the module ntm_lda"),
        ("winreg", "shadow the module winreg"),
        ("scikit-learn", "replace the installed package"),
        ("class", "keyword"),
        ("mine", "mine exists"),
        *((name, "cannot name") for name in ("Big", "2d", "a b", "../up", "end-", "", "x" * 300)),
    ],
)
def test_a_bad_name_gets_a_message_and_writes_nothing(tmp_path, monkeypatch, name, message):
    (tmp_path / "mine").mkdir()
    monkeypatch.chdir(tmp_path)
    shown = run("plugins", "new", name, "--kind", "words")
    assert shown.exit_code == 1
    assert message in shown.output
    assert [path.name for path in tmp_path.rglob("*")] == ["mine"]
