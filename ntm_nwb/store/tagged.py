"""Python values as strict JSON that remembers their types.

What JSON has is written as it is. Anything else becomes ``{"$tag": contents}``.
"""

import json
import math
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


class Unstorable(Exception):
    """A value that the format has no place for. The message names it."""


def dumps(value: object) -> str:
    """Text that HDF5 can hold: JSON escapes NUL and lone surrogates."""
    try:
        tree = _tag(value)
    except RecursionError:
        raise Unstorable("a value that contains itself") from None
    text = json.dumps(tree, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="backslashreplace").decode()


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_untag)


def dtype_name(dtype: Any) -> str:
    """The name from which ``parse_dtype`` gives the same type back."""
    if not isinstance(dtype, np.dtype):
        name = f"pandas:{dtype}"
    else:
        name = "T" if dtype.kind == "T" else dtype.str
    try:
        if dtype.kind != "V" and dtype == parse_dtype(name):
            return name
    except TypeError:
        pass
    raise Unstorable(f"values of type {dtype}")


def parse_dtype(name: str) -> Any:
    if name.startswith("pandas:"):
        return pd.api.types.pandas_dtype(name.removeprefix("pandas:"))
    return np.dtype(name)


def objects(items: list[Any]) -> np.ndarray:
    """A flat array of ``items``, even where they are sequences themselves."""
    return np.fromiter(items, dtype=object, count=len(items))


def _tag(value: Any) -> Any:
    match value:
        # NumPy first, since its float64 is a float and its str_ a str.
        case np.generic():
            return {"$numpy": _tag_array(np.asarray(value))}
        case np.ndarray() if not np.ma.isMaskedArray(value):
            return {"$array": _tag_array(value)}
        case float() if not math.isfinite(value):
            return {"$float": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_tag(item) for item in value]
        case Mapping() if all(isinstance(key, str) and key[:1] != "$" for key in value):
            return {key: _tag(item) for key, item in value.items()}
        case Mapping():
            return {"$dict": [[_tag(key), _tag(item)] for key, item in value.items()]}
        case tuple():
            return {"$tuple": _tag(list(value))}
        case set():
            return {"$set": _tag(list(value))}
        case complex():
            return {"$complex": _tag([value.real, value.imag])}
        case bytes():
            return {"$bytes": value.hex()}
        case Path():
            return {"$path": str(value)}
        case _ if value is pd.NA or value is pd.NaT:
            return {"$missing": "NA" if value is pd.NA else "NaT"}
        case pd.Timestamp():
            return {"$timestamp": value.isoformat()}
        case pd.Timedelta():
            return {"$duration": _tag(value.to_timedelta64())}
        case pd.Interval():
            return {"$interval": _tag([value.left, value.right, value.closed])}
        case pd.Period():
            return {"$period": [value.ordinal, value.freqstr]}
        case datetime():
            return {"$datetime": value.isoformat()}
        case date():
            return {"$date": value.isoformat()}
        case timedelta():
            return {"$timedelta": [value.days, value.seconds, value.microseconds]}
    raise Unstorable(f"a value of type {type(value).__name__}")


def _tag_array(array: np.ndarray) -> list[Any]:
    name, flat = dtype_name(array.dtype), array.ravel()
    if array.dtype.kind in "mM":
        flat = flat.astype(np.int64)
    elif array.dtype.char in "gG":  # long doubles, which Python's floats would round
        flat = flat.astype(str)
    return [name, list(array.shape), _tag(flat.tolist())]


def _untag_array(name: str, shape: list[int], items: list[Any]) -> np.ndarray:
    dtype = np.dtype(name)
    if dtype.kind in "mM":
        return np.array(items, np.int64).astype(dtype).reshape(shape)
    return (objects(items) if dtype.kind == "O" else np.array(items, dtype)).reshape(shape)


_READERS: dict[str, Callable[[Any], Any]] = {
    "$numpy": lambda parts: _untag_array(*parts)[()],
    "$array": lambda parts: _untag_array(*parts),
    # np.nan itself, since containers find NaN equal only to the very same object.
    "$float": lambda text: np.nan if text == "nan" else float(text),
    "$dict": dict,
    "$tuple": tuple,
    "$set": set,
    "$complex": lambda parts: complex(*parts),
    "$bytes": bytes.fromhex,
    "$path": Path,
    "$missing": {"NA": pd.NA, "NaT": pd.NaT}.__getitem__,
    "$timestamp": pd.Timestamp,
    "$duration": pd.Timedelta,
    "$interval": lambda parts: pd.Interval(*parts),
    "$period": lambda parts: pd.Period(ordinal=parts[0], freq=parts[1]),
    "$datetime": datetime.fromisoformat,
    "$date": date.fromisoformat,
    "$timedelta": lambda parts: timedelta(*parts),
}


def _untag(node: dict[str, Any]) -> Any:
    tag = next(iter(node), "")
    return _READERS[tag](node[tag]) if tag.startswith("$") else node
