"""The folder that Kilosort writes and Phy curates."""

import re
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.tables import MISSING_TEXT, find
from ntm_nwb.sources.headings import words
from ntm_nwb.sources.phy_places import cluster_places
from ntm_nwb.sources.phy_trains import PhyTrains
from ntm_nwb.sources.sheets import read_sheet, read_text
from ntm_nwb.sources.sorting import Sorting

MARKS = ("spike_times.npy", "spike_clusters.npy", "params.py")
CURATION = ("cluster_group", "cluster_groups")
SAMPLE_RATE = re.compile(r"(?<![^\r\n])[ \t]*sample_rate[ \t]*=([^#\r\n]*)")


def phy_folder(path: Path) -> Path | None:
    """The folder that ``path`` stands for: itself, a file in it, or SpikeInterface's wrapper."""
    places = [path.parent] if path.name in MARKS else [path, path / "sorter_output"]
    return next((one for one in places if any((one / mark).is_file() for mark in MARKS)), None)


def read_phy(folder: Path) -> Sorting:
    rate = _sample_rate(folder / "params.py")
    labelled = folder / "spike_clusters.npy"
    if not labelled.exists():  # Kilosort 1 leaves it to Phy to write
        labelled = folder / "spike_templates.npy"
    trains, rows = PhyTrains.scan(folder / "spike_times.npy", labelled, rate)
    ids = trains.ids
    columns = _cluster_columns(folder, ids)
    origins = {}
    labels = [name for label in ("group", "quality", "KSLabel") if (name := find(label, columns))]
    if labels:
        quality = _first_label([columns[name] for name in labels])
        if own := find("quality", columns):
            columns["cluster_quality"] = columns.pop(own)
        columns["quality"], origins["quality"] = quality, ", else ".join(labels)
    stored = find("depth", columns)
    depth = pd.to_numeric(columns.pop(stored), "coerce") if stored else np.full(len(ids), np.nan)
    used = ["the cluster tables"] if np.isfinite(depth).any() else []
    # Where the tables give every depth, damaged templates cost only the places.
    with nullcontext() if np.isnan(depth).any() else suppress(NtmError):
        if derived := cluster_places(folder, rows):
            columns = {**columns, **dict(zip(("rel_x", "rel_y"), derived[0].T, strict=True))}
            if np.isnan(depth).any():
                depth = np.where(np.isnan(depth), columns["rel_y"], depth)
                used.append(derived[1])
    if used:
        columns["depth"], origins["depth"] = depth, ", else ".join(used)
    return Sorting("Phy", {"id": ids, **columns}, [trains], [None], origins=origins)


def _sample_rate(path: Path) -> float:
    """One line is all that is needed. The rest, with its Windows paths, may not even be Python."""
    found = SAMPLE_RATE.findall(read_text(path)) if path.exists() else []
    try:
        if 1e-3 <= (rate := float(found[-1].strip(" \t;'\""))) < np.inf:
            return rate
    except (IndexError, ValueError):
        pass
    cause = "gives sample_rate as no plain number" if path.exists() else "is missing"
    raise NtmError(
        f"{path} {cause}, so samples cannot be turned into seconds.\nIt is read and never run: "
        "give it a line with the recording's rate in Hz, such as: sample_rate = 30000.0"
    )


def _cluster_columns(folder: Path, ids: np.ndarray) -> dict[str, np.ndarray]:
    """Every column of every cluster table; blank for the clusters that a table lacks."""
    paths = [*sorted(folder.glob("cluster_*.tsv")), *sorted(folder.glob("cluster_group*.csv"))]
    columns: dict[str, np.ndarray] = {}
    # cluster_info repeats the other tables as they were when Phy last saved, so it comes last.
    for path in sorted(paths, key=lambda path: path.stem == "cluster_info"):
        if not path.stat().st_size:
            continue
        sheet = read_sheet(path, _is_id)
        key = next(filter(_is_id, sheet.headers), None)
        if key is None:
            raise NtmError(f'{path} has no column "cluster_id".\nAdd it, or move the file away.')
        listed = pd.Index(sheet.numbers(key))
        clash = listed.duplicated() & ~sheet.cells.duplicated().to_numpy() & listed.notna()
        if clash.any():
            row = int(clash.argmax())
            raise NtmError(
                f"cluster {listed[row]:g} is listed again on {sheet.place(row)}.\nKeep one row."
            )
        for header in (header for header in sheet.headers if not _is_id(header)):
            values = pd.Series(sheet.values(header), listed)[~listed.duplicated()].reindex(ids)
            # Kilosort starts the curation off with a copy of its own labels, header included.
            name = "group" if path.stem in CURATION and len(sheet.headers) == 2 else header
            column = values.to_numpy() if values.dtype.kind == "f" else _texts(values)
            columns.setdefault(find(name, columns) or name, column)
    return columns


def _is_id(header: str) -> bool:
    return "".join(words(header)) in ("clusterid", "id")


def _texts(values: pd.Series) -> np.ndarray:
    return np.array(["" if pd.isna(value) else str(value) for value in values], object)


def _first_label(columns: list[np.ndarray]) -> np.ndarray:
    labels = pd.Series("unsorted", range(len(columns[0])), object)
    for column in reversed(columns):
        text = pd.Series(_texts(pd.Series(column)), dtype=object).str.lower()
        labels = labels.where(text.isin([*MISSING_TEXT, "unsorted"]), text)
    return labels.to_numpy(object)
