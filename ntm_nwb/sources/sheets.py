"""A CSV or TSV file as people save it, or a DataFrame: named columns of cells."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.sources import numerals

HEADER_WITHIN = 50  # rows
SAMPLE_LINES = 200
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
Row = tuple[int, list[str]]  # its line in the file, and its cells


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    cells: pd.DataFrame  # indexed by line; a file's cells are text
    separator: str = ","
    row_word: str = "line"

    @property
    def headers(self) -> list[str]:
        return list(self.cells.columns)

    def place(self, row: int) -> str:
        return f"{self.row_word} {self.cells.index[row]} of {self.name}"

    def values(self, header: str) -> np.ndarray:
        """A column as numbers if it holds nothing else, and otherwise as text."""
        numbers, words = self._read(header)
        return self._text(header).to_numpy(object) if words.any() else numbers

    def numbers(self, header: str) -> np.ndarray:
        """A column that must hold numbers; NaN where a cell is empty."""
        numbers, words = self._read(header)
        if words.any():
            row = int(words.argmax())
            raise NtmError(
                f'"{self.cells[header].iloc[row]}" in column "{header}", {self.place(row)}, is '
                "not a number.\nWrite a plain number such as 12.5 (a unit goes into the header), "
                "leave the cell empty, or delete the row."
            )
        return numbers

    def _text(self, header: str) -> pd.Series:
        column = self.cells[header].astype(object)
        return column.where(column.notna(), "").map(str).astype(object)

    @cached_property
    def _marks(self) -> set[str]:
        top = (self._text(header).head(SAMPLE_LINES) for header in self.headers)
        return numerals.marks_shown(pd.concat(top))

    def _read(self, header: str) -> tuple[np.ndarray, np.ndarray]:
        column = self.cells[header]
        if column.dtype.kind in "biuf":
            return column.to_numpy(np.float64, na_value=np.nan), np.zeros(len(column), bool)
        numbers, words, doubtful = numerals.read(self._text(header), self._marks, self.separator)
        if doubtful.any() and not words.any():
            row = int(doubtful.argmax())
            raise NtmError(
                f'"{column.iloc[row]}" in column "{header}", {self.place(row)}, is ambiguous: the '
                "mark may separate decimals or thousands.\nSave the file without thousands "
                "separators, and with four decimals or with decimal points and commas between "
                "columns."
            )
        return numbers, words


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        data = path.read_bytes()
    except OSError as error:
        raise NtmError(f"cannot read {path}: {error.strerror}.\nCheck the path.") from None
    # A few accented letters cannot tell the many code pages apart, so the choice is narrowed.
    found = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    # Bytes that are valid UTF-8 are so by no accident, whatever else they could spell.
    text = min(found, key=lambda match: match.encoding != "utf_8", default=None)
    if text is None or "\0" in str(text):
        raise NtmError(f"{path.name} is not text that can be read.\nSave it as UTF-8 text.")
    return str(text)


def read_sheet(
    source: Any, expected: Callable[[str], object], name: str = "DataFrame", unnamed: str = ""
) -> Sheet:
    """``expected`` knows a cell of the header, which tells that row from a title above it.

    A first column without a name is left out or, if it holds text, gets the name ``unnamed``.
    """
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(drop=not any(source.index.names))
        headers = _distinct(name, [str(header).strip() for header in frame.columns])
        return Sheet(name, frame.set_axis(headers, axis=1), row_word="row")
    if not isinstance(source, str | PathLike):
        raise NtmError(
            f"cannot read a table from a {type(source).__name__}.\n"
            "Give the path of a CSV or TSV file, or a pandas DataFrame."
        )
    path = Path(source)
    if path.suffix.lower() in WORKBOOKS:
        raise NtmError(f"{path.name} is a workbook.\nSave its sheet as CSV, and give that file.")
    rows, separator = _rows(path)
    if not rows:
        raise NtmError(f"{path.name} is empty.\nIt needs a header, and rows below it.")
    if len(rows) > 1 and not (rows[0][1][0] or any(map(expected, rows[0][1]))):
        rows[0][1][0] = "" if numerals.is_number(rows[1][1][0]) else unnamed
    top = max(range(min(len(rows), HEADER_WITHIN)), key=lambda at: _likeness(rows, at, expected))
    line, first = rows[top]
    if not any(map(expected, first)) and any(map(numerals.is_number, first)):
        raise NtmError(
            f"{path.name} has no header: line {line} holds {listing(first, 5)}.\n"
            "Add a first line that names the columns."
        )
    body = [row for row in rows[top + 1 :] if row[1] != first and not _is_comment(row[1])]
    if body and _is_units(body[0][1]):
        units = (cell.strip("()[] ") for cell in [*body.pop(0)[1], *[""] * len(first)])
        first = [
            f"{header} ({unit})" if unit.lower() in numerals.PER_SECOND else header
            for header, unit in zip(first, units, strict=False)
        ]
    for number, cells in body:
        if any(cells[len(first) :]):
            raise NtmError(
                f"line {number} of {path.name} has {len(cells)} cells, and the header on line "
                f"{line} has {len(first)}.\nPut quotes around cells that hold the separator, such "
                "as numbers with a decimal comma, or name every column."
            )
    padded = [(cells + [""] * len(first))[: len(first)] for _, cells in body]
    headers = _distinct(path.name, [first[0].removeprefix("#").strip() or first[0], *first[1:]])
    frame = pd.DataFrame(padded, [number for number, _ in body], headers, dtype=object)
    # Spreadsheets leave empty columns behind, and pandas writes its index without a name.
    return Sheet(path.name, frame.loc[:, frame.columns != ""], separator)


def _rows(path: Path) -> tuple[list[Row], str]:
    """The rows that hold anything, and what separates their cells."""
    from clevercsv import Detector

    lines = io.StringIO(read_text(path), newline=None).readlines()
    sample = "".join(islice(filter(str.strip, lines), SAMPLE_LINES))
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    separator = (dialect and dialect.delimiter) or "\t"
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    line = 1
    try:
        for cells in reader:
            if any(cell.count("\n") and cell.count(separator) > 1 for cell in cells):
                raise csv.Error("a quote swallows the rows below it")
            rows.append((line, [unicodedata.normalize("NFKC", cell).strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise NtmError(
            f"line {line} of {path.name} cannot be read: {error}.\nClose or remove its quote."
        ) from None
    return [row for row in rows if any(row[1])], separator


def _likeness(rows: list[Row], at: int, expected: Callable[[str], object]) -> tuple[int, ...]:
    cells, below = rows[at][1], rows[at + 1][1] if at + 1 < len(rows) else []
    return (
        any(map(expected, cells)),
        not any(map(numerals.is_number, cells)) and not _is_units(cells),
        sum(map(bool, cells)),
        any(map(numerals.is_number, below)),
    )


def _is_units(cells: list[str]) -> bool:
    """Whether this is a row of units, as some programs put below the header."""
    return all(
        cell.lower() in numerals.PER_SECOND or re.fullmatch(r"-?|[(\[]\D*[)\]]", cell)
        for cell in cells
    )


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(map(numerals.is_number, cells))


def _distinct(name: str, headers: list[str]) -> list[str]:
    for header in filter(None, headers):
        if headers.count(header) > 1:
            raise NtmError(f'{name} has two columns named "{header}".\nRename or delete one.')
    return headers
