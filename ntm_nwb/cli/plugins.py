import click
import pandas as pd

from ntm_nwb.cli.terminal import say, show_table
from ntm_nwb.plugin.registry import registry


@click.command("plugins")
def command() -> None:
    """List the installed plugins, and those that failed to load."""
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
