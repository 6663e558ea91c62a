"""Figures, findings and the HTML page, from a result alone. Only drawing imports matplotlib."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from ntm_nwb import store
from ntm_nwb.errors import NtmError
from ntm_nwb.report.summary import findings, terminal_tables
from ntm_nwb.report.topics.summary import topic_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = [
    "findings",
    "is_report",
    "plot",
    "terminal_tables",
    "topic_table",
    "write_file_report",
    "write_report",
]

MARK = b'<meta name="generator" content="ntm_nwb">'


def write_report(results: Mapping[str, xr.Dataset] | xr.Dataset, path: str | PathLike[str]) -> Path:
    """Write one self-contained HTML page for a result, or for several by name."""
    from ntm_nwb.report.page import render

    if isinstance(results, xr.Dataset) or not isinstance(results, Mapping):
        results = {str(_checked(results).attrs.get("analysis", "result")): results}
    if not results:
        raise NtmError("there is no result to report.\nGive one that an analysis returned.")
    named = {str(name): _checked(result) for name, result in results.items()}
    return store.write_text(path, render(named))


def write_file_report(results: str | PathLike[str], path: str | PathLike[str]) -> None:
    """Write the page of every result in a file."""
    from ntm_nwb.report.page import render

    # Reading under the page's lock lets the last of two writers cover both results.
    with store.atomic_write(path) as temporary:
        temporary.write_text(render(store.load(results)), encoding="utf-8")


def is_report(path: Path) -> bool:
    """Whether replacing this file with a report would lose nothing."""
    with path.expanduser().open("rb") as file:
        head = file.read(500)
    return MARK in head or not head


def plot(result: xr.Dataset, topics: int | Iterable[int] | None = None) -> dict[str, "Figure"]:
    """The figures of the report, by name. They belong to no pyplot window.

    With ``topics``, only the figures of those topics, whether they are reliable or not.
    """
    from ntm_nwb.report.canvas import styled
    from ntm_nwb.report.contents import chapter
    from ntm_nwb.report.topics.sections import chosen_pictures

    result = _checked(result)
    pictures = chapter(result).pictures if topics is None else chosen_pictures(result, topics)
    with styled():
        return {picture.name: picture.draw() for picture in pictures}


def _checked(result: object) -> xr.Dataset:
    if not isinstance(result, xr.Dataset):
        raise NtmError(
            f"a result is an xarray.Dataset, and this is a {type(result).__name__}.\n"
            "Give what an analysis returned, or one entry of ntm.load(path)."
        )
    return result
