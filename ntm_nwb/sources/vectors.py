"""A table of word vectors: a column of words, numeric columns, and perhaps categories."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.sources import numerals
from ntm_nwb.sources.headings import find_column, words
from ntm_nwb.sources.sheets import Sheet, read_sheet

WORDS = ("word", "words", "item", "noun", "term", "token", "stimulus", "label", "name")
CATEGORIES = ("category", "categories", "class")
ROW_NUMBERS = ("id", "index", "wordid", "unnamed0")


def plain(word: str) -> str:
    """What is left of a word without its letter case and spacing."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", word).casefold())


def read_vectors(source: Any) -> xr.DataArray:
    """(word, feature) from a CSV or TSV file, or a DataFrame, whose index may hold the words."""
    if isinstance(source, pd.DataFrame) and source.index.inferred_type == "string":
        own = any(_is_words(str(column)) for column in source.columns)
        source = source.reset_index(drop=True) if own else source.rename_axis("word")
    sheet = read_sheet(source, _is_words, "the vectors", unnamed="word")
    category = find_column(sheet, CATEGORIES)
    others = [header for header in sheet.headers if header != category]
    texts = (header for header in others[:1] if sheet.values(header).dtype == object)
    word = find_column(sheet, WORDS) or next(texts, None)
    features = [one for one in others if one != word and "".join(words(one)) not in ROW_NUMBERS]
    features = [one for one in features if any(map(_is_number, sheet.cells[one]))]  # no remarks
    if word is None or not features or sheet.cells.empty:
        raise NtmError(
            f"{sheet.name} holds no word vectors; it has {len(sheet.cells):,} rows and the "
            f'columns: {listing(sheet.headers)}.\nIt needs a column "word", a column of numbers '
            "for each topic, and a row for each word."
        )
    names = _texts(sheet, word)
    values = np.column_stack([sheet.numbers(feature) for feature in features])
    if (blank := np.column_stack([names == "", ~np.isfinite(values)])).any():
        row, column = np.argwhere(blank)[0]
        raise NtmError(
            f'{sheet.place(row)} has no value in column "{[word, *features][column]}".\n'
            "Fill it in, or delete the row."
        )
    place = pd.factorize(names)[0]
    first = np.unique(place, return_index=True)[1]
    if (clash := (values != values[first[place]]).any(1)).any():
        row = int(clash.argmax())
        raise NtmError(
            f'"{names[row]}" comes again, with another vector, on {sheet.place(row)}.\nKeep one.'
        )
    coords: dict[str, Any] = {"word": names, "feature": features}
    if category:
        coords["category"] = ("word", _texts(sheet, category))
    return xr.DataArray(values, coords, ("word", "feature"), "vector")[first]


def _is_words(cell: str) -> bool:
    """Few names count, as a word of the table must not pass for its header."""
    return "".join(words(cell)) in ("word", "words", "stimulus")


def _is_number(cell: Any) -> bool:
    return numerals.is_number(str(cell).strip())


def _texts(sheet: Sheet, header: str) -> np.ndarray:
    return np.array(["" if pd.isna(cell) else str(cell).strip() for cell in sheet.cells[header]])
