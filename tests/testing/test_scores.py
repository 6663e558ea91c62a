import re

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import ntm_nwb as ntm
from faulty_plugins import Edges
from ntm_nwb.cli.main import main
from ntm_nwb.plugin.registry import Registry, registry
from ntm_nwb.testing import score_plugin, scores
from ntm_nwb.testing.groups import group_course


@pytest.fixture
def beside(monkeypatch):
    """Leave only these built-in methods to compare with, for speed."""

    def beside(*names):
        few = Registry([entry for entry in registry().entries if entry.name in names])
        monkeypatch.setattr(scores, "registry", lambda: few)
        monkeypatch.setattr(scores, "NOISE", 1)

    return beside


def test_topic_models_are_scored_on_their_own_topics(beside):
    class Guess(ntm.TopicModel):
        def fit(self, corpus, topics, rng):
            return rng.random((topics, corpus.shape[1]))

    beside("assemblies")
    table = score_plugin(Guess())
    accuracy = table[["brief", "moved", "slow", "overlapping"]]
    assert list(table.index) == ["Guess", "assemblies"]
    assert accuracy.loc["assemblies"].mean() > 0.85
    assert accuracy.loc["Guess"].mean() < 0.15
    assert (table["false findings"] == 0).all()


def test_only_reliable_topics_count():
    member = np.eye(2, dtype=int).repeat(3, axis=1)
    truth = xr.Dataset({"member": (("group", "unit"), member)})
    measure = group_course("topics", None).planted["brief"].measure
    for reliable, score in [([True, True], 1), ([False, True], 0.5), ([False, False], 0)]:
        found = {"membership": (("topic", "unit"), 5.0 * member), "reliable": ("topic", reliable)}
        assert measure(truth, xr.Dataset(found)) == score


def test_groups_are_planted_in_the_trains_of_a_source():
    clock = np.arange(0.25, 90, 0.5)
    course = group_course("words", ntm.from_spikes([clock] * 5, observed=[[[0, 90]]] * 5))
    noise, planted = course.noise.simulate(seed=1), course.planted["brief"].simulate(seed=1)
    assert (noise.duration, len(noise.trains)) == (90, 32)
    np.testing.assert_allclose(np.diff(noise.trains), 0.5)
    grown = [len(train) > len(clock) for train in planted.trains]
    assert grown == planted.truth["member"].any("group").values.tolist()


def test_the_command_scores_on_a_recording(beside, data):
    beside("rate")
    source = str(data / "spikes/w_maze.nwb")
    shown = CliRunner().invoke(main, ["plugins", "score", "rate", "--source", source])
    assert shown.exit_code == 0, shown.output
    assert float(re.search(r"(?m)^rate +(\S+) +\S+ +\S+ +0 ", shown.stdout)[1]) > 0.8
    assert "units of w_maze.nwb" in shown.stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [("pca", "Leave out --source"), ("synapses", "Leave out --source"), ("lda", "does not exist")],
)
def test_a_source_that_cannot_serve_is_refused(name, message, tmp_path):
    shown = CliRunner().invoke(main, ["plugins", "score", name, "--source", f"{tmp_path}/a.nwb"])
    assert shown.exit_code == 1
    assert message in shown.output


def test_a_reckless_method_shows_its_false_findings(beside):
    class Reckless(Edges):
        def weight(self, state, recording, windows, targets):
            return xr.Dataset({"weight": (ones := state[:, targets, 0] * 0 + 1), "p": 1e-9 * ones})

    beside()
    row = score_plugin(Reckless()).loc["Reckless"]
    assert (row["false findings"], row["synapses"]) == (20 * 19, 0)


def test_words_of_other_signals_get_something_to_read(beside):
    beside()
    row = score_plugin(registry().make("words", "calcium", {})).iloc[0]
    assert row["moved"] > 0.6


def test_the_command_says_what_did_not_apply_or_is_not_installed(beside, monkeypatch):
    monkeypatch.setattr("ntm_pivae.model.find_spec", lambda name: None)
    beside("pca", "pivae")
    shown = CliRunner().invoke(main, ["plugins", "score", "pca"])
    assert shown.exit_code == 0
    accuracy = re.search(r"(?m)^pca +(\S+) +(\S+) +(\S+) +0 ", shown.stdout).groups()
    assert min(map(float, accuracy)) > 0.5
    assert re.search(r"(?m)^pivae( +n/a){5}", shown.stdout)
    assert "needs JAX" in shown.stdout


def test_a_method_that_raises_is_scored_where_it_runs(beside):
    class CountsOnly(ntm.Reducer):
        def fit(self, activity, labels, rng):
            assert activity.attrs["counts"], "no counts"
            return xr.Dataset()

        def transform(self, state, activity):
            return np.random.default_rng(0).normal(size=(len(activity), self.components))

    beside()
    row = score_plugin(CountsOnly()).iloc[0]
    assert row["bent latents"] < 0.05
    assert np.isnan(row["image sources"])
    assert row["notes"][0].startswith("did not run on image sources: AssertionError: no counts")
