"""What the processes that we start do first, before any library is loaded."""

import atexit
import gc
import os
from threading import Thread


def collect_seldom() -> None:
    """Passes over the libraries' million objects, while they load and at exit, take 2 s."""
    gc.set_threshold(10_000, 10, 100)
    atexit.register(gc.freeze)


def start_worker(parent: int) -> None:
    """A run that is killed must leave no process that still writes into its folder."""
    import psutil

    def watch() -> None:
        psutil.Process(parent).wait()
        os._exit(1)

    collect_seldom()
    Thread(target=watch, daemon=True).start()
