"""A Sphinx extension that fills ``<!-- generated: NAME -->`` from the code, at every build."""

import ast
import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from textwrap import dedent
from typing import Any

import click
import yaml
from sphinx.application import Sphinx

import ntm_nwb as ntm
from ntm_nwb import testing
from ntm_nwb.cli.flags import plugin_flags
from ntm_nwb.cli.main import main
from ntm_nwb.plugin.registry import KINDS, registry

SCHEMAS = Path(__file__).parents[2] / "schemas"
Blocks = Iterator[str]


def setup(app: Sphinx) -> None:
    app.connect("source-read", fill)
    # These pages change with the code, which Sphinx does not watch.
    app.connect(
        "env-get-outdated",
        lambda app, env, *_: [page for page in env.found_docs if page.startswith("reference/")],
    )


def fill(app: Sphinx, page: str, source: list[str]) -> None:
    pages: dict[str, Callable[[], Blocks]] = {
        "cli": cli,
        "python": python,
        "simulate": lambda: described(ntm.simulate, ntm.simulate.__all__, "##"),
        "schema": schema,
    }
    source[0] = re.sub(
        r"<!-- generated: (\w+) -->", lambda m: "\n\n".join(pages[m[1]]()), source[0]
    )


def cli() -> Blocks:
    """Each option stands once: with its command, its method, or all the commands that share it."""
    commands = dict(_commands(main, "ntm"))
    of_methods = {option.name: option for option in plugin_flags(*KINDS)}
    takers = defaultdict(list)
    for path, command in commands.items():
        for option in command.params:
            if isinstance(option, click.Option) and option.name not in of_methods:
                takers[_row(option)].append(path)
    shared = defaultdict(list)
    for row, paths in takers.items():
        if len(paths) > 2:
            shared[tuple(paths)].append(row)

    yield "## Commands"
    for path, command in commands.items():
        text, _, examples = inspect.cleandoc(command.help or "").partition("\b")
        usage = " ".join([path, *command.collect_usage_pieces(click.Context(command))])
        yield from (f"### {path}", f"`{usage}`", _prose(text))
        yield f"```sh{examples}\n```" if examples else ""
        yield _options(row for row, paths in takers.items() if path in paths and len(paths) <= 2)
        if any(path in paths for paths in shared):
            methods = any(option.name in of_methods for option in command.params)
            more = " and [those of its methods](#methods)" * methods
            yield f"It also takes [shared options](#shared-options){more}."
    yield "## Shared options"
    for paths, rows in shared.items():
        yield "Of " + ", ".join(f"`{path.removeprefix('ntm ')}`" for path in paths) + ":"
        yield _options(rows)
    yield "## Methods"
    for entry in registry().entries:
        yield f"### {entry.name} ({entry.kind})"
        yield _prose(entry.description)
        names = (f"{entry.name}_{name}".replace("-", "_") for name in entry.plugin.model_fields)
        yield _options(_row(of_methods[name]) for name in names if name in of_methods)


def _commands(group: click.Group, path: str) -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        assert command
        yield f"{path} {name}", command
        if isinstance(command, click.Group):
            yield from _commands(command, f"{path} {name}")


def _row(option: click.Option) -> tuple[str, str]:
    flags, text = option.get_help_record(click.Context(main)) or ("", "")
    # Long choices and a switch's opposite each get a line, which keeps the column narrow.
    parts = flags.split(" / ") if " / " in flags or len(flags) < 28 else flags.rsplit(" ", 1)
    return "<br>".join(f"`{part}`" for part in parts), text


def _options(rows: Iterable[tuple[str, str]]) -> str:
    return _table(["Option", "Meaning"], [(flags, _prose(text)) for flags, text in rows])


def python() -> Blocks:
    names = [name for name in dir(ntm) if not name.startswith("_") and name != "simulate"]
    # What plugins build on is told from what users call by where it lives.
    inner = ("ntm_nwb.plugin", "ntm_nwb.recording", "ntm_nwb.stats", "pluggy")
    for_plugins = [
        name
        for name in names
        if inspect.getmodule(getattr(ntm, name)).__name__.startswith(inner)
        and name not in ("Recording", "correlograms", "progress")
    ]
    yield "## For analyses"
    yield from described(ntm, [name for name in names if name not in for_plugins], "###")
    yield "## For plugins"
    yield from described(ntm, for_plugins, "###")
    yield "## In ntm_nwb.testing"
    yield from described(testing, testing.__all__, "###")


def described(module: Any, names: Iterable[str], heading: str) -> Blocks:
    for name in sorted(names, key=str.lower):
        thing = getattr(module, name)
        yield f"{heading} {name}"
        if inspect.isfunction(thing):
            yield _signature(_parsed(thing))
        yield _prose(inspect.getdoc(thing) or "")
        if inspect.isclass(thing):
            yield from _members(thing, heading + "#")


def _members(cls: type, heading: str) -> Blocks:
    """The fields as written, with their comments, and the methods that have a docstring."""
    source = inspect.getsource(cls)
    docstring, *body = _parsed(cls).body
    if fields := [node for node in body if isinstance(node, ast.AnnAssign)]:
        lines = source.splitlines()[docstring.end_lineno : fields[-1].end_lineno]
        yield f"```python\n{dedent(chr(10).join(lines)).strip()}\n```"
    for node in body:
        if isinstance(node, ast.FunctionDef) and node.name[0] != "_" and ast.get_docstring(node):
            yield f"{heading} {cls.__name__}.{node.name}"
            called = not any("property" in ast.unparse(one) for one in node.decorator_list)
            yield _signature(node) if called else ""
            yield _prose(ast.get_docstring(node) or "")


def _parsed(thing: Any) -> Any:
    """Annotations are read from the source, since Python spells out an alias such as ArrayLike."""
    return ast.parse(inspect.getsource(thing)).body[0]


def _signature(function: ast.FunctionDef) -> str:
    inside = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(function.args)).replace("=", " = ")
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    if len(function.name + inside + returns) > 76:
        parts = re.split(r", (?=\*|\w+:)", inside)
        inside = "\n" + "".join(f"    {part},\n" for part in parts)
    return f"```python\n{function.name}({inside}){returns}\n```"


def schema() -> Blocks:
    (space,) = yaml.safe_load((SCHEMAS / "ndx-ntm.namespace.yaml").read_bytes())["namespaces"]
    yield f"`{space['name']}` {space['version']}. {space['doc']}"
    for source in (one["source"] for one in space["schema"] if "source" in one):
        for group in yaml.safe_load((SCHEMAS / source).read_bytes())["groups"]:
            yield f"## {group['neurodata_type_def']}"
            yield f"Extends `{group['neurodata_type_inc']}`. {_prose(group['doc'])}"
            yield _table(["Member", "Is", "How many", "Meaning"], list(_fields(group, "")))


def _fields(group: dict[str, Any], path: str) -> Iterator[tuple[str, ...]]:
    for kind in ("attribute", "dataset", "group"):
        for one in group.get(f"{kind}s", ()):
            name = path + one.get("name", f"<{one.get('neurodata_type_inc')}>")
            quantity = one.get("quantity", 1 if one.get("required", True) else "?")
            count = {"?": "0 or 1", "*": "any", "+": "1 or more"}.get(quantity, str(quantity))
            what = f"{kind}, {one['dtype']}" if "dtype" in one else kind
            yield f"`{name}`", what, count, _prose(one["doc"])
            yield from _fields(one, f"{name}/")


def _prose(text: str) -> str:
    """Help and docstrings are plain text with code in backticks; the rest must not be markup."""
    parts = re.split(r"(`+[^`]+`+)", text.strip())
    parts[::2] = (re.sub(r"[*\[\]<]", r"\\\g<0>", one) for one in parts[::2])
    return "".join(parts)


def _table(header: list[str], rows: list[tuple[str, ...]]) -> str:
    lines = [header, ["---"] * len(header), *rows] if rows else []
    return "\n".join(
        "|".join(["", *(cell.replace("|", r"\|") for cell in line), ""]) for line in lines
    )
