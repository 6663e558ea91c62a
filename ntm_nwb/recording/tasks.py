"""Run dask graphs with single-threaded BLAS, and tell whoever listens how far they are."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import dask
from dask.callbacks import Callback
from dask.delayed import Delayed
from threadpoolctl import threadpool_limits

from ntm_nwb.errors import NtmError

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
    """A named step of work. Local dask graphs that run inside it report their progress."""
    listener = _listener.get()
    with ExitStack() as stack:
        # dask owns the cores, and a BLAS that splits its sums would change the last digits.
        stack.enter_context(threadpool_limits(1))
        if listener:

            def advance(key: object, result: object, graph: object, state: Any, id: object) -> None:
                done = len(state["finished"])
                left = sum(len(state[part]) for part in ("ready", "waiting", "running"))
                listener(name, done, done + left + 1)

            listener(name, 0, 1)
            stack.enter_context(Callback(posttask=advance))
        yield
        if listener:
            listener(name, 1, 1)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Run graphs on the dask.distributed scheduler at ``address``; None changes nothing."""
    if address is None:
        yield
        return
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise NtmError(
            f'no dask scheduler answers at "{address}" ({error}).\n'
            "Check the address, or leave out --scheduler to use this computer's cores."
        ) from error
    with client:
        yield


def scheduler_address(address: str | None) -> str | None:
    """Where another process finds the scheduler that this one would use; None for threads."""
    with cluster(address):
        client = getattr(dask.base.get_scheduler(), "__self__", None)
        return getattr(getattr(client, "scheduler", None), "address", None)


def shared(value: object) -> Delayed:
    """One graph node for a value that many tasks read, so dask neither hashes nor copies it."""
    return dask.delayed(value, traverse=False, pure=False)
