"""Command-line flags from the fields of an options model or a plugin."""

from collections.abc import Callable, Iterable
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click
from click.core import ParameterSource

from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.options import Options

METAVARS = {
    "windows": "TABLE",
    "bin": "SECONDS",
    "align": "COLUMN",
    "length": "SECONDS",
    "delay": "SECONDS",
    "baseline": "SECONDS",
    "where": "CONDITION",
    "label": "NAME",
    "period": "LABEL=VALUE",
    "column": "ROLE=COLUMN",
    "scheduler": "ADDRESS",
    "trials": "CONDITION",
    "series": "FILE",
    "sync": "FILE",
    "truth": "FILE",
    "mask": "FILE",
    "memory": "SIZE",
    "tr": "SECONDS",
    "detrend": "ORDER|off",
    "vectors": "PATH",
    "metadata": "FILE",
    "subject": "FIELD=VALUE",
    "session_start": "TIME",
    "spike_unit": "ms|us|HZ",
}


def flags(model: type[Options], prefix: str = "", skip: Iterable[str] = ()) -> list[click.Option]:
    """One option for each field. Values stay text, since the model checks them."""
    options = []
    for name, field in model.model_fields.items():
        if name in skip:
            continue
        kind, keyword = field.annotation, (prefix + name).replace("-", "_")
        if get_origin(kind) in (Union, UnionType):
            kind = get_args(kind)[0]
        flag, default = "--" + keyword.replace("_", "-"), field.default
        several = get_origin(kind) in (tuple, list, dict)
        text = " ".join((field.description or "").split())
        if several:
            text += " Repeatable."
        elif default is not None and default is not False and not field.is_required():
            text += f" [default: {'on' if default is True else default}]"
        metavar = {int: "N", float: "NUMBER"}.get(kind, "NAME")  # type: ignore[arg-type]
        if get_origin(kind) is Literal:
            metavar = "|".join(map(str, get_args(kind)))
        if kind is bool:
            names = f"{flag}/--no-{flag[2:]}" if default else flag
            options.append(click.Option([names, keyword], is_flag=True, default=None, help=text))
        else:
            metavar = METAVARS.get(keyword, metavar)
            options.append(
                click.Option([flag, keyword], multiple=several, metavar=metavar, help=text)
            )
    return options


def plugin_flags(*kinds: str) -> list[click.Option]:
    """``--<plugin>-<field>`` for every installed plugin of these kinds."""
    entries = (entry for entry in registry().entries if entry.kind in kinds)
    return [
        option
        for entry in entries
        for option in flags(entry.plugin, f"{entry.name}_", ["components"])
    ]


def with_flags(*groups: list[click.Option]) -> Callable[[click.Command], click.Command]:
    """Add options to a command. Of two with one name, the first stays."""

    def add(command: click.Command) -> click.Command:
        for option in (option for group in groups for option in group):
            if option.name not in (known.name for known in command.params):
                command.params.append(option)
        return command

    return add


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Only what the user typed, so that every default has one home."""
    source = click.get_current_context().get_parameter_source
    return {
        name: value for name, value in values.items() if source(name) != ParameterSource.DEFAULT
    }
