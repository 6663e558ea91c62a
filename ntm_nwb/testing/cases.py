"""The checks as test cases. pytest collects them, and is not needed to import them."""

from typing import ClassVar
from unittest import SkipTest

from ntm_nwb.plugin.bases import Plugin
from ntm_nwb.plugin.registry import registry
from ntm_nwb.testing.checks import Checker


class PluginChecks:
    """Subclass this as ``Test…``, with ``plugin`` set to an installed name or to an instance."""

    plugin: ClassVar[str | Plugin]
    _checkers: ClassVar[list[Checker]]

    @classmethod
    def setup_class(cls) -> None:
        if isinstance(cls.plugin, str):
            cls._checkers = [Checker(one.plugin()) for one in registry().named(cls.plugin)]
        else:
            cls._checkers = [Checker(cls.plugin)]

    def test_shapes(self) -> None:
        self._check("shapes")

    def test_inputs(self) -> None:
        self._check("inputs")

    def test_determinism(self) -> None:
        self._check("determinism")

    def test_labels(self) -> None:
        self._check("labels")

    def test_chunking(self) -> None:
        self._check("chunking")

    def test_worker(self) -> None:
        self._check("worker")

    def test_storage(self) -> None:
        self._check("storage")

    def _check(self, check: str) -> None:
        for checker in self._checkers:
            outcome = checker.outcome(check)
            if outcome.error:
                raise outcome.error
            if outcome.status == "skipped":
                raise SkipTest(outcome.reason)
