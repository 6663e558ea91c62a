"""``ntm plugins``. Its subcommands import the numerical libraries only when they run."""

import os
from typing import Any

import click
import pandas as pd

from ntm_nwb.cli.flags import given, plugin_flags, with_flags
from ntm_nwb.cli.terminal import progress_bars, say, show_table
from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import Plugin
from ntm_nwb.plugin.registry import KINDS, kind_of, registry

STYLES = {"passed": "green", "failed": "red", "skipped": "dim"}


class WithPluginFlags(click.Command):
    """Takes the flags of every plugin, and leaves their help to the analyses."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        options = plugin_flags(*KINDS)
        for option in options:
            option.hidden = True
        return click.Command.get_params(with_flags(options)(self), ctx)


@click.group("plugins", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List the installed plugins and those that failed to load; or write, check or score one."""
    if context.invoked_subcommand:
        return
    found = registry()
    rows = [
        (entry.kind, entry.name, f"{entry.package} {entry.version}", entry.description)
        for entry in found.entries
    ]
    show_table(pd.DataFrame(rows, columns=["kind", "name", "package", "what it does"]))
    for name, reason in found.failures.items():
        say(f"Failed to load {name}: {reason}", "red")
    for message in found.clashes().values():
        say(f"Unusable: {message}", "red")


@command.command("new", short_help="Write a package with a small working plugin.")
@click.argument("name")
@click.option("--kind", type=click.Choice(list(KINDS)), required=True, help="What it does.")
def new(name: str, kind: str) -> None:
    """Write a package with a small working plugin and its tests, in the folder NAME."""
    from ntm_nwb.testing.scaffold import write_package

    say(f"The method is in {write_package(name, kind)}. Next:\n")
    say(f"    pip install -e .{os.sep}{name}\n    ntm plugins check {name}")
    say(f"    ntm plugins score {name}")


@command.command("check", cls=WithPluginFlags, short_help="Check that it keeps its contract.")
@click.argument("name")
def check(name: str, **values: Any) -> None:
    """Check that a plugin keeps its contract, and exit with 1 if it does not.

    It takes the plugin's own flags, --NAME-FIELD.
    """
    from ntm_nwb.testing.checks import NEEDS, Checker

    failed = False
    for plugin in _set_up(name, given(values)):
        say(f"{name} ({kind_of(plugin)})", "bold")
        for outcome in map(Checker(plugin).outcome, NEEDS):
            line = f"  {outcome.check:<12} {outcome.status:<8} {outcome.reason}"
            say(line.rstrip(), STYLES[outcome.status])
            failed |= outcome.status == "failed"
    if failed:
        raise click.exceptions.Exit(1)


@command.command("score", cls=WithPluginFlags, short_help="Score it beside the built-in methods.")
@click.argument("name")
@click.option(
    "--repeats", type=click.IntRange(1, 100), default=1, metavar="N", show_default=True,
    help="Simulations of each kind to average over.",
)  # fmt: skip
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Of the first one.")
@click.option(
    "--source", metavar="PATH",
    help="For words and topic models: a recording in whose spike trains the groups are planted.",
)  # fmt: skip
def score(name: str, repeats: int, seed: int, source: str | None, **values: Any) -> None:
    """Score a plugin against known truth, beside the built-in methods.

    It takes the plugin's own flags, --NAME-FIELD.
    """
    from ntm_nwb.testing.scores import NOISE, score_plugin

    for plugin in _set_up(name, given(values)):
        with progress_bars():
            table = score_plugin(plugin, repeats, seed, source)
        figures = table.drop(columns="notes")
        show_table(figures.apply(_in_digits).reset_index())
        say(f"\n{table.attrs['legend']}")
        say(f"False findings are summed over {NOISE * repeats} recordings. Seconds are CPU time.")
        for method, notes in table["notes"].items():
            for note in notes:
                say(f"{method} {note}", "dim")
        if figures.drop(columns=["false findings", "seconds"]).iloc[0].isna().all():
            raise NtmError(f"{name} ran on no simulation.\nSee: ntm plugins check {name}")


def _set_up(name: str, keywords: dict[str, Any]) -> list[Plugin]:
    """Plugins of different kinds may share a name."""
    plugins = [registry().make(entry.kind, name, keywords) for entry in registry().named(name)]
    for keyword in keywords:
        raise NtmError(f'--{keyword.replace("_", "-")} is no flag of "{name}".\nLeave it out.')
    return plugins


def _in_digits(column: pd.Series) -> pd.Series:
    digits = {"false findings": 0, "seconds": 1}.get(column.name, 2)
    return column.map(lambda value: "n/a" if pd.isna(value) else f"{value:.{digits}f}")
