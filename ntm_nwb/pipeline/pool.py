"""Run jobs side by side, as many as there are cores and memory for."""

import os
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Condition, Event, Lock

from loky import BrokenProcessPool, ProcessPoolExecutor

from ntm_nwb.errors import NtmError
from ntm_nwb.pipeline.job import Job, explain
from ntm_nwb.pipeline.processes import start_worker

DIED = "its process died, perhaps for lack of memory.\nTry fewer --jobs."


class Budget:
    """Bytes that jobs take and give back. They are served in turn, so a large one gets its own."""

    def __init__(self, total: int) -> None:
        self.total, self.free = total, total
        self._turn, self._changed = Lock(), Condition()

    @contextmanager
    def taking(self, needed: int) -> Iterator[None]:
        if needed > self.total:
            raise NtmError(
                f"it needs about {needed / 1e9:,.1f} GB, and the budget is "
                f"{self.total / 1e9:,.1f} GB.\nRaise --memory, or use a cluster (--scheduler)."
            )
        with self._turn, self._changed:
            self._changed.wait_for(lambda: needed <= self.free)
            self.free -= needed
        try:
            yield
        finally:
            with self._changed:
                self.free += needed
                self._changed.notify_all()


def run_jobs(
    jobs: list[Job], at_once: int, cores: int, memory: int
) -> Iterator[tuple[Job, dict[str, str]]]:
    """Each job as it ends, with a message for each of its analyses that failed."""
    at_once, budget, stopped = max(min(at_once, len(jobs)), 1), Budget(memory), Event()
    # loky renews a worker that has grown, as any does here, and takes that for a leak.
    warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while some jobs")
    # A pool of one for each place, so that a process that dies takes only its own job along.
    idle: SimpleQueue[ProcessPoolExecutor] = SimpleQueue()
    pools = []

    def new_pool() -> ProcessPoolExecutor:
        pools.append(
            pool := ProcessPoolExecutor(1, initializer=start_worker, initargs=(os.getpid(),))
        )
        return pool

    for _ in range(at_once):  # a pool starts its process with its first job
        idle.put(new_pool())

    def run(job: Job) -> tuple[Job, dict[str, str]]:
        pool = idle.get()
        try:
            with budget.taking(pool.submit(job.memory).result()):
                failures = pool.submit(job.work, max(cores // at_once, 1)).result()
        except Exception as error:
            died = isinstance(error, BrokenProcessPool)
            names = [analysis.name for analysis in job.analyses] or ["report"]
            failures = dict.fromkeys(names, DIED if died else explain(error))
            pool = new_pool() if died and not stopped.is_set() else pool
        idle.put(pool)
        return job, failures

    with ThreadPoolExecutor(at_once) as threads:
        try:
            for done in as_completed([threads.submit(run, job) for job in jobs]):
                yield done.result()
        finally:
            stopped.set()
            threads.shutdown(wait=False, cancel_futures=True)
            for pool in pools:
                pool.shutdown(kill_workers=True)
