"""The values of any array as numbers or strings that HDF5 and hdmf accept, and back."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ntm_nwb.store import tagged
from ntm_nwb.store.names import is_text


class Encoded(NamedTuple):
    """The fields of a ``LabelledArray`` that give its values. ``data`` may be on dask."""

    data: Any
    encoding: str
    original_dtype: str
    parameters: str | None = None


def encode(data: Any) -> Encoded:
    """Encode a NumPy, pandas or dask array. Lazy numbers stay lazy. Raises ``Unstorable``."""
    dtype = data.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        parameters = {
            "categories": list(dtype.categories),
            "dtype": tagged.dtype_name(dtype.categories.dtype),
            "ordered": bool(dtype.ordered),
        }
        return Encoded(
            np.array(data.codes), "categorical", "pandas:category", tagged.dumps(parameters)
        )
    name = tagged.dtype_name(dtype)
    if not isinstance(dtype, np.dtype):
        return _encode_elements(tagged.objects(list(data)), name)
    if not isinstance(getattr(data, "_meta", data), np.ndarray):
        raise tagged.Unstorable(f"an array of type {type(getattr(data, '_meta', data)).__name__}")
    if dtype.kind in "biuf":
        return Encoded(data, "plain", name)
    if dtype.kind in "mM":
        return Encoded(data.astype(np.int64), "time", name)
    if dtype.kind == "c":
        return Encoded(np.stack([data.real, data.imag], axis=-1), "complex", name)
    if dtype.kind == "S":
        return Encoded(np.array(data, order="C")[..., None].view(np.uint8), "bytes", name)
    return _encode_elements(np.asarray(data).astype(object), name)


def _encode_elements(items: np.ndarray, name: str) -> Encoded:
    flat = items.ravel().tolist()
    if all(map(is_text, flat)):
        texts, encoding = [str(item) for item in flat], "text"
    else:
        texts, encoding = [tagged.dumps(item) for item in flat], "json"
    return Encoded(tagged.objects(texts).reshape(items.shape), encoding, name)


def decode(encoded: Encoded) -> Any:
    """A NumPy or pandas array with the values and the type that ``encode`` was given."""
    data, dtype = encoded.data, tagged.parse_dtype(encoded.original_dtype)
    match encoded.encoding:
        case "plain" | "text" | "time":
            values = data
        case "json":
            values = tagged.objects([tagged.loads(text) for text in data.flat]).reshape(data.shape)
        case "complex":
            values = np.empty(data.shape[:-1], dtype)
            values.real, values.imag = data[..., 0], data[..., 1]
        case "bytes":
            values = data.view(dtype)[..., 0]
        case "categorical":
            given = tagged.loads(encoded.parameters or "")
            categories = pd.Index(
                tagged.objects(given["categories"]), dtype=tagged.parse_dtype(given["dtype"])
            )
            return pd.Categorical.from_codes(data, categories, given["ordered"])
        case _:
            raise ValueError(f'unknown encoding "{encoded.encoding}"')
    if isinstance(dtype, np.dtype):
        return values.astype(dtype, copy=False)
    return pd.array(values, dtype=dtype)
