"""Plugins are installed here as pip would leave them: a module beside its dist-info."""

import json
import re
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import ntm_nwb as ntm
from installing import announce
from ntm_nwb.cli.flags import plugin_flags
from ntm_nwb.cli.main import main
from ntm_nwb.plugin.registry import registry
from ntm_nwb.simulate import match_groups

NMF = '''
import ntm_nwb as ntm

class Factors(ntm.TopicModel):
    """Non-negative factors."""

    steps: int = 40
    """Rounds of updates."""

    def fit(self, corpus, topics, rng):
        x = corpus.matrix()
        w, h = rng.random((x.shape[0], topics)), rng.random((topics, x.shape[1]))
        for _ in range(self.steps):
            w *= (x @ h.T) / (w @ (h @ h.T) + 1e-9)
            h *= (x.T @ w).T / (w.T @ w @ h + 1e-9)
        return h

@ntm.hookimpl
def ntm_topic_models():
    return {"factors": Factors}
'''


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    installed = []

    def install(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        announce(tmp_path, name, "2.0", {name: name})
        installed.append(name)
        registry.cache_clear()

    yield install
    registry.cache_clear()
    for name in installed:
        sys.modules.pop(name, None)


def test_a_strangers_model_gets_flags_keywords_statistics_and_provenance(install, three_groups):
    install("stranger", NMF)
    flag = next(flag for flag in plugin_flags("topics") if flag.opts == ["--factors-steps"])
    assert flag.help == "Rounds of updates. [default: 40]"
    result = ntm.topics(three_groups.recording, method="factors", factors_steps=30, runs=4)
    assert match_groups(three_groups.truth.member, result.membership).precision.min() > 0.95
    record = json.loads(result.provenance)["plugins"][-1]
    assert (record["package"], record["version"]) == ("stranger", "2.0")
    assert record["parameters"] == {"steps": 30}


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import not_installed", "ModuleNotFoundError"),
        ("NTM_API_VERSION = 99", "written for plugin API 99"),
        (NMF.replace('"factors": Factors', '"factors": int'), "not a complete subclass"),
        (NMF.replace("def fit", "def fitt"), "not a complete subclass"),
        (NMF.replace("ntm_topic_models", "ntm_topic_model"), "unknown hook"),
    ],
)
def test_a_broken_plugin_is_reported_and_stops_no_other(install, source, reason):
    install("broken", source)
    shown = CliRunner().invoke(main, ["plugins"])
    assert shown.exit_code == 0
    assert "Failed to load broken" in shown.output
    assert reason in shown.output
    assert registry().get("topics", "lda").package == "ntm_nwb"


def test_a_repeated_name_is_an_error_that_names_both_packages(install):
    install("rival", NMF.replace('"factors"', '"lda"'))
    with pytest.raises(ntm.NtmError, match=r"(?=.*rival)(?=.*ntm_nwb)"):
        registry().get("topics", "lda")


def test_all_four_hooks_announce_classes(install):
    install(
        "others",
        "import ntm_nwb as ntm\n"
        "class Edges(ntm.Connectivity):\n    def weight(self, recording, windows, targets): ...\n"
        "class Axes(ntm.Reducer):\n    def fit(self, activity, labels, rng): ...\n"
        "    def transform(self, state, activity): ...\n"
        "@ntm.hookimpl\ndef ntm_connectivity(): return {'edges': Edges}\n"
        "@ntm.hookimpl\ndef ntm_reducers(): return {'axes': Axes}\n",
    )
    found = {(entry.kind, entry.name) for entry in registry().entries}
    assert {
        ("words", "rate"),
        ("topics", "lda"),
        ("connectivity", "edges"),
        ("reducer", "axes"),
    } <= found


def test_a_model_that_returns_nonsense_is_named(three_groups):
    class Lost(ntm.TopicModel):
        def fit(self, corpus, topics, rng):
            return np.full((topics, corpus.shape[1]), np.nan)

    with pytest.raises(ntm.NtmError, match=r"Lost\.fit returned .* not finite"):
        ntm.topics(three_groups.recording, method=Lost(), runs=1)


def test_words_of_a_stranger_find_what_rates_cannot(install):
    install(
        "timing",
        """
import ntm_nwb as ntm

class Early(ntm.WordEncoder):
    def encode(self, state, recording, windows):
        first, second = (ntm.Windows(windows.edges - [0, 0.09] + lag) for lag in (0, 0.05))
        return ntm.as_words(recording.counts(first) + recording.counts(second).data, "fires early")

@ntm.hookimpl
def ntm_word_encoders():
    return {"early": Early}
""",
    )
    rng = np.random.default_rng(0)
    on = rng.random(2000) < 0.15
    trains = []
    for unit in range(20):  # the group moves its spikes forward in each half window, and adds none
        half = rng.integers(4000, size=2000)
        reach = np.where(on[half // 2] & (unit < 8), 0.2, 1)
        trains.append(0.05 * (half + reach * rng.random(2000)))
    recording = ntm.from_spikes(trains, observed=[[[0, 200]]] * 20)
    assert not ntm.topics(recording, runs=2).reliable.any()
    result = ntm.topics(recording, words="early", runs=2)
    assert result.reliable.sum() == 1
    assert np.corrcoef(result.activation[:, 0], on)[0, 1] > 0.7
    assert ntm.transform(result, recording).activation.equals(result.activation)


def test_check_fails_on_a_faulty_plugin_and_names_the_line(install):
    install("stranger", NMF.replace("return h", "return h / corpus.missing"))
    shown = CliRunner().invoke(main, ["plugins", "check", "factors"])
    assert shown.exit_code == 1
    assert re.search(r"shapes +failed +AttributeError.*stranger.py, line 16", shown.output)
    assert shown.output.count("needs shapes to pass") == 6


def test_check_says_why_a_plugin_is_not_there(install):
    install("broken", "import not_installed")
    shown = CliRunner().invoke(main, ["plugins", "check", "broken"])
    assert shown.exit_code == 1
    assert "No module named 'not_installed'" in shown.output
