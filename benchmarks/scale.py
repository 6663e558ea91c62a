"""Ten thousand units: memory, time, cores, clusters, and the size of the graphs.

    python benchmarks/scale.py topics|duration|cores|others|graph|cluster [FOLDER]

The recordings are simulated into FOLDER once, and take 4 GB. Linux only.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter, thread_time

import dask
import numpy as np
import psutil
from dask.callbacks import Callback
from dask.utils import parse_bytes
from distributed import Client
from large_recordings import planted
from large_recordings import recording as simulate

import ntm_nwb as ntm
from ntm_nwb.pipeline.analyses import VERBS
from ntm_nwb.workflows.memory import PROCESS, foreseen

NTM = shutil.which("ntm", path=Path(sys.executable).parent)
HOUR = 3600


def recording(folder: Path, units: int, seconds: int = HOUR) -> Path:
    with ProcessPoolExecutor(1) as pool:  # a command inherits the peak memory of this process
        return pool.submit(simulate, folder, units, seconds).result()


def measure(folder: Path, verb: str, units: int, seconds: int = HOUR, cores=2, **options) -> float:
    """Run a whole command, with its file and report. Prints its figures and gives its seconds."""
    source, output = recording(folder, units, seconds), folder / f"{verb}-{cores}.nwb"
    output.unlink(missing_ok=True)
    flags = [f"--{name}={value}" for name, value in options.items()]
    began = perf_counter()
    process = subprocess.Popen(
        [NTM, verb, source, "-o", output, *flags],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, range(cores)),
    )
    _, status, usage = os.wait4(process.pid, 0)
    taken = perf_counter() - began
    if status:
        sys.exit(f"ntm {verb} {source} failed")
    settings = VERBS[verb].options.parse(options)
    estimate = PROCESS + settings.memory(foreseen(ntm.open(source), settings))
    page = output.with_suffix(".html").stat().st_size
    line = (
        f"{verb} {' '.join(flags)} {units:,} units x {seconds:,} s, {cores} cores: {taken:.1f} s "
        f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {usage.ru_maxrss * 1024 / 1e9:.2f} GB "
        f"(estimated {estimate / 1e9:.2f}), report {page / 1e6:.1f} MB"
    )
    if verb == "topics":
        result = ntm.load(output)["topics"]
        found = ntm.simulate.match_groups(planted(units, seconds), result["membership"])
        line += f", precision {found.precision.mean():.3f}, {result.reliable.sum():d} reliable"
    print(line, flush=True)
    return taken


def topics(folder: Path) -> None:
    small, large = (measure(folder, "topics", units) for units in (1_000, 10_000))
    print(f"ten times the units: {large / small:.1f} times the time")


def duration(folder: Path) -> None:
    short, long = (measure(folder, "topics", 1_000, seconds) for seconds in (HOUR, 10 * HOUR))
    print(f"ten times the duration: {long / short:.1f} times the time")


def cores(folder: Path) -> None:
    one, two = (measure(folder, "topics", 3_000, cores=count) for count in (1, 2))
    first, second = (ntm.load(folder / f"topics-{count}.nwb")["topics"] for count in (1, 2))
    print(f"two cores: {one / two:.2f} times as fast; same result: {first.identical(second)}")


def others(folder: Path) -> None:
    measure(folder, "connectivity", 3_000)
    measure(folder, "reduce", 10_000, method="pca")
    measure(folder, "reduce", 10_000, method="network")


class Graphs(Callback):
    """For each graph that one thread runs: its tasks, their seconds, and its longest chain."""

    def __init__(self) -> None:
        self.found = []

    def _start(self, graph) -> None:
        self.chain, self.work = {}, 0.0

    def _pretask(self, key, graph, state) -> None:
        self.began = thread_time()

    def _posttask(self, key, result, graph, state, worker) -> None:
        seconds = thread_time() - self.began
        before = (self.chain.get(other, 0) for other in state["dependencies"][key])
        self.chain[key], self.work = seconds + max(before, default=0), self.work + seconds

    def _finish(self, graph, state, failed) -> None:
        self.found.append((len(self.chain), self.work, max(self.chain.values(), default=0)))


def graph(folder: Path) -> None:
    source, began = recording(folder, 10_000), thread_time()
    with dask.config.set(scheduler="synchronous"), Graphs() as graphs:
        ntm.topics(source)
    whole, (tasks, work, chain) = thread_time() - began, np.transpose(graphs.found)
    client = whole - work.sum()
    print(
        f"{tasks.sum():,.0f} tasks in {len(tasks)} graphs, at most {tasks.max():,.0f} in one; of "
        f"{whole:.0f} s of CPU, {client:.1f} s ({client / whole:.1%}) are outside tasks and "
        f"{chain.sum():.1f} s ({chain.sum() / whole:.1%}) on the graphs' longest chains"
    )
    for workers in (2, 10, 100):
        seconds = client + np.maximum(chain, work / workers).sum()
        print(
            f"estimate for {workers} workers: {seconds:.0f} s, {whole / seconds:.1f} times as fast"
        )


def cluster(folder: Path) -> None:
    """Two processes, of which one is killed while shifted copies are searched."""
    source, peak = recording(folder, 3_000), [0]
    with (
        dask.config.set({"distributed.admin.large-graph-warning-threshold": 1}),
        Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client,
        warnings.catch_warnings(record=True) as sent,
    ):
        warnings.simplefilter("always")
        victims = [psutil.Process(min(client.run(os.getpid).values()))]

        def listen(stage: str, done: int, total: int) -> None:
            peak[0] = max(peak[0], psutil.Process().memory_info().rss)
            if stage == "Searching shifted copies" and done and victims:
                victims.pop().kill()

        began = perf_counter()
        with ntm.progress(listen):
            result = ntm.topics(source)
        seconds = perf_counter() - began
    said = (re.search(r"large graph of size (.*B)\.", str(one.message)) for one in sent)
    print(
        f"3,000 units on two workers, {1 - len(victims)} killed: {seconds:.0f} s; client and "
        f"scheduler {peak[0] / 1e9:.2f} GB; largest graph "
        f"{max(parse_bytes(one[1]) for one in said if one) / 1e6:.1f} MB",
        flush=True,
    )
    print(f"same result as threads: {result.identical(ntm.topics(source))}")


if __name__ == "__main__":
    commands = {one.__name__: one for one in (topics, duration, cores, others, graph, cluster)}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        commands[sys.argv[1]](Path(sys.argv[2] if sys.argv[2:] else scratch))
