"""Every ``ntm`` command that a page or a help text shows can be typed today."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

import click
import pytest

from ntm_nwb.cli.main import main
from ntm_nwb.plugin.registry import registry

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
FENCE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
LINE = re.compile(r"(?:^ *|&& |/bin/)(ntm [a-z-].*?)(?= &&|$)", re.MULTILINE)
COMMANDS = [main.get_command(None, name) for name in main.list_commands(None)]


def mistakes(text):
    """A line in a block must be whole. In a sentence, the source or a value may be left out."""
    own = set(re.findall(r'(?:ntm plugins new |return \{")([\w-]+)', text))  # a page's own plugins
    blocks = "\n".join(FENCE.findall(text)).replace("\\\n", " ")
    lines = [(line, ()) for line in LINE.findall(blocks)]
    inline = re.findall(r"`(ntm [a-z-][^`]*)`", FENCE.sub("", text))
    lines += [(line, (click.MissingParameter, click.BadOptionUsage)) for line in inline]
    found = []
    for line, allowed in lines:
        try:
            with suppress(click.exceptions.Exit, *allowed):
                _parse(main, shlex.split(line, comments=True)[1:], own)
        except click.UsageError as error:
            found.append(f"{line}: {error.format_message()}")
    return found


def _parse(command, words, own):
    if isinstance(command, click.Group) and words and not words[0].startswith("-"):
        if not (inner := command.get_command(None, words[0])):
            raise click.UsageError(f"no command {words[0]}")
        return _parse(inner, words[1:], own)
    try:
        values = command.make_context("ntm", list(words)).params
    except click.NoSuchOption as error:
        if not any(error.option_name.startswith(f"--{name}-") for name in own):
            raise
        return None
    known = own | {entry.name for entry in registry().entries}
    for name in [values.get("method"), *values.get("words", ())]:
        if name and not name.isupper() and name not in known:
            raise click.UsageError(f"no plugin {name}")
    return None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_commands_on_a_page_parse(page):
    assert mistakes(page.read_text("utf-8")) == []


def test_the_commands_in_help_texts_parse():
    examples = "\n".join(command.help for command in COMMANDS)
    assert LINE.search(examples) and mistakes(f"```\n{examples}\n```") == []


def test_the_flags_on_the_pages_of_methods_exist():
    known = {flag for one in COMMANDS for option in one.params for flag in option.opts}
    known |= {flag for one in COMMANDS for option in one.params for flag in option.secondary_opts}
    text = "\n".join(page.read_text("utf-8") for page in ROOT.glob("docs/methods/*.md"))
    named = set(re.findall(r"(?<=[` ])--[a-z][a-z-]+", text))
    assert named and named - known == set()


@pytest.mark.parametrize(
    "text",
    [
        "```\nntm topics a.nwb --label x \\\n  --window trials\n```",
        "```sh\npip install . && .venv/bin/ntm dome\n```",
        "```sh\nntm export a.nwb\n```",
        "```sh\nntm reduce a.nwb --method pcb\n```",
        "Run `ntm topics\n--rnus 3`.",
    ],
)
def test_a_stale_command_is_noticed(text):
    assert len(mistakes(text)) == 1
