from pathlib import Path

import click

from ntm_nwb.cli.output import check_page
from ntm_nwb.cli.terminal import say
from ntm_nwb.report import write_file_report


@click.command("report")
@click.argument("file", metavar="RESULT.nwb", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="PAGE.html",
    type=click.Path(path_type=Path),
    help="The page to write. [default: beside the result file]",
)
@click.option("--overwrite", is_flag=True, help="Replace a page that is not a report.")
def command(file: Path, output: Path | None, overwrite: bool) -> None:
    """Write one self-contained HTML page for every result in a file."""
    page = output or file.parent / f"{file.stem}.html"
    check_page(page, overwrite)
    write_file_report(file, page)
    say(f"Report: {page}", "bold")
