"""What a plugin returns, in a form that dask can compute."""

from typing import Any

import dask
import xarray as xr


def computable(value: Any) -> Any:
    """A lazy Dataset as a task that builds it from its arrays; anything else as it is.

    Given the Dataset itself, dask optimises away a variable that another is derived from.
    """
    if not (isinstance(value, xr.Dataset) and dask.is_dask_collection(value)):
        return value
    variables, coords = (
        {name: (one.dims, one.data, one.attrs) for name, one in part.variables.items()}
        for part in (value.data_vars, value.coords)
    )
    return dask.delayed(xr.Dataset)(variables, coords, value.attrs)
