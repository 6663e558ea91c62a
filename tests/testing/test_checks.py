from importlib.util import find_spec
from unittest import SkipTest

import pytest
from click.testing import CliRunner

import faulty_plugins as faulty
from ntm_nwb.cli.main import main
from ntm_nwb.plugin.registry import registry
from ntm_nwb.testing import PluginChecks, check_plugin
from ntm_nwb.testing.checks import NEEDS, Checker

OURS = [entry.name for entry in registry().entries if entry.package == "ntm_nwb"]


@pytest.mark.parametrize("name", OURS)
def test_our_plugins_pass(name):
    if name == "pivae" and not find_spec("jax"):
        pytest.skip("JAX is not installed")
    quick = ["--pivae-steps", "5", "--pivae-temporal", "on"] * (name == "pivae")
    shown = CliRunner().invoke(main, ["plugins", "check", name, *quick])
    assert (shown.exit_code, shown.output.count(" passed")) == (0, len(NEEDS)), shown.output


class TestUnderPytest(PluginChecks):
    plugin = faulty.Words()


@pytest.mark.parametrize("plugin", [faulty.Topics, faulty.PairTopics, faulty.Edges, faulty.Latents])
def test_the_plugins_that_the_faulty_ones_derive_from_pass(plugin):
    assert [outcome for outcome in check_plugin(plugin()) if outcome.status != "passed"] == []


@pytest.mark.parametrize(
    ("check", "plugin", "reason"),
    [(check, *case) for check in NEEDS for case in faulty.FAULTY[check].items()],
)
def test_each_fault_fails_its_own_check_and_no_earlier_one(check, plugin, reason):
    checker, order = Checker(plugin()), list(NEEDS)
    *earlier, own = map(checker.outcome, order[: order.index(check) + 1])
    assert {outcome.status for outcome in earlier} <= {"passed"}
    assert own.status == "failed"
    assert reason in own.reason


def test_the_cases_are_the_checks_and_fail_or_skip_with_them():
    class Cases(PluginChecks):
        plugin = faulty.UnseededTopics()

    assert {name[5:] for name in dir(Cases) if name.startswith("test_")} == set(NEEDS)
    Cases.setup_class()
    Cases().test_shapes()
    with pytest.raises(AssertionError, match="from one run to the next"):
        Cases().test_determinism()
    with pytest.raises(SkipTest, match="needs determinism"):
        Cases().test_worker()


def test_a_flag_of_another_plugin_is_refused():
    shown = CliRunner().invoke(main, ["plugins", "check", "rate", "--lda-alpha", "1"])
    assert shown.exit_code == 1
    assert '--lda-alpha is no flag of "rate"' in shown.output
