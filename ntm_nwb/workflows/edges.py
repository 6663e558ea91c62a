"""The edges of a result, for pandas and for networkx."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.store.edges import PAIR, edge_list, has_edges, known_of_nodes

if TYPE_CHECKING:
    import networkx as nx


def edge_table(result: xr.Dataset) -> pd.DataFrame:
    """A row for each putative edge, the clearest first.

    The columns are ``source`` and ``target`` (ids), ``sign``, ``weight``, ``delay`` (seconds),
    ``score``, ``q``, and what is known of where both ends lie.
    """
    if not isinstance(result, xr.Dataset) or not has_edges(result):
        raise NtmError(
            "this is no result with edge(source, target).\nGive what ntm.connectivity returned, "
            "or that entry of ntm.load(path)."
        )
    return pd.DataFrame({name: column.values for name, column in edge_list(result).items()})


def to_networkx(result: xr.Dataset) -> "nx.DiGraph":
    """A directed graph of all units, connected or not, and their putative edges.

    Nodes are ids. If ids repeat, nodes are texts such as ``"7#130"``: the id and its place.
    """
    import networkx as nx

    table, graph = edge_table(result), nx.DiGraph()
    names = {end: node_names(result[end].values) for end in PAIR}
    graph.add_nodes_from([*names["source"], *names["target"]])
    about = known_of_nodes(result)
    if "tested" in result and names["source"] == names["target"]:
        about["tested"] = in_any_pair(result["tested"].values)
    graph.add_nodes_from(zip(names["source"], _records(pd.DataFrame(about)), strict=False))
    sources, targets = ([names[end][place] for place in table[f"{end}_place"]] for end in PAIR)
    own = table[[name for name in table if not name.startswith(PAIR)]]
    graph.add_edges_from(zip(sources, targets, _records(own), strict=True))
    return graph


def in_any_pair(pairs: np.ndarray) -> np.ndarray:
    """Whether each unit is the source or the target of any of these (source, target)."""
    return np.logical_or(pairs.any(0), pairs.any(1))


def node_names(ids: np.ndarray) -> list[Any]:
    names = ids.tolist()
    if len(set(names)) == len(names):
        return names
    return [f"{name}#{place}" for place, name in enumerate(names)]


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Plain Python values without the missing ones, so that any format of networkx takes them."""
    rows = table.to_dict("records")
    return [{name: value for name, value in row.items() if not pd.isna(value)} for row in rows]
