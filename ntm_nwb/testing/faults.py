"""How a check fails, and the comparisons that several checks make."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

TOLERANCE = 1e-3  # sums in another order change the last digits, and iterations magnify that


class Fault(AssertionError):
    """A plugin breaks its contract."""


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise Fault(otherwise)


def require_same(first: xr.Dataset, second: xr.Dataset, when: str, exact: bool = False) -> None:
    for name in dict.fromkeys([*first.variables, *second.variables]):
        one, other = (found.variables.get(name) for found in (first, second))
        same = one is not None and other is not None and _agree(one, other, exact)
        require(same, f'"{name}" changes {when}')


def arrays(value: Any, name: str = "", depth: int = 6) -> Iterator[tuple[str, Any]]:
    """A copy of everything inside ``value``, by the way that leads to it."""
    parts: Mapping[Any, Any]
    if isinstance(value, xr.DataArray | xr.Dataset):
        parts = {"attrs": value.attrs, "names": " ".join(map(str, value.coords))}
        parts |= {key: one.values for key, one in value.coords.items()}
        if isinstance(value, xr.Dataset):
            parts |= {"variables": " ".join(map(str, value))}
            parts |= {key: one.values for key, one in value.items()}
        else:
            parts |= {"values": value.values}
    elif sparse.issparse(value):
        parts = {"values": value.toarray()}
    elif isinstance(value, np.ndarray | str | int | float):
        yield name, deepcopy(value)
        return
    elif isinstance(value, list | tuple):
        parts = dict(enumerate(value))
    elif isinstance(value, Mapping):
        # A private one may be a cache, which grows by being read.
        parts = value if "._" in name else {**value, "keys": " ".join(map(str, value))}
    else:
        parts = getattr(value, "__dict__", {})
    for key, part in parts.items() if depth else ():
        yield from arrays(part, f"{name}.{key}".lstrip("."), depth - 1)


def equal(one: Any, other: Any) -> bool:
    """With NaN equal to NaN."""
    first, second = (xr.Variable("value", np.ravel(values)) for values in (one, other))
    return np.shape(one) == np.shape(other) and first.equals(second)


def _agree(one: xr.Variable, other: xr.Variable, exact: bool) -> bool:
    if one.dims != other.dims or one.shape != other.shape:
        return False
    if exact or not one.dtype.kind == other.dtype.kind == "f":
        return one.equals(other)
    usual = np.abs(one.values[np.isfinite(one.values)]).max(initial=0)
    return np.allclose(one, other, rtol=0, atol=TOLERANCE * usual, equal_nan=True)
