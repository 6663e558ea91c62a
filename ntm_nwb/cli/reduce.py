from typing import Any

import click

from ntm_nwb.cli.flags import flags, given, plugin_flags, with_flags
from ntm_nwb.cli.output import open_with_destination, output_options
from ntm_nwb.cli.sections import Sectioned
from ntm_nwb.workflows.reduce import ReduceOptions, reduce


@with_flags(output_options("latents"), flags(ReduceOptions), plugin_flags("reducer"))
@click.command("reduce", cls=Sectioned)
@click.argument("source", nargs=-1, required=True)
def command(source: tuple[str, ...], **values: Any) -> None:
    """Find the few variables that explain a population, and decode labels from them.

    \b
    ntm reduce session.nwb --method pca --windows trials --label target
    ntm reduce session.nwb --method pivae --bin 0.02 --label position --holdout 0.2
    ntm reduce run-*_bold.nii.gz --method tlsa --label trial_type --folds 12
    """
    options = given(values)
    recording, destination = open_with_destination(source, "latents", options)
    destination.deliver(lambda: reduce(recording, **options))
    destination.announce()
