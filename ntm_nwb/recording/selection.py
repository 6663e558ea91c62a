"""``--where``: conditions on the columns of a table, parsed and never evaluated."""

import operator
import re
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.recording.tables import Table, typed

_CONDITION = re.compile(r"([^=!<>]+)(==|!=|<=|>=|=|<|>)(.*)", re.DOTALL)
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def matches(table: Table, condition: str) -> np.ndarray:
    """Which rows meet ``COLUMN=A,B``, ``COLUMN!=A``, ``COLUMN<1`` or ``COLUMN=VIS*``."""
    parsed = _CONDITION.fullmatch(condition.strip())
    if not parsed or not parsed[3].strip():
        raise NtmError(
            f'cannot read the condition "{condition}".\n'
            'Write COLUMN=A,B or use !=, <, >, <= or >=, as in "region=VIS*" or "depth>100".'
        )
    column, relation, wanted = (part.strip() for part in parsed.groups())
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
    found = np.any([_equal(stored, values, part.strip(" '\""), condition) for part in options], 0)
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


def _equal(stored: np.ndarray, values: np.ndarray, wanted: str, condition: str) -> np.ndarray:
    if values.dtype != object and "*" not in wanted:
        if stored.dtype.kind in "iu" and wanted.isascii() and wanted.isdigit() and len(wanted) < 20:
            return stored == int(wanted)  # long ids do not survive as floats
        if np.isnan(values).all():
            return np.zeros(len(values), bool)
        return values == _number(wanted, condition)
    text = np.array([str(value).strip() for value in stored], object)
    pattern = wanted.replace("[", "[[]")
    # Atlas names can differ in case alone, so case is ignored only if nothing matches as typed.
    exact = [name for name in set(text) if fnmatchcase(name, pattern)]
    alike = [name for name in set(text) if fnmatchcase(name.lower(), pattern.lower())]
    return pd.Series(text, dtype=object).isin(exact or alike).to_numpy()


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
