"""Tables as CSV that a spreadsheet opens without running any of it."""

import re

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def as_csv(frame: pd.DataFrame) -> str:
    safe = frame.rename(columns=_inert)
    for place, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(place, safe.iloc[:, place].map(_inert))
    # With this line ending, a cell that holds either of its characters is quoted.
    text = safe.to_csv(index=False, lineterminator="\r\n")
    return text if text.isascii() else f"\ufeff{text}"  # else Excel takes it for Latin-1


def _inert(cell: object) -> object:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
