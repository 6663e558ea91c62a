"""The edges of a result, as a list."""

import numpy as np
import xarray as xr

PAIR = ("source", "target")
FIRST = ("weight", "delay", "score", "q")
OF_UNITS = ("region", "probe", "depth", "x", "y")


def has_edges(result: xr.Dataset) -> bool:
    """Whether it has our ``edge``; a stranger may mean anything by the name."""
    edge = result.variables.get("edge")
    return edge is not None and set(edge.dims) == set(PAIR) and edge.dtype.kind in "bif"


def node_axis(result: xr.Dataset) -> str:
    """``unit`` or ``roi``, if it lists what both ends do. Cutting a result down can undo that."""
    for axis in ("unit", "roi"):
        if axis in result.dims and all(
            np.array_equal(result[axis].values, result[end].values) for end in PAIR
        ):
            return axis
    return ""


def edge_list(result: xr.Dataset) -> xr.Dataset:
    """Variables along ``row``, with a row for each edge and the highest score first."""
    square = {
        str(name): variable.variable.transpose(*PAIR)
        for name, variable in result.data_vars.items()
        if set(variable.dims) == set(PAIR)
    }
    edge = square.pop("edge").values
    places = np.array(np.nonzero((edge > 0) | (edge < 0)))
    if "score" in square and square["score"].dtype.kind == "f":
        places = places[:, np.argsort(-square["score"].values[tuple(places)], kind="stable")]

    def column(values: np.ndarray, description: str) -> xr.Variable:
        return xr.Variable("row", values, {"description": description})

    ends = dict(zip(PAIR, places, strict=True))
    columns = {end: column(result[end].values[at], f"Id of the {end}.") for end, at in ends.items()}
    sign = np.where(edge[tuple(places)] > 0, 1, -1).astype(np.int8)
    columns["sign"] = column(sign, "+1 if the source excites the target, -1 if it inhibits.")
    for name in dict.fromkeys([*FIRST, *square]):
        if name in square and name not in ("tested", *columns):
            values = square[name].values[tuple(places)]
            columns[name] = xr.Variable("row", values, square[name].attrs)
    for end, at in ends.items():
        columns[f"{end}_place"] = column(at, f"Place on the axis {end}, since ids may repeat.")
    for name, known in known_of_nodes(result).items():
        for end, at in ends.items():
            columns[f"{end}_{name}"] = column(known[at], f"The {name} of the {end}.")
    return xr.Dataset(columns)


def known_of_nodes(result: xr.Dataset) -> dict[str, np.ndarray]:
    """Region, probe and position of each unit or ROI, as far as the source gave them."""
    axis, known = node_axis(result), {}
    for name in OF_UNITS:
        variable = result.variables.get(f"{axis}_{name}")
        if variable is not None and variable.dims == (axis,):
            values = variable.values
            if (np.isfinite(values) if values.dtype.kind == "f" else values != "unknown").any():
                known[name] = values
    return known
