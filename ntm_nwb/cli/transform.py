from typing import Any

import click

from ntm_nwb.cli.flags import flags, given, with_flags
from ntm_nwb.cli.output import open_with_destination, output_options
from ntm_nwb.cli.sections import Sectioned
from ntm_nwb.workflows.request import Labelling
from ntm_nwb.workflows.transform import choose_result, transform


@with_flags(
    output_options("<result>_transformed"),
    flags(Labelling, skip=["where", "baseline", "gain", "column"]),
)
@click.command("transform", cls=Sectioned)
@click.argument("file", metavar="RESULT.nwb")
@click.argument("source", nargs=-1, required=True)
@click.option("--result", metavar="NAME", help="Which result, if the file has several.")
def command(file: str, source: tuple[str, ...], result: str | None, **values: Any) -> None:
    """Apply stored topics or a stored model to other windows or another source.

    Nothing is fitted again.

    \b
    ntm transform session.ntm.nwb session.nwb --windows sleep --bin 0.1
    """
    options = given(values)
    name, fitted = choose_result(file, result)
    recording, destination = open_with_destination(source, f"{name}_transformed", options)
    destination.deliver(lambda: transform(fitted, recording, **options))
    destination.announce()
