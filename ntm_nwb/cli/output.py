"""Where a result goes: checked before the work, written after it, and summed up on screen."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import xarray as xr

from ntm_nwb import report, store
from ntm_nwb.cli.terminal import progress_bars, say, show_table
from ntm_nwb.errors import NtmError
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tasks import stage
from ntm_nwb.store.atomic import writable
from ntm_nwb.store.source import APART
from ntm_nwb.workflows.request import open_source

MOST_ROWS = 20
NOT_NWB = re.compile(r"\.([ct]sv|xlsx?|graphml|nii|gz|json|txt|np[yz]|mat|png|pdf|svg)", re.I)


def output_options(default_name: str) -> list[click.Option]:
    return [
        click.Option(
            ["-o", "--output"],
            type=click.Path(path_type=Path),
            metavar="FILE.nwb",
            help="Result file; the report lies beside it. [default: <source>.ntm.nwb here]",
        ),
        click.Option(["--into"], is_flag=True, help="Write the result into the source NWB file."),
        click.Option(["--name"], help=f"Name of the result in the file. [default: {default_name}]"),
        click.Option(["--overwrite"], is_flag=True, help="Replace a result of that name."),
    ]


def check_page(page: Path, overwrite: bool) -> None:
    """A report replaces an earlier report, and another page only on request."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise NtmError(f"the report cannot be written to {page}.\nGive a name that ends in .html.")
    if writable(page).exists() and not overwrite and not report.is_report(page):
        raise NtmError(
            f"{page} exists and is not a report of ntm.\nMove it, choose another -o, or replace "
            "it with --overwrite."
        )


@dataclass(frozen=True)
class Destination:
    path: Path
    name: str
    overwrite: bool
    into: bool = False

    @property
    def page(self) -> Path:
        return self.path.with_suffix(".html")

    def check(self, recording: Recording | None = None) -> None:
        session = json.dumps(dict(recording.session)) if recording else None
        store.check_target(
            self.path, self.name, overwrite=self.overwrite, into=self.into, session=session
        )
        if self.path.suffix.lower() in (".html", ".htm"):
            raise NtmError(f"-o names the result file, not the report.\nUse {self.path.stem}.nwb.")
        if NOT_NWB.fullmatch(self.path.suffix) and not self.path.exists():
            raise NtmError(
                f"-o names the result file, which is NWB and not {self.path.suffix}.\n"
                "End it in .nwb; ntm export then writes tables, graphs and maps from it."
            )
        check_page(self.page, self.overwrite)

    def deliver(self, analyse: Callable[[], xr.Dataset]) -> xr.Dataset:
        """Run the analysis, save it, write the report of the whole file, and print the findings."""
        with progress_bars():
            result = analyse()
            with stage("Saving"):
                store.save(result, self.path, self.name, overwrite=self.overwrite, into=self.into)
            with stage("Drawing the report"):
                report.write_file_report(self.path, self.page)
        for note in json.loads(result.attrs["provenance"])["notes"]:
            say(f"Note: {note}", "dim")
        say("\n" + "\n".join(report.findings(result)) + "\n")
        for table in report.terminal_tables(result):
            show_table(table.head(MOST_ROWS))
            if len(table) > MOST_ROWS:
                say(f"… and {len(table) - MOST_ROWS:,} more in the report.")
        return result

    def announce(self) -> None:
        say(f'\nResult: {self.path} ("{self.name}")')
        say(f"Report: {self.page}", "bold")


def open_with_destination(
    typed: Sequence[str], default_name: str, options: dict[str, Any]
) -> tuple[Recording, Destination]:
    """Open the sources and check where the result goes. Takes the options for both out."""
    path, into = options.pop("output", None), options.pop("into", False)
    name, overwrite = options.pop("name", default_name), options.pop("overwrite", False)
    if into:
        if path:
            raise NtmError("--into and -o both say where the result goes.\nGive one of them.")
        if len(typed) > 1:
            raise NtmError(f"--into writes into one source, and there are {len(typed)}.\n{APART}")
        # Before opening, which for an address would be work.
        store.check_target(typed[0], name, overwrite=overwrite, into=True)
        path = Path(typed[0]).expanduser()
    recording = open_source(typed[0] if len(typed) == 1 else list(typed), options)
    destination = Destination(path or _default_path(recording), name, overwrite, into)
    destination.check(recording)
    return recording, destination


def _default_path(recording: Recording) -> Path:
    # Never from what was typed: an address may hold a token.
    stem = re.sub(r"(\.nwb|\.zarr(\.zip)?)+$", "", recording.name, flags=re.IGNORECASE)
    stem = re.sub(r"[/\\:]", "_", stem).lstrip(".")
    return Path(f"{stem or 'result'}.ntm.nwb")
