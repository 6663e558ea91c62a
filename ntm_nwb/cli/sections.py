"""Help in sections, so that the few options that everyone needs are not lost among fifty."""

import click

from ntm_nwb.cli.flags import plugin_flags
from ntm_nwb.plugin.registry import KINDS
from ntm_nwb.recording.windows import Cut
from ntm_nwb.sources.opening import Opening


class Sectioned(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        left = {option.name: option.get_help_record(ctx) for option in self.get_params(ctx)}
        apart = {
            "Windows": list(Cut.model_fields),
            "Reading the source": list(Opening.model_fields),
            "Parameters of plugins": [option.name for option in plugin_flags(*KINDS)],
        }
        rows = {title: [left.pop(name, None) for name in names] for title, names in apart.items()}
        for title, own in ({"Options": list(left.values())} | rows).items():
            if any(own):
                with formatter.section(title):
                    formatter.write_dl(list(filter(None, own)))
