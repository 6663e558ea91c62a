"""Progress bars, tables and notes. Users' text is never read as markup."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from ntm_nwb.cli.main import printable
from ntm_nwb.recording import tasks


def console(stderr: bool = False) -> Console:
    found = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not found.is_terminal:
        found.width = 140
    return found


def say(text: str = "", style: str | None = None) -> None:
    """Lines are left unbroken, so that paths and commands can be copied."""
    console().print(printable(text), style=style, soft_wrap=True)


def show_table(frame: pd.DataFrame) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in frame.columns:
        table.add_column(printable(str(column)), overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*(printable(str(cell)) for cell in row))
    console().print(table)


@contextmanager
def progress_bars() -> Iterator[None]:
    """A bar for each stage of the work, on standard error. A log gets a line for each."""
    screen = console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bars:
        known = {}

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in known:
                known[stage] = bars.add_task(printable(stage))
                if not screen.is_terminal:
                    screen.print(printable(stage) + "…")
            bars.update(known[stage], completed=done, total=total)

        with tasks.progress(advance):
            yield
