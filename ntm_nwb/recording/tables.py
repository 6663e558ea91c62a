"""Tables and time series whose values are read only when they are asked for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ntm_nwb.errors import NtmError, listing, suggestion

MISSING_TEXT = ["", "null", "none", "nan", "n/a", "na"]


class Table:
    """Named columns of equal length. Text is an array of ``str`` objects."""

    def __init__(self, name: str, rows: int, columns: Mapping[str, Callable[[], np.ndarray]]):
        self.name, self.rows, self.readers = name, rows, dict(columns)
        self._read: dict[str, np.ndarray] = {}

    @classmethod
    def of(cls, name: str, columns: Mapping[str, ArrayLike]) -> "Table":
        """A table of columns that are in memory."""
        arrays = {column: np.asarray(values) for column, values in columns.items()}
        readers = {column: partial(np.asarray, values) for column, values in arrays.items()}
        return cls(name, len(next(iter(arrays.values()))), readers)

    def __contains__(self, column: str) -> bool:
        return find(column, self.readers) is not None

    def __getitem__(self, column: str) -> np.ndarray:
        name = find(column, self.readers)
        if name is None:
            raise NtmError(
                f'no column "{column}" in {self.name}.\n'
                f"It has: {listing(self.readers, 60)}.{suggestion(column, self.readers)}"
            )
        if name not in self._read:
            values = self.readers[name]()
            if len(values) != self.rows:
                raise NtmError(
                    f'column "{name}" of {self.name} has {len(values):,} values for '
                    f"{self.rows:,} rows.\nThe file is damaged; export it again."
                )
            self._read[name] = values.astype(object) if values.dtype.kind == "U" else values
        return self._read[name]

    def times(self, column: str) -> np.ndarray:
        """A column of times, in seconds on the recording's clock."""
        return self[column]


@dataclass(frozen=True)
class Series:
    """A sampled signal. ``read`` gives its times in seconds and its values, (time, ...)."""

    shape: tuple[int, ...]
    unit: str
    read: Callable[[], tuple[np.ndarray, np.ndarray]]


def find(name: str, names: Iterable[str]) -> str | None:
    """The name as given, else the only one that differs from it just in case or outer spaces."""
    names = list(names)
    if name in names:
        return name
    alike = [other for other in names if other.strip().lower() == name.strip().lower()]
    return alike[0] if len(alike) == 1 else None


def typed(values: np.ndarray) -> np.ndarray:
    """A column as floats with NaN for what is missing or, if it holds words, as text with None."""
    if values.dtype.kind in "biuf":
        # Going through text keeps a float32 0.1 from turning into 0.10000000149.
        return (values.astype(str) if values.dtype == np.float32 else values).astype(np.float64)
    text = pd.Series(values, dtype=object).map(str).astype(object).str.strip()
    missing = text.str.lower().isin(MISSING_TEXT)
    numbers = pd.to_numeric(text.mask(missing), errors="coerce")
    if (numbers.notna() | missing).all():
        return numbers.to_numpy(np.float64)
    # Among words, "none" is a value like any other: no stimulus, no reward.
    missing = missing & (text.str.lower() != "none") | pd.isna(values)
    return text.mask(missing, None).to_numpy(object)
