"""Run dask graphs with single-threaded BLAS, and tell whoever listens how far they are."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from threading import Event, Thread
from typing import Any

import dask
from dask.callbacks import Callback
from dask.delayed import Delayed
from threadpoolctl import threadpool_limits

Listener = Callable[[str, int, int], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def progress(listener: Listener) -> Iterator[None]:
    """Call ``listener(stage, done, total)`` as the work inside this block advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """A named step of work. The dask graphs that run inside it report their progress."""
    listener = _listener.get()
    with ExitStack() as stack:
        # dask owns the cores, and a BLAS that splits its sums would change the last digits.
        stack.enter_context(threadpool_limits(1))
        if listener:
            listener(name, 0, 1)
            tell, client = partial(listener, name), active_client()
            stack.enter_context(_watching(client, tell) if client else _following(tell))
        yield
    if listener:
        listener(name, 1, 1)


def _following(tell: Callable[[int, int], None]) -> Callback:
    def advance(key: object, result: object, graph: object, state: Any, id: object) -> None:
        done = len(state["finished"])
        tell(done, done + 1 + sum(len(state[part]) for part in ("ready", "waiting", "running")))

    return Callback(posttask=advance)


@contextmanager
def _watching(client: Any, tell: Callable[[int, int], None]) -> Iterator[None]:
    """A cluster has no callbacks, but its client knows which of the wanted values are there."""
    before, ended = set(client.futures), Event()

    def watch() -> None:
        while not ended.wait(0.1):
            states = [one.status for key, one in client.futures.copy().items() if key not in before]
            if states:
                tell(states.count("finished"), len(states) + 1)

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def active_client() -> Any:
    """The ``distributed.Client`` that graphs now go to; None if they run in this process."""
    if "distributed" not in sys.modules:
        return None
    return getattr(dask.base.get_scheduler(), "__self__", None)


def venue() -> str:
    """Where graphs now run. What was persisted at one venue is of no use at another."""
    return getattr(active_client(), "id", "here")


def shared(value: object) -> Delayed:
    """One graph node for a value that many tasks read, so dask neither hashes nor copies it."""
    return dask.delayed(value, traverse=False, pure=False)


def held(*nodes: Delayed) -> tuple[Delayed, ...]:
    """Computed now, and kept where the tasks run. On a cluster too, this waits for them."""
    nodes = dask.persist(*nodes)
    if client := active_client():
        from distributed import wait

        # One whose worker has died is computed again; one that failed raises its error here.
        for future in wait(client.futures_of(nodes)).done:
            if future.status == "error":
                future.result()
    return nodes


def added(parts: Sequence[Delayed]) -> Delayed:
    """Their sum. A fixed tree gives the same digits on any workers, and few parts have to wait."""
    while len(parts) > 1:
        parts = [dask.delayed(_sum)(*parts[at : at + 4]) for at in range(0, len(parts), 4)]
    return parts[0]


def _sum(first: Any, *others: Any) -> Any:
    return sum(others, first)
