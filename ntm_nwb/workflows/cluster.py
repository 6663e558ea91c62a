"""Run an analysis on dask.distributed, after checking that every worker can."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

from threadpoolctl import threadpool_limits

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.plugin.bases import Plugin
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.tasks import active_client, stage


@contextmanager
def cluster(address: str | None, plugins: Sequence[Plugin] = ()) -> Iterator[None]:
    """Run graphs on the scheduler at ``address``; with None, wherever they would run anyway."""
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        if address is not None:
            stack.enter_context(_connect(address))
        check_workers(plugins)
        yield


def scheduler_address(address: str | None) -> str | None:
    """Where another process finds the scheduler that this one would use; None for threads."""
    with cluster(address):
        return getattr(getattr(active_client(), "scheduler", None), "address", None)


def check_workers(plugins: Sequence[Plugin]) -> None:
    """Name those of a cluster that lack ntm_nwb or a plugin, or have another version of it."""
    if not (client := active_client()):
        return
    from distributed import WorkerPlugin
    from distributed.protocol.pickle import dumps

    # The class of a plugin that is in no module travels whole, and then it is not missed.
    wanted = [("ntm_nwb", "ntm_nwb", version("ntm_nwb"), dumps(NtmError))]
    for plugin in plugins:
        about = registry().describe(plugin)
        name = f'the plugin "{about["name"]}" ({about["package"]})'
        wanted.append((name, about["package"], about["version"], dumps(type(plugin))))
    inspect = _inspection(wanted)
    if not client.nthreads():
        # A task, since a cluster that adapts starts workers only for those.
        with stage("Waiting for a worker"):
            client.submit(abs, 0, pure=False).result()
    found = client.run(inspect, on_error="ignore")  # one that has just died will do no work
    faults = {f"worker {worker}": fault for worker, fault in sorted(found.items())}
    _refuse(faults | {"the scheduler": client.run_on_scheduler(inspect)})  # it unpacks the graphs

    class OneThread(WorkerPlugin):
        """Also for workers that join later, so that none splits its sums differently."""

        name, idempotent = "ntm-one-blas-thread", True

        def setup(self, worker: Any) -> None:
            import scipy.linalg  # noqa: F401 (only a library that is loaded can be limited)

            threadpool_limits(1)

    client.register_plugin(OneThread())


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise NtmError(
            f'no dask scheduler answers at "{address}" ({error}).\n'
            "Check the address, or leave out --scheduler to use this computer's cores."
        ) from error


def _inspection(wanted: list[tuple[str, str, str, bytes]]) -> Callable[[], str]:
    """A function without a home, which is sent whole, and so runs where ntm_nwb is missing."""

    def inspect() -> str:
        import pickle
        from importlib import metadata

        for name, package, ours, pickled in wanted:
            try:
                pickle.loads(pickled)
                theirs = metadata.version(package) if ours else ours
            except Exception as error:  # a stranger's import can raise anything
                return f"lacks {name} [{type(error).__name__}: {error}]"
            if theirs != ours:
                return f"has version {theirs} of {name}, and this computer has {ours}"
        return ""

    return inspect


def _refuse(faults: dict[str, str]) -> None:
    if fault := next(filter(None, faults.values()), None):
        alike = [name for name, own in faults.items() if own == fault]
        others = f" So {'do' if alike[2:] else 'does'} {listing(alike[1:], 5)}." * (len(alike) > 1)
        raise NtmError(
            f"{alike[0]} {fault}.{others}\nInstall the same packages there, or start the scheduler "
            f"and its workers with this Python: {sys.executable}"
        )
