from typing import Any

import click

from ntm_nwb import sources
from ntm_nwb.cli.flags import flags, given, plugin_flags, with_flags
from ntm_nwb.cli.output import Destination, output_options
from ntm_nwb.errors import NtmError
from ntm_nwb.sources.opening import Opening
from ntm_nwb.workflows.topics import TopicOptions, topics


@with_flags(output_options("topics"), flags(TopicOptions), plugin_flags("words", "topics"))
@click.command("topics")
@click.argument("source", nargs=-1, required=True)
def command(source: tuple[str, ...], **values: Any) -> None:
    """Find the units that work together, and what they code for.

    \b
    ntm topics session.nwb --windows trials --label stimulus
    ntm topics session.nwb --bin 0.1 --label position --where "region=CA1"
    """
    if len(source) > 1:
        raise NtmError("an NWB file is analysed on its own.\nRun the command once for each file.")
    options = given(values)
    destination = Destination.of(source[0], "topics", options)
    opening = {key: options.pop(key) for key in options.keys() & Opening.model_fields}
    recording = sources.open(source[0], **opening)
    destination.check(recording)
    destination.deliver(lambda: topics(recording, **options))
    destination.announce()
