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


@pytest.fixture
def beside(monkeypatch):
    """Leave only these built-in methods to compare with, for speed."""

    def beside(*names):
        few = Registry([entry for entry in registry().entries if entry.name in names])
        monkeypatch.setattr(scores, "registry", lambda: few)
        monkeypatch.setattr(scores, "NOISE", 1)

    return beside


def test_topic_models_are_scored_with_and_without_refinement(beside):
    class Guess(ntm.TopicModel):
        def fit(self, corpus, topics, rng):
            return rng.random((topics, corpus.shape[1]))

    beside("lda")
    table = score_plugin(Guess())
    assert list(table.index) == ["Guess", "Guess --refine 0", "lda", "lda --refine 0"]
    assert table.loc["lda", "strong groups"] > 0.95
    assert table.loc["Guess --refine 0", "strong groups"] < 0.7
    assert (table["false findings"] == 0).all()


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
    assert row["strong groups"] > 0.8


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
