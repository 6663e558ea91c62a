"""Edges that are known to be true, from a sheet, a simulated file or a simulation's truth."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd
import xarray as xr

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.sources.headings import words
from ntm_nwb.sources.sheets import Sheet, read_sheet

TRUE_EDGES = "true_edges"  # a table under /analysis, in the file of a simulation
ROLES = {
    "source": ("source", "pre", "presynaptic", "from"),
    "target": ("target", "post", "postsynaptic", "to"),
    "sign": ("sign", "edge"),
    "weight": ("weight",),
    "connected": ("connected",),
}
FILLERS = ("id", "unit", "neuron", "cell", "roi", "cluster", "is", "true")
SPELLED = {
    **dict.fromkeys(["+", "e", "exc", "excitatory", "true", "yes"], 1),
    **dict.fromkeys(["-", "−", "i", "inh", "inhibitory"], -1),
    **dict.fromkeys(["none", "false", "no"], 0),
}


class TrueEdges(NamedTuple):
    name: str
    edge: np.ndarray  # (source, target) in int8; all +1 unless ``signed``
    signed: bool
    notes: list[str]


def read_true_edges(given: Any, ids: np.ndarray, all_ids: np.ndarray) -> TrueEdges:
    """The edges among the selected ``ids``. An id that is not in ``all_ids`` is a mistake."""
    sheet = _sheet(given)
    headers = {role: _header(sheet, role) for role in ROLES}
    if not (headers["source"] and headers["target"]):
        raise NtmError(
            f"{sheet.name} lacks a column for the source or the target of each edge.\nIt has: "
            f'{listing(sheet.headers)}. Name them "source" and "target", and fill them with ids.'
        )
    source, target = (_places(sheet, headers[end], ids, all_ids) for end in ("source", "target"))
    signs = headers["sign"] or headers["weight"]
    sign = np.ones(len(source), np.int8)
    for header in filter(None, [signs, headers["connected"]]):
        sign *= _signs(sheet, header)
    outside, own = (source < 0) | (target < 0), source == target
    counts = {
        "an end is not among the selected": (outside & (sign != 0)).sum(),
        "they join a unit to itself": (own & ~outside & (sign != 0)).sum(),
    }
    rows = np.flatnonzero(~outside & ~own)
    edge = np.zeros((len(ids), len(ids)), np.int8)
    edge[source[rows], target[rows]] = sign[rows]
    if len(clashes := rows[edge[source[rows], target[rows]] != sign[rows]]):
        raise NtmError(
            f"the pair on {sheet.place(clashes[0])} is listed again with another sign.\n"
            "Keep one of the two."
        )
    notes = [f"True edges left out because {why}: {n:,}." for why, n in counts.items() if n]
    return TrueEdges(sheet.name, edge, bool(signs), notes)


def _sheet(given: Any) -> Sheet:
    given = (
        given if isinstance(given, pd.DataFrame | xr.Dataset) else getattr(given, "truth", given)
    )
    name = "the true edges"
    if isinstance(given, xr.Dataset | xr.DataArray):
        edge = given.get("edge") if isinstance(given, xr.Dataset) else given
        if edge is None or set(edge.dims) != {"source", "target"}:
            raise NtmError("this truth has no edge(source, target).\nGive that of a network.")
        values = edge.transpose("source", "target").fillna(0).values
        source, target = np.nonzero(values)
        ends = {"source": edge["source"].values[source], "target": edge["target"].values[target]}
        given = pd.DataFrame(ends | {"sign": values[source, target]})
    elif isinstance(given, str | PathLike):
        given = Path(given).expanduser()
        if given.is_file() and h5py.is_hdf5(given):
            name, given = given.name, _stored(given)
    return read_sheet(given, _role, name)


def _stored(path: Path) -> pd.DataFrame:
    try:
        with h5py.File(path, "r") as file:
            table = file[f"analysis/{TRUE_EDGES}"]
            return pd.DataFrame({name: table[name][()] for name in ("source", "target", "sign")})
    except (OSError, KeyError):
        raise NtmError(
            f"{path.name} holds no true edges that can be read.\nGive a file that a simulated "
            "network was saved to, or a CSV file with the columns source and target."
        ) from None


def _role(header: str) -> str:
    """``source`` for Source, pre_id and "Presynaptic unit"; ``weight`` for "weight (mV)"."""
    rest = [word for word in words(header) if word not in FILLERS]
    stem = "weight" if rest[:1] == ["weight"] else "".join(rest)
    return next((role for role, stems in ROLES.items() if stem in stems), "")


def _header(sheet: Sheet, role: str) -> str:
    found = [header for header in sheet.headers if _role(header) == role]
    if len(found) > 1:
        raise NtmError(f'{sheet.name} has both "{found[0]}" and "{found[1]}".\nDelete one.')
    return found[0] if found else ""


def _places(sheet: Sheet, header: str, ids: np.ndarray, all_ids: np.ndarray) -> np.ndarray:
    """Each row's place among the ``ids``; -1 for a unit that is not selected."""
    selected = [str(one).strip() for one in ids.tolist()]
    known = {str(one).strip() for one in all_ids.tolist()}
    cells = pd.Series([str(cell).strip() for cell in sheet.cells[header]], dtype=object)
    if all_ids.dtype.kind in "iuf" and not cells.isin(known).all():  # written as 7.0 or 007
        spelled = {float(one): one for one in known}
        cells = cells.where(cells.isin(known), pd.Series(sheet.numbers(header)).map(spelled))
    twice = cells.isin(pd.Index(selected)[pd.Index(selected).duplicated()])
    for wrong, why in (
        (~cells.isin(known), f"is no id in the recording.\nIts ids: {listing(all_ids, 10)}."),
        (twice, "is the id of several units.\nSelect one probe or series, as with --where."),
    ):
        if wrong.any():
            row = int(wrong.argmax())
            cell = sheet.cells[header].iloc[row]
            raise NtmError(f'"{cell}" in column "{header}", {sheet.place(row)}, {why}')
    places = {name: place for place, name in enumerate(selected)}
    return np.array([places.get(cell, -1) for cell in cells], int)


def _signs(sheet: Sheet, header: str) -> np.ndarray:
    cells = sheet.cells[header]
    spelled = cells.map(lambda cell: SPELLED.get(str(cell).strip().lower())).to_numpy(float)
    rest = Sheet(sheet.name, sheet.cells[np.isnan(spelled)], sheet.separator, sheet.row_word)
    spelled = spelled.copy()
    spelled[np.isnan(spelled)] = np.sign(rest.numbers(header))
    if np.isnan(spelled).any():
        raise NtmError(
            f'column "{header}" is empty on {sheet.place(int(np.isnan(spelled).argmax()))}.\n'
            "Write 1 for an excitatory edge, -1 for an inhibitory one and 0 for none, or delete "
            "the column."
        )
    return spelled.astype(np.int8)
