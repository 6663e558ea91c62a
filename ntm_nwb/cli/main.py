"""The ``ntm`` group. A command's module is imported only when it is run or asked for its help."""

import codecs
import io
import sys
import unicodedata
from importlib import import_module
from typing import Any

import click

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.pipeline.processes import collect_seldom

COMMANDS = {
    "demo": "Simulate an experiment, analyse it, and compare found with planted.",
    "inspect": "Show what a source holds, and the commands that would suit it.",
    "topics": "Find the units that work together, and what they code for.",
    "connectivity": "Find putative connections between units.",
    "reduce": "Find the few variables that explain a population, and decode labels.",
    "run": "Run several analyses over files, folders or a whole dandiset.",
    "export": "Write the edges, latents or source maps of a result file for other tools.",
    "transform": "Apply stored topics or a stored model to other windows or another source.",
    "report": "Write the HTML report of a result file.",
    "plugins": "List the installed plugins, or write, check or score one.",
}

PLAIN = str.maketrans("−–—×’μ", "---x'u") | str.maketrans(
    {"↔": "<->", "≥": ">=", "≤": "<=", "→": "->"}
)


class Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        collect_seldom()
        # On Windows, output that goes to a file or a pipe is in a code page of 256 characters.
        codecs.register_error("ntm_nwb", _in_ascii)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="ntm_nwb")
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"ntm_nwb.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            near = suggestion(args[0], COMMANDS, "ntm")
            ctx.fail(printable(f'no command "{args[0]}".\nThere are: {listing(COMMANDS)}.{near}'))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NtmError as error:
            raise click.ClickException(printable(str(error))) from error
        except MemoryError as error:
            raise click.ClickException(
                "out of memory.\nUse a wider --bin, fewer units (--where) or fewer --windows."
            ) from error


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = unicodedata.normalize("NFKD", error.object[error.start : error.end]).translate(PLAIN)
    bare = "".join(char for char in text if not unicodedata.combining(char))
    return bare.encode("ascii", "replace").decode(), error.end


def printable(text: str) -> str:
    """Names come from users' files, and a control character in one would drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ntm_nwb")
def main() -> None:
    """Which neurons work together, what do they code for, and how are they wired?

    Start with `ntm demo`, or with `ntm inspect` on your own NWB file.
    """
