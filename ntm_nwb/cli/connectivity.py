from typing import Any

import click

from ntm_nwb.cli.flags import flags, given, plugin_flags, with_flags
from ntm_nwb.cli.output import open_with_destination, output_options
from ntm_nwb.cli.sections import Sectioned
from ntm_nwb.workflows.connectivity import ConnectivityOptions, connectivity


@with_flags(
    output_options("connectivity"), flags(ConnectivityOptions), plugin_flags("connectivity")
)
@click.command("connectivity", cls=Sectioned)
@click.argument("source", nargs=-1, required=True)
def command(source: tuple[str, ...], **values: Any) -> None:
    """Find putative connections between units.

    \b
    ntm connectivity session.nwb --where "quality=good"
    ntm connectivity session.nwb --method netrate --windows trials --netrate-driver cell
    """
    options = given(values)
    recording, destination = open_with_destination(source, "connectivity", options)
    destination.deliver(lambda: connectivity(recording, **options))
    destination.announce()
