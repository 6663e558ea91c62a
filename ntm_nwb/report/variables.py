"""Variables by name, whether a result has them or not."""

import numpy as np
import xarray as xr

_KINDS = {float: "biuf", int: "biu", bool: "b", str: "USOTiu"}
_BLANKS = {float: np.nan, int: 0, bool: False, str: ""}


class Variables:
    """Hands out only what has the expected axes and type, and remembers what it handed out.

    Users cut results down, and strangers use our names for other things. What is missing comes
    back blank, so that readers need few branches; what is left over gets a generic plot.
    """

    def __init__(self, result: xr.Dataset) -> None:
        self.result = result
        self.found: set[str] = set()

    def read(self, name: str, kind: type, *dims: object) -> np.ndarray:
        variable = self.result.variables.get(name)
        if (
            variable is None
            or variable.ndim != len(dims)
            or set(variable.dims) != set(dims)
            or variable.dtype.kind not in _KINDS[kind]
            or not variable.size
        ):
            shape = [self.result.sizes.get(dim, 0) for dim in dims]
            return np.broadcast_to(np.array(_BLANKS[kind]), shape)
        self.found.add(name)
        values = variable.transpose(*dims).to_numpy()
        if kind is float and values.dtype.kind == "f":
            finite = np.isfinite([values.min(), values.max()]).all()  # spares a large copy
            return values if finite else np.where(np.isinf(values), np.nan, values)
        return values.astype(kind)

    def names(self, dim: str) -> np.ndarray:
        """An axis' coordinate as text, or else its places."""
        if dim not in self.result.sizes:
            return np.empty(0, str)
        coordinate = self.result.variables.get(dim)
        own = coordinate is not None and coordinate.dims == (dim,)
        values = self.result[dim].values if own else range(self.result.sizes[dim])
        return np.array([str(value) for value in values], str)

    def units(self, name: str, otherwise: str = "") -> str:
        attrs = self.result[name].attrs if name in self.result.variables else {}
        return str(attrs.get("units", "")) or otherwise
