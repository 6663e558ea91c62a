"""For plugin authors: a package to start from, checks of the contract, and scores."""

from ntm_nwb.testing.cases import PluginChecks
from ntm_nwb.testing.checks import check_plugin
from ntm_nwb.testing.scores import score_plugin

__all__ = ["PluginChecks", "check_plugin", "score_plugin"]
