"""Numbers as they are typed: with a decimal point or comma, and with thousands set apart."""

import re

import numpy as np
import pandas as pd

from ntm_nwb.recording.tables import MISSING_TEXT

MISSING = [*MISSING_TEXT, "#n/a", "-", "–", "—"]
SPACERS = " \u00a0\u202f'’"
PER_SECOND = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "msecs", "millis", "millisecond", "milliseconds"], 1e3),
    **dict.fromkeys(["us", "μs", "usec", "microsecond", "microseconds"], 1e6),
    **dict.fromkeys(["ns", "nanoseconds"], 1e9),
    **dict.fromkeys(["min", "mins", "minutes"], 1 / 60),
    **dict.fromkeys(["h", "hours"], 1 / 3600),
}


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:[{thousands}{SPACERS}][0-9]{{3}})+|[0-9]+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return re.compile(rf"[-+−]?{digits}(?:[eE][-+]?[0-9]+)?")


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
PLAIN = {
    ".": str.maketrans("−", "-", "," + SPACERS),
    ",": str.maketrans("−,", "-.", "." + SPACERS),
}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in PATTERNS.values())


def marks_shown(cells: pd.Series) -> set[str]:
    """The decimal marks of those numbers that can be read in only one way."""
    return _shown(_with_mark(cells, "."), _with_mark(cells, ","))


def read(
    cells: pd.Series, elsewhere: set[str], separator: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's number or NaN, which cells hold words, and which are ambiguous.

    What 1,234 and 1.234 mean follows from the other numbers of the column, else from the marks
    shown ``elsewhere`` in the file, else from the separator: semicolons go with decimal commas.
    """
    point, comma = _with_mark(cells, "."), _with_mark(cells, ",")
    shown = _shown(point, comma)
    marks = shown or (elsewhere if len(elsewhere) == 1 else {"," if separator == ";" else "."})
    first, second = (comma, point) if marks == {","} else (point, comma)
    numbers = np.where(np.isnan(first), second, first)
    doubtful = np.abs(point - comma) > 0
    if len(marks) == 1:
        # Only the column itself is evidence enough to drop a mark as that of thousands.
        doubtful &= (np.abs(first) > np.abs(second)) & (not shown)
    words = np.isnan(numbers)
    words[words] = ~cells[words].str.strip().str.lower().isin(MISSING).to_numpy(bool)
    return numbers, words, doubtful


def _with_mark(cells: pd.Series, mark: str) -> np.ndarray:
    matches, plain = PATTERNS[mark].fullmatch, PLAIN[mark]
    numbers = (float(cell.translate(plain)) if matches(cell) else np.nan for cell in cells.tolist())
    found = np.fromiter(numbers, np.float64, len(cells))
    return np.where(np.isinf(found), np.nan, found)


def _shown(point: np.ndarray, comma: np.ndarray) -> set[str]:
    only = {".": np.isnan(comma) > np.isnan(point), ",": np.isnan(point) > np.isnan(comma)}
    return {mark for mark, cells in only.items() if cells.any()}
