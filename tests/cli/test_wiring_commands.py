import shlex

import networkx as nx
import numpy as np
import pandas as pd
import pynwb
import pytest
from click.testing import CliRunner
from nwbinspector import Importance, inspect_nwbfile

import ntm_nwb as ntm
from ntm_nwb.cli.main import main
from nwb_files import new_file, write
from wired import connect, steady, with_edges

EDGE = np.array([[0, 1, 0], [0, 0, 0], [-1, 0, 0]])


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    source = write(new_file(steady(3), location=["=1+1", "Ü\x01<", "DG"]), folder / "s.nwb")
    results = {
        name: ntm.connectivity(source, method=with_edges(edge))
        for name, edge in {"some": EDGE, "none": 0 * EDGE}.items()
    }
    for name, result in results.items():
        ntm.save(result, folder / "r.nwb", name)
    return folder / "r.nwb", results


def test_the_file_lists_the_edges_for_other_tools(stored):
    path, results = stored
    assert all(result.identical(results[name]) for name, result in ntm.load(path).items())
    assert pynwb.validate(path=path) == []
    found = inspect_nwbfile(path, importance_threshold=Importance.BEST_PRACTICE_VIOLATION)
    assert [message.message for message in found] == []
    with pynwb.NWBHDF5IO(path) as io:
        module = io.read().processing["ntm"]
        table = module["some"].dynamic_tables["edges"].to_dataframe()
        assert table[["source", "target", "sign"]].values.tolist() == [[0, 1, 1], [2, 0, -1]]
        assert list(module["none"].dynamic_tables) == ["units"]


def test_edges_are_exported(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("some.csv", "some.graphml", "none.csv"):
        assert run(f"export {stored[0]} -o {name} --result {name[:4]}").exit_code == 0
    assert pd.read_csv("some.csv")["source_region"].tolist() == ["'=1+1", "DG"]
    assert pd.read_csv("none.csv").empty
    graph = nx.read_graphml("some.graphml")
    assert sorted(graph.edges(data="sign")) == [("0", "1", 1), ("2", "0", -1)]
    assert graph.nodes["1"]["region"] == "Ü?<"
    again = ntm.connectivity(ntm.from_spikes(steady(3)), method=with_edges(EDGE), truth="some.csv")
    assert again.f1 == again.sign_agreement == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o e.csv", "2 results with edges: some, none"),
        ("-o e.csv --result sme", "Did you mean --result some?"),
        ("-o e.xlsx", "no format is known"),
        ("-o maps.nii.gz", "has no source maps"),
        ("-o mine.csv --result some", "--overwrite"),
    ],
)
def test_export_explains_a_mistake_and_writes_nothing(
    options, message, stored, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("mine")
    outcome = run(f"export {stored[0]} {options}")
    assert (outcome.exit_code, message in outcome.output) == (1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_command_finds_scores_and_reports_an_edge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(new_file(connect(steady(5, 300), [(3, 1)])), tmp_path / "s.nwb")
    (tmp_path / "true.csv").write_text("source,target\n3,1\n")
    outcome = run("connectivity s.nwb --truth true.csv")
    assert "True edges found: 1 of 1; false ones: 0." in outcome.output
    assert ntm.load("s.ntm.nwb")["connectivity"].edge[3, 1] == 1
    assert "Found against true" in (tmp_path / "s.ntm.html").read_text(encoding="utf-8")


def test_latents_are_exported_in_full_and_edges_come_first(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts = np.random.default_rng(0).poisson(3, (20_000, 6))
    result = ntm.reduce(counts, components=4)
    ntm.save(result, "r.nwb")
    assert run("export r.nwb -o all.csv").stdout == "20,000 windows: all.csv\n"
    latents = pd.read_csv("all.csv").filter(like="latent_")
    np.testing.assert_allclose(latents, result["latent"], rtol=1e-6)
    assert "has no edges" in run("export r.nwb -o no.graphml").stderr
    ntm.save(stored[1]["some"], "r.nwb")
    assert "2 putative edges" in run("export r.nwb -o edges.csv").stdout
    assert "windows" in run("export r.nwb -o again.csv --result latents").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [("connectivity {} -o edges.csv", "ntm export"), ("conectivity {}", "mean ntm connectivity?")],
)
def test_a_slip_is_explained_before_any_work(line, message, stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in run(line.format(stored[0].with_name("s.nwb").as_posix())).stderr
    assert not list(tmp_path.iterdir())
