"""A Dataset as a list of labelled arrays, and back."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from xarray.indexes import PandasIndex, PandasMultiIndex

from ntm_nwb.errors import NtmError
from ntm_nwb.store import tagged
from ntm_nwb.store.encodings import Encoded, decode, encode
from ntm_nwb.store.names import is_text

# An NWB schema lists each rank that it allows. Ours lists eight, and an encoding may add an axis.
MOST_AXES = 7


class Array(NamedTuple):
    """One variable, in the terms of the schema's ``LabelledArray``."""

    variable: str
    role: str
    dims: tuple[str, ...]
    original_shape: tuple[int, ...]
    attrs: str | None
    values: Encoded


def take_apart(result: xr.Dataset) -> tuple[list[Array], str]:
    """The arrays and the attributes. Whatever cannot be stored is refused here."""
    arrays = []
    for name, variable in result.variables.items():
        with _refusing(f'the variable "{name}"'):
            role = _role(result, name)
            label, *dims = map(_name, (name, *variable.dims))
            # A multi-index's tuples follow from its levels.
            data = np.arange(variable.size) if role == "multi_index" else variable.data
            values = encode(data if 1 <= variable.ndim <= MOST_AXES else data.reshape(-1))
            shape = variable.shape if variable.ndim > MOST_AXES else ()
        with _refusing(f'the attributes of "{name}"'):
            attrs = tagged.dumps(variable.attrs) if variable.attrs else None
        arrays.append(Array(label, role, tuple(dims), shape, attrs, values))
    with _refusing("the result's attributes"):
        attrs = tagged.dumps(result.attrs)
    try:  # one result that cannot be loaded would spoil its whole file
        put_together([each for each in arrays if isinstance(each.values.data, np.ndarray)], attrs)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise NtmError(
            f"cannot save this result, as it could not be loaded again: {error}. "
            "Convert its variables to plain NumPy types."
        ) from error
    return arrays, attrs


def put_together(arrays: list[Array], attrs: str) -> xr.Dataset:
    """The inverse of ``take_apart``."""
    variables: dict[Hashable, xr.Variable] = {each.variable: _variable(each) for each in arrays}
    indexes: dict[Hashable, xr.Index] = {}
    for name, role, dims, *_ in arrays:
        if role == "index":
            variable = variables[name]
            indexes[name] = PandasIndex(_labels(variable, name), dims[0], variable.dtype)
        elif role == "multi_index":
            levels = [each.variable for each in arrays if (each.role, each.dims) == ("level", dims)]
            # xarray shows a level of intervals, say, as objects, but compares it as intervals.
            columns = [_labels(variables[level], level).infer_objects() for level in levels]
            labels = pd.MultiIndex.from_arrays(columns)
            dtypes = {level: variables[level].dtype for level in levels}
            indexes |= dict.fromkeys([name, *levels], PandasMultiIndex(labels, dims[0], dtypes))
    for index in set(indexes.values()):
        variables |= index.create_variables(variables)
    data = {each.variable: variables[each.variable] for each in arrays if each.role == "data"}
    coords = {name: variable for name, variable in variables.items() if name not in data}
    result = xr.Dataset(data, xr.Coordinates(coords, indexes), tagged.loads(attrs))
    return result[list(variables)]  # in the saved order


def _labels(variable: xr.Variable, name: str) -> pd.Index:
    # pandas would turn None among objects into NaN, and has no index of half precision.
    dtype = {"object": object, "float16": float}.get(variable.dtype.name)
    return pd.Index(variable.data, dtype=dtype, name=name, tupleize_cols=False)


def _variable(array: Array) -> xr.Variable:
    values = decode(array.values)
    if values.ndim != len(array.dims):
        values = values.reshape(array.original_shape)
    if isinstance(values.dtype, pd.DatetimeTZDtype):  # xarray keeps a zone only in an Index
        values = pd.Index(values)
    attrs = tagged.loads(array.attrs) if array.attrs else None
    # Without fastpath, xarray lets pandas reinterpret objects, and None turns into NaN.
    return xr.Variable(array.dims, values, attrs, fastpath=isinstance(values, np.ndarray))


def _role(result: xr.Dataset, name: Hashable) -> str:
    index = result.xindexes.get(name)
    if index is None:
        return "coordinate" if name in result.coords else "data"
    if type(index) is PandasMultiIndex:
        return "multi_index" if name == index.dim else "level"
    if type(index) is PandasIndex:
        return "index"
    raise tagged.Unstorable(f"an index of type {type(index).__name__}", "Use drop_indexes first")


def _name(name: Hashable) -> str:
    if not is_text(name):
        raise tagged.Unstorable(f"the name {name!r}", "Rename it to a string of ordinary text")
    return str(name)


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except tagged.Unstorable as error:
        cause, remedy, *_ = *error.args, "Convert it to plain numbers or text, or drop it"
        raise NtmError(f"cannot save {what}: NWB has no place for {cause}. {remedy}.") from None
