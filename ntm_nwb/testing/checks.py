"""The contract of a plugin, as checks that run it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import extract_tb
from typing import Any, NamedTuple
from unittest.mock import patch

import dask
import xarray as xr
from loky import get_reusable_executor

from ntm_nwb import store
from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import Plugin
from ntm_nwb.plugin.registry import kind_of
from ntm_nwb.recording.tasks import stage
from ntm_nwb.testing.bench import Bench
from ntm_nwb.testing.bench_connectivity import ConnectivityBench
from ntm_nwb.testing.bench_reducer import ReducerBench
from ntm_nwb.testing.bench_topics import TopicBench
from ntm_nwb.testing.bench_words import WordBench
from ntm_nwb.testing.faults import Fault, arrays, equal, require, require_same
from ntm_nwb.workflows.states import prefixed, stored_state

BENCHES: dict[str, Callable[..., Bench]] = {
    "words": WordBench,
    "topics": TopicBench,
    "connectivity": ConnectivityBench,
    "reducer": ReducerBench,
}
# Each check, and those whose failure it would only repeat.
NEEDS: dict[str, tuple[str, ...]] = {
    "shapes": (),
    "inputs": ("shapes",),
    "determinism": ("shapes",),
    "labels": ("determinism", "inputs"),
    "chunking": ("determinism",),
    "worker": ("determinism", "inputs"),
    "storage": ("labels",),
}
FEW_UNITS = 8


class Outcome(NamedTuple):
    check: str
    status: str  # "passed", "failed" or "skipped"
    reason: str = ""
    error: Exception | None = None


class Run(NamedTuple):
    bench: Bench
    state: Any
    found: xr.Dataset


def check_plugin(plugin: Plugin) -> list[Outcome]:
    """Run every check on a plugin instance."""
    return list(map(Checker(plugin).outcome, NEEDS))


class Checker:
    """Runs each check of one plugin at most once."""

    def __init__(self, plugin: Plugin) -> None:
        self.plugin, self._bench = plugin, BENCHES[kind_of(plugin)]
        self._outcomes: dict[str, Outcome] = {}

    def outcome(self, check: str) -> Outcome:
        if check not in self._outcomes:
            self._outcomes[check] = self._judge(check)
        return self._outcomes[check]

    def _judge(self, check: str) -> Outcome:
        for before in map(self.outcome, NEEDS[check]):
            if before.status == "failed":
                return Outcome(check, "skipped", f"needs {before.check} to pass")
            if before.status == "skipped":
                return Outcome(check, "skipped", before.reason)
        try:
            with stage(f"Checking {check}"), dask.config.set(scheduler="threads"):
                getattr(self, check)()
        except Exception as error:  # a stranger's code can raise anything
            return Outcome(check, "failed", explain(error, self.plugin), error)
        return Outcome(check, "passed")

    def shapes(self) -> None:
        self._first  # noqa: B018 (a bench checks what it is given back)

    def inputs(self) -> None:
        for name in self._second[1]:
            raise Fault(f"it changed {name}, which other tasks share")

    def determinism(self) -> None:
        when = "from one run to the next; draw all randomness from rng"
        require_same(self._first.found, self._second[0], when, exact=True)

    def labels(self) -> None:
        bench, state, found = self._first
        bench.check_labels(state, found)

    def chunking(self) -> None:
        with _small_blocks():
            found = self._run(pieces=True).found
        when = "when the same units, windows and targets come in smaller blocks"
        require_same(self._first.found, found, when)

    def worker(self) -> None:
        """Each stage in turn runs in the other process, so none can leave things for the next."""
        when = "when tasks run in another process; hand things on through the state"
        bench, state, found = self._first
        with _elsewhere():
            require_same(found, bench.use(state), when)
        bench = self._bench(self.plugin)
        with _elsewhere():
            state = bench.learn()
        require_same(found, bench.use(state), when)

    def storage(self) -> None:
        parameters = self.plugin.model_dump(mode="json")
        require(
            type(self.plugin).parse(parameters).__dict__ == self.plugin.__dict__,
            "its parameters change on the way through JSON",
        )
        bench, state, found = self._first
        result = self._bench(self.plugin).analyse()
        if bench.stored:
            result = result.merge(prefixed(state, "checked_").drop_attrs(deep=False))
        with TemporaryDirectory() as folder:
            (loaded,) = store.load(store.save(result, Path(folder, "result.nwb"))).values()
        require_same(result, loaded, "on the way through an NWB file", exact=True)
        if bench.stored:
            when = "with the stored state, which keeps its arrays and not its attrs"
            require_same(found, bench.use(stored_state(loaded, "checked_")), when)

    @cached_property
    def _first(self) -> Run:
        return self._run()

    @cached_property
    def _second(self) -> tuple[xr.Dataset, list[str]]:
        """Another run, and the inputs that it changed."""
        bench, changed = self._bench(self.plugin), list[str]()
        with _watching(bench.inputs, changed):
            state = bench.learn()
        with _watching(lambda: bench.inputs() | {"state": dask.compute(state)[0]}, changed):
            found = bench.use(state)
        return found, changed

    def _run(self, pieces: bool = False) -> Run:
        bench = self._bench(self.plugin, pieces)
        state = bench.learn()
        return Run(bench, state, bench.use(state))


def explain(error: Exception, plugin: Plugin) -> str:
    """One line. An error that nobody meant to raise comes with its place in the plugin."""
    if isinstance(error, Fault | NtmError):
        return " ".join(str(error).split()).rstrip(".")
    text = str(error).strip().partition("\n")[0].rstrip(".")
    source = getattr(sys.modules.get(type(plugin).__module__), "__file__", None)
    frames = extract_tb(error.__traceback__)
    places = [f" ({source}, line {frame.lineno})" for frame in frames if frame.filename == source]
    return f"{type(error).__name__}: {text}{''.join(places[-1:])}"


@contextmanager
def _watching(inputs: Callable[[], dict[str, Any]], changed: list[str]) -> Iterator[None]:
    before = dict(arrays(inputs()))
    yield
    after = dict(arrays(inputs()))
    changed += [name for name, values in before.items() if not equal(values, after.get(name))]


@contextmanager
def _small_blocks() -> Iterator[None]:
    """Several blocks of units, without the time that hundreds of units would take."""
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("ntm_nwb.") and hasattr(module, "UNITS_PER_BLOCK"):
                stack.enter_context(patch.object(module, "UNITS_PER_BLOCK", FEW_UNITS))
        yield


def _elsewhere() -> dask.config.set:
    """Every task is pickled and sent to a spawned process, which is kept for further checks."""
    single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    environment = single | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pool = get_reusable_executor(1, timeout=60, env=environment)
    return dask.config.set(scheduler="processes", pool=pool)
