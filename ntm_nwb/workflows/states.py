"""A plugin's fitted state as variables of a result, whose own names it must not meet."""

import xarray as xr


def prefixed(state: xr.Dataset, prefix: str) -> xr.Dataset:
    return state.rename({name: f"{prefix}{name}" for name in {*state.variables, *state.dims}})


def stored_state(result: xr.Dataset, prefix: str) -> xr.Dataset:
    """The state as its ``fit`` returned it."""
    others = [name for name in result.variables if not str(name).startswith(prefix)]
    state = result.drop_vars(others).drop_attrs(deep=False)
    own = {*state.variables, *state.dims}
    return state.rename({name: str(name).removeprefix(prefix) for name in own})
