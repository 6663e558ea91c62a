"""``--where``: conditions on the columns of a table, parsed and never evaluated."""

import operator
import re
from collections.abc import Collection
from fnmatch import translate

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.recording.tables import Table, typed

_CONDITION = re.compile(r"([^=!<>]+)(==|!=|<=|>=|=|<|>)(.*)", re.DOTALL)
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MOST_WILDCARDS = 1000


def matches(table: Table, condition: str) -> np.ndarray:
    """Which rows meet ``COLUMN=A,B``, ``COLUMN!=A``, ``COLUMN<1`` or ``COLUMN=VIS*``."""
    parsed = _CONDITION.fullmatch(condition.strip())
    if not parsed or not parsed[3].strip():
        raise NtmError(
            f'cannot read the condition "{condition}".\n'
            'Write COLUMN=A,B or use !=, <, >, <= or >=, as in "region=VIS*" or "depth>100".'
        )
    column, relation, wanted = (part.strip() for part in parsed.groups())
    if wanted.count("*") + wanted.count("?") > MOST_WILDCARDS:
        raise NtmError(
            f'the condition on "{column}" has more than {MOST_WILDCARDS:,} wildcards.\n'
            "List the values themselves, or use fewer patterns."
        )
    stored = table[column]
    values = typed(stored)
    if relation in _ORDER:
        if values.dtype == object:
            raise NtmError(
                f'column "{column}" holds text, so "{condition}" cannot compare it.\n'
                f"Use = or != with: {_values(values)}."
            )
        return _ORDER[relation](values, _number(wanted, condition))
    if column.lower() == "tags":  # NWB's list of tags for each row, which is read joined by commas
        lists = [str(value).split(",") for value in stored]
        single = Table.of(table.name, {"tag": [tag for tags in lists for tag in tags]})
        row = np.repeat(np.arange(table.rows), list(map(len, lists)))
        return np.isin(np.arange(table.rows), row[matches(single, f"tag={wanted}")]) != (
            relation == "!="
        )
    # A value may itself hold commas.
    options = [wanted] if (values == wanted).any() else wanted.split(",")
    found = _among(stored, values, [part.strip(" '\"") for part in options], condition)
    return ~found if relation == "!=" else found


def explain_empty(table: Table, conditions: list[str]) -> str:
    """Why no row is left: what each condition keeps alone, and what its column holds."""
    lines = []
    for condition in conditions:
        column, _, wanted = re.split(r"(==|!=|<=|>=|=|<|>)", condition, maxsplit=1)
        values = typed(table[column.strip()])
        kept = int(matches(table, condition).sum())
        hint = "" if kept else suggestion(wanted.strip(), map(str, pd.unique(values)))
        lines.append(
            f'"{condition}" keeps {kept:,} of {table.rows:,}; '
            f"{column.strip()} has: {_values(values)}.{hint}"
        )
    return "\n".join(lines)


def _among(
    stored: np.ndarray, values: np.ndarray, options: list[str], condition: str
) -> np.ndarray:
    texts, whole, numbers = [], [], []
    blank = values.dtype != object and np.isnan(values).all()
    for one in dict.fromkeys(options):
        if values.dtype == object or "*" in one:
            texts.append(one)
        elif stored.dtype.kind in "iu" and one.isascii() and one.isdigit() and len(one) < 20:
            whole.append(str(int(one)))  # long ids do not survive as floats
        elif not blank:
            numbers.append(_number(one, condition))
    found = np.isin(values, numbers) if numbers else np.zeros(len(values), bool)
    if texts or whole:
        shown = [str(value).strip() for value in stored]
        kept = _named(set(shown), texts + whole)
        found |= np.array([name in kept for name in shown], bool)
    return found


def _named(names: set[str], patterns: list[str]) -> set[str]:
    """Atlas names can differ in case alone, so case is ignored only if nothing matches as typed."""
    by_case: dict[str, list[str]] = {}
    for name in names:
        by_case.setdefault(name.lower(), []).append(name)
    kept: set[str] = set()
    for pattern in patterns:
        alike = (name for key in _fitting(by_case, pattern.lower()) for name in by_case[key])
        kept.update(_fitting(names, pattern) or alike)
    return kept


def _fitting(names: Collection[str], pattern: str) -> list[str]:
    if "*" in pattern or "?" in pattern:
        return list(filter(re.compile(translate(pattern.replace("[", "[[]"))).match, names))
    return [pattern] if pattern in names else []


def _number(text: str, condition: str) -> float:
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        raise NtmError(
            f'"{text}" in "{condition}" is not a number, and that column holds numbers.\n'
            "Write one like 0.5, and give each condition its own --where."
        ) from None


def _values(values: np.ndarray) -> str:
    known = np.unique(values[~pd.isna(values)])
    if values.dtype == object or len(known) <= 12:
        return listing(value if isinstance(value, str) else f"{value:.12g}" for value in known)
    return f"{known[0]:.12g} to {known[-1]:.12g}"
