from pathlib import Path
from typing import Any

import click
import pandas as pd

from ntm_nwb.cli.flags import flags, given, with_flags
from ntm_nwb.cli.terminal import say, show_table
from ntm_nwb.pipeline.index import FINDINGS, PAGE
from ntm_nwb.pipeline.run import RunOptions, run


@with_flags(flags(RunOptions))
@click.command("run")
@click.argument("pipeline", metavar="PIPELINE.toml")
@click.argument("source", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Folder for the results, their reports, findings.csv and index.html.",
)
def command(pipeline: str, source: tuple[str, ...], output: Path, **values: Any) -> None:
    """Run several analyses over files, folders or a whole dandiset.

    Each [[analysis]] table of the pipeline file has run = "topics", "connectivity" or "reduce",
    and that command's options as keys. A rerun does only what is new, changed or failed. The exit
    status is 1 if anything failed.

    \b
    ntm run pipeline.toml sessions/ -o results
    ntm run pipeline.toml DANDI:000409 -o results --dry-run
    """
    try:
        table = run(pipeline, source, output, listener=_tell, **given(values))
    except KeyboardInterrupt:
        say("\nWhat is finished is kept, and the same command does the rest.")
        raise
    counts = table["status"].value_counts()
    if values["dry_run"]:
        show_table(table)
    say("\nAnalyses: " + ", ".join(f"{count:,} {status}" for status, count in counts.items()) + ".")
    if values["dry_run"]:
        return
    failed = table[table["status"] == "failed"]
    for (name, reason), own in failed.groupby(["source", "reason"], sort=False):
        say(f"\nFailed: {name} ({', '.join(own['analysis'])}): {reason}", "red")
    say(f"\nFindings: {output / FINDINGS}")
    say(f"Index: {output / PAGE}", "bold")
    raise SystemExit(1 if len(failed) else 0)


def _tell(rows: pd.DataFrame) -> None:
    states = ", ".join(f"{row.analysis} {row.status}" for row in rows.itertuples())
    say(f"[{rows.attrs['ended']}/{rows.attrs['recordings']}] {rows['source'].iloc[0]}: {states}")
