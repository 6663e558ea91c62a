from typing import Any

import click

from ntm_nwb.cli.flags import flags, given, plugin_flags, with_flags
from ntm_nwb.cli.output import open_with_destination, output_options
from ntm_nwb.cli.sections import Sectioned
from ntm_nwb.workflows.topics import TopicOptions, topics


@with_flags(output_options("topics"), flags(TopicOptions), plugin_flags("words", "topics"))
@click.command("topics", cls=Sectioned)
@click.argument("source", nargs=-1, required=True)
def command(source: tuple[str, ...], **values: Any) -> None:
    """Find the units that work together, and what they code for.

    \b
    ntm topics session.nwb --windows trials --label stimulus
    ntm topics session.nwb --bin 0.1 --label position --where "region=CA1"
    """
    options = given(values)
    recording, destination = open_with_destination(source, "topics", options)
    destination.deliver(lambda: topics(recording, **options))
    destination.announce()
