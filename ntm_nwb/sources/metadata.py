"""The subject and the session start, from options or a file. Nothing is invented."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.sources.headings import words
from ntm_nwb.sources.opening import Opening
from ntm_nwb.sources.sheets import read_text

SUBJECT = (
    "subject_id",
    "species",
    "sex",
    "age",
    "age__reference",
    "date_of_birth",
    "description",
    "genotype",
    "strain",
    "weight",
)
START = "session_start_time"
SPELLINGS = {"id": "subject_id", "age_reference": "age__reference", "session_start": START}
SECTIONS = ("subject", "nwbfile", "session")
SEXES = {"male": "M", "female": "F", "unknown": "U", "other": "O", "xx": "XX", "xo": "XO"}
DURATION = r"P(?=.)(?:\d+(?:\.\d+)?[YMWD])*(?:T(?:\d+(?:\.\d+)?[HMS])+)?"
FORMS = {
    "sex": ("[MFUO]|X[XO]", "Write M, F, U for unknown or O for other."),
    "age": (f"{DURATION}(?:/(?:{DURATION})?)?|/{DURATION}", "Write P90D for 90 days, or P12W."),
    "age__reference": ("birth|gestational", "Write birth or gestational."),
    "weight": (r"\d+(?:\.\d+)? (?:kg|g|mg|ug|μg|ng|pg)", "Give a point and a unit: 24.5 g."),
}


def describe_session(
    session: Mapping[str, Any], opening: Opening
) -> tuple[dict[str, Any], list[str]]:
    """``session`` with what the user gave, and notes. Options win over a file, and it over NWB."""
    given, notes = _read_file(opening.metadata) if opening.metadata is not None else ({}, [])
    for name, value in opening.subject.items():
        if _key(name) not in SUBJECT:
            raise NtmError(
                f'--subject has no field "{name}".\n'
                f"There are: {listing(SUBJECT)}.{suggestion(name, SUBJECT)}"
            )
        given[_key(name)] = "" if value is None else str(value)
    if opening.session_start is not None:
        given[START] = str(opening.session_start)
    given = {key: _checked(key, text.strip(), notes) for key, text in given.items() if text.strip()}
    stored = {**session, **session.get("subject", {})}
    notes += [
        f'The source gives {key} as "{stored[key]}"; "{value}" is used instead.'
        for key, value in given.items()
        if stored.get(key) and stored[key] != value
    ]
    new = {key: given.pop(key) for key in SUBJECT if key in given}
    subject = {**session.get("subject", {}), **new}
    lacking = [key for key in SUBJECT[:4] if not subject.get(key)]
    lacking = [key for key in lacking if key != "age" or not subject.get("date_of_birth")]
    if new and lacking:
        notes.append(f"DANDI also asks for the subject's {listing(lacking)}; see --subject.")
    return {**session, **given, "subject": subject}, notes


def _key(name: object) -> str:
    key = "_".join(words(str(name)))
    return SPELLINGS.get(key, key)


def _checked(key: str, text: str, notes: list[str]) -> str:
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # pasted from a document
    if key in (START, "date_of_birth"):
        return _moment(key, text, notes)
    if key in ("sex", "age"):
        text = SEXES.get(text.lower(), text.upper())
    if key == "weight":
        text = re.sub(r"(?<=\d)\s*(?=[^\W\d]+$)", " ", text)
    if key in FORMS and not re.fullmatch(FORMS[key][0], text):
        raise NtmError(f'NWB cannot take "{text}" as the subject\'s {key}.\n{FORMS[key][1]}')
    if key == "species" and not re.fullmatch(r"[A-Z][a-z]+( [a-z]+)+|http\S+", text):
        notes.append(f'DANDI asks for a Latin species such as "Mus musculus", not "{text}".')
    return text


def _moment(key: str, text: str, notes: list[str]) -> str:
    what = key.replace("_", " ")
    # With the year in front, the order is never in doubt.
    iso = re.sub(r"^(\d{4})[/.](\d\d)[/.](\d\d)", r"\1-\2-\3", text.upper())
    try:
        moment = datetime.fromisoformat(re.sub(r"\s*UTC$", "Z", iso))
    except ValueError:
        raise NtmError(
            f'the {what} "{text}" is ambiguous or no date.\n'
            "Write year, month, day, time and zone, as in 2026-03-01T14:30+01:00."
        ) from None
    if moment.tzinfo is None and key == START:
        assumed = "midnight, UTC" if len(text) <= len("2026-03-01") else "UTC"
        notes.append(
            f'The {what} "{text}" has no time zone and is stored as {assumed}; write it in full, '
            "as in 2026-03-01T14:30+01:00."
        )
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()


def _read_file(source: Any) -> tuple[dict[str, str], list[str]]:
    name = Path(source).name if isinstance(source, str | PathLike) else "the metadata"
    tree = _parse(Path(source)) if isinstance(source, str | PathLike) else source
    given: dict[str, str] = {}
    unused = []
    for section, spelled, value in _entries(tree) if isinstance(tree, Mapping) else ():
        key = _key(spelled)
        if section in SECTIONS[1:]:
            key = _key(f"session {key.removeprefix('session_')}")
        if key not in (*SUBJECT, START, "session_description") or isinstance(value, Mapping | list):
            unused.append(spelled)
        elif value is not None and given.setdefault(key, str(value)) != str(value):
            raise NtmError(f'{name} gives {key} as "{given[key]}" and "{value}".\nKeep one.')
    if not given:
        raise NtmError(
            f"{name} holds neither a subject nor a session start.\n"
            f'Give "session_start", and under "subject": {listing(SUBJECT)}.'
        )
    return given, [f"Keys of {name} that are not used: {listing(unused)}."] if unused else []


def _entries(tree: Mapping[Any, Any]) -> Iterator[tuple[str, str, Any]]:
    for name, value in tree.items():
        section = "".join(words(str(name)))
        if section in SECTIONS and isinstance(value, Mapping):
            yield from ((section, str(key), inner) for key, inner in value.items())
        else:
            yield "", str(name), value


def _parse(path: Path) -> Any:
    import yaml

    suffix = path.suffix.lower()
    if suffix not in (".json", ".toml", ".yaml", ".yml"):
        raise NtmError(f"cannot tell the format of {path.name}.\nUse .json, .toml or .yaml.")
    text = re.sub(r"\r\n?", "\n", read_text(path))
    try:
        if suffix == ".json":
            return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=_once)
        if suffix == ".toml":
            return tomllib.loads(text)
        # BaseLoader builds no objects, and keeps the id 007 from becoming the number 7.
        return _without_nulls(yaml.load(text, yaml.BaseLoader))
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise NtmError(
            f"{path.name} is not valid {suffix[1:].upper()}: {' '.join(str(error).split())}.\n"
            "Correct it at that place."
        ) from None


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    tree = dict(pairs)
    for key, value in pairs:
        if tree[key] != value:
            raise ValueError(f'"{key}" is given twice')
    return tree


def _without_nulls(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _without_nulls(value) for key, value in tree.items()}
    return None if tree in ("null", "Null", "NULL", "~") else tree
