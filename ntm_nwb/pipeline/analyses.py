"""The pipeline file: its ``[[analysis]]`` tables, checked before any work starts."""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, get_args

import xarray as xr

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.pipeline.inputs import Input, signature
from ntm_nwb.plugin.registry import registry
from ntm_nwb.sources.nwb_places import is_address
from ntm_nwb.sources.sheets import read_text
from ntm_nwb.store.target import check_name
from ntm_nwb.workflows.connectivity import ConnectivityOptions, connectivity
from ntm_nwb.workflows.reduce import ReduceOptions, reduce
from ntm_nwb.workflows.request import Reading
from ntm_nwb.workflows.topics import TopicOptions, method_of, topics
from ntm_nwb.workflows.words import DEFAULT_WORDS

FILE_OPTIONS = ("windows", "series", "sync", "metadata", "lfp", "mask", "truth", "vectors")
OWN = "{source}"  # begins the path of a file of which each recording has its own
A_FILE = re.compile(r"\.([ct]sv|nwb|json|toml|ya?ml|nii|gz)$", re.IGNORECASE)
MOST_CHARACTERS = 50_000
MOST_DOTS = 200  # on a line: tomllib needs memory by the square of the parts of a dotted key


class Verb(NamedTuple):
    analyse: Callable[..., xr.Dataset]
    options: type[Reading]
    kinds: tuple[str, ...]  # of its plugins; the method's comes first
    name: str  # of its result


VERBS = {
    "topics": Verb(topics, TopicOptions, ("topics", "words"), "topics"),
    "connectivity": Verb(connectivity, ConnectivityOptions, ("connectivity",), "connectivity"),
    "reduce": Verb(reduce, ReduceOptions, ("reducer",), "latents"),
}


@dataclass(frozen=True)
class Analysis:
    name: str
    verb: str
    options: dict[str, Any]
    fingerprint: str  # of the parameters, the files that they name, and the versions

    def of(self, source: Input) -> "Analysis":
        """With the source's own files. One that is missing fails only that source, later."""
        home = source.source if isinstance(source.source, str) else source.source[0]
        files: list[Path] = []

        def filled(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(filled, value))
            if not str(value).startswith(OWN) or is_address(home):  # which may hold a token
                return value
            files.append(Path(os.path.normpath(home + value.removeprefix(OWN))))
            return str(files[-1])

        options = self.options | {
            key: filled(self.options[key]) for key in FILE_OPTIONS if key in self.options
        }
        return replace(
            self, options=options, fingerprint=self.fingerprint + signature(files) * bool(files)
        )


def read_pipeline(path: Path) -> list[Analysis]:
    if path.is_dir() or path.suffix.lower() == ".nwb":
        raise NtmError(f"{path} is no pipeline file.\nThat comes first, and the sources after it.")
    text = read_text(path)
    content = _parsed(text, path.name)
    for key in content.keys() - {"analysis"}:
        raise NtmError(
            f'{path.name}{_line(text, key, 0)}: unknown key "{key}".\nEvery key belongs in an '
            f"[[analysis]] table.{suggestion(key, ['analysis'])}"
        )
    tables = content.get("analysis")
    tables = [tables] if isinstance(tables, dict) else tables  # [analysis], for the only one
    if not isinstance(tables, list) or not tables or any(type(one) is not dict for one in tables):
        raise NtmError(f'{path.name} has no [[analysis]] table.\nAdd one, with run = "topics".')
    analyses: dict[str, Analysis] = {}
    for number, table in enumerate(tables, 1):
        try:
            analysis = _analysis(table, analyses, path.parent)
        except NtmError as error:
            # Messages about options name flags; here they are keys.
            message = re.sub(r"--([a-z][\w-]*)", lambda flag: _plain(flag[1]), str(error))
            named = (key for key in table if re.search(rf"\b{re.escape(_plain(key))}\b", message))
            quoted = next((key for key, value in table.items() if f'"{value}"' in message), "")
            key = min(named, key=lambda key: message.find(_plain(key)), default=quoted)
            place = f"{path.name}{_line(text, key, number)}, analysis {number}"
            raise NtmError(f"{place}: {message}") from None
        analyses[analysis.name] = analysis
    return list(analyses.values())


def _parsed(text: str, name: str) -> dict[str, Any]:
    if len(text) > MOST_CHARACTERS or any(one.count(".") > MOST_DOTS for one in text.split("\n")):
        raise NtmError(
            f"{name} is too long for a pipeline file.\nKeep it within {MOST_CHARACTERS:,} "
            f"characters, and each line within {MOST_DOTS} dots."
        )
    try:
        content = tomllib.loads(text)
        repr(content)  # as any message about a value will
    except tomllib.TOMLDecodeError as error:
        remedy = (
            "Give each key once, and begin each analysis with a line [[analysis]]."
            if str(error).startswith(("Cannot overwrite", "Cannot declare"))
            else 'Lines are key = value, and text needs quotes, as in run = "topics".'
        )
        raise NtmError(f"{name} is not valid TOML: {error}.\n{remedy}") from None
    except (RecursionError, ValueError):
        raise NtmError(
            f"{name} has a value that is nested too deeply, or a number with too many digits.\n"
            "Give each key text, a number, or a list of them."
        ) from None
    return content


def _analysis(table: dict[str, Any], earlier: Mapping[str, Analysis], folder: Path) -> Analysis:
    options = {_plain(key): value for key, value in table.items()}
    if len(options) < len(table):
        raise NtmError("a key is given twice, in two spellings.\nKeep one.")
    run = options.pop("run", None)
    if not isinstance(run, str) or run.lower() not in VERBS:
        cause = "run is missing" if run is None else f"run cannot be {run!r}"
        raise NtmError(f"{cause}.\nGive one of: {listing(VERBS)}.{suggestion(str(run), VERBS)}")
    verb = VERBS[run := run.lower()]
    free = (f"{verb.name}{number}" for number in ("", *range(2, len(earlier) + 2)))
    name = options.pop("name", next(one for one in free if one not in earlier))
    check_name(name)
    if name in earlier:
        raise NtmError(f'the name "{name}" is taken by an earlier analysis.\nChoose another.')
    _check_keys(options, verb)
    options, files = _with_files(options, folder)
    # The same steps as the verb's own, on a copy, since plugins take their keywords away.
    left = dict(options)
    if run == "topics":
        left["method"] = method_of(left)
    method = left.get("method", verb.options.model_fields["method"].default)
    plugins = [registry().make(verb.kinds[0], method, left)]
    if "words" in verb.kinds:
        words = left.get("words") or plugins[0].default_words or tuple(DEFAULT_WORDS.values())
        for word in words if isinstance(words, list | tuple) else [words]:
            plugins.append(registry().make("words", word, left))
    registry().refuse_idle(left)
    described = [
        {key: record[key] for key in ("name", "package", "version", "parameters")}
        for record in map(registry().describe, plugins)
    ]
    settings = verb.options.parse(left)
    # A delay that is left out is the source's own, which need not be the field's default.
    whole = [run, settings.model_dump(mode="json"), "delay" in left, described, files]
    text = json.dumps([*whole, version("ntm_nwb")], sort_keys=True)
    return Analysis(name, run, options, hashlib.sha256(text.encode()).hexdigest())


def _check_keys(options: dict[str, Any], verb: Verb) -> None:
    fields = {
        name: field for name, field in verb.options.model_fields.items() if name != "scheduler"
    }
    for entry in (one for one in registry().entries if one.kind in verb.kinds):
        own = entry.plugin.model_fields.items()
        fields |= {_plain(f"{entry.name}_{name}"): field for name, field in own}
    for key, value in options.items():
        if key not in fields:
            raise NtmError(
                f'unknown key "{key}".\nKeys are the options of the command, apart from those for '
                f"its output and scheduler.{suggestion(key, ['name', *fields])}"
            )
        kind = fields[key].annotation
        # pydantic would take true for 1, and anything at all for a name or a path.
        if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
            raise NtmError(f"{key} cannot be {str(value).lower()}.\nIt is no switch.")
        values = value if isinstance(value, list) and kind is not Any else [value]
        if Any in (kind, *get_args(kind)[:1]) and not all(isinstance(one, str) for one in values):
            raise NtmError(f"{key} cannot be {value!r}.\nGive text in quotes.")


def _with_files(options: dict[str, Any], folder: Path) -> tuple[dict[str, Any], list[str]]:
    """Paths count from the pipeline file, else from the working folder. Also their signatures."""
    files: list[str] = []

    def located(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(located, value))
        try:
            given = Path(str(value)).expanduser()
            found = next((path for path in (folder / given, given) if path.exists()), None)
        except (OSError, RuntimeError, ValueError):  # too long for a path, or nobody's ~home
            return value
        if (
            not found
            and A_FILE.search(str(value))
            and not (value.startswith(OWN) or is_address(value))
        ):
            raise NtmError(
                f"{key} names {value}, which does not exist.\nPaths count from the pipeline file; "
                f"begin with {OWN} for a file of each recording's own."
            )
        if not value or not found or (found.is_dir() and key == "windows"):  # the name of a table
            return value
        files.append(signature([found]))
        return str(found.resolve())

    resolved = {}
    for key, value in options.items():
        resolved[key] = located(value) if key in FILE_OPTIONS else value
    return resolved, sorted(files)


def _plain(key: str) -> str:
    return key.replace("-", "_").lower()


def _line(text: str, key: str, analysis: int) -> str:
    """tomllib keeps no positions, so look for the key below the header of its table."""
    headers = [found.start() for found in re.finditer(r"(?m)^[ \t]*\[+ *analysis *\]", text)]
    start = headers[analysis - 1] if 0 < analysis <= len(headers) else 0
    found = re.compile(rf"""(?m)^[ \t\[]*["']?{re.escape(key)}\b""").search(text, start)
    return f", line {text.count(chr(10), 0, found.start() if found and key else start) + 1}"
