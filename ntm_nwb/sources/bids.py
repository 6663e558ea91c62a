"""The files that BIDS naming ties to a run, and what they say of its repetition time."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.sources.nifti_files import Image, stem_of
from ntm_nwb.sources.sheets import read_text

PER_SECOND = {16: 1e3, 24: 1e6}  # by NIfTI's code for the unit of time
SHORTEST_TR, LONGEST_TR = 0.01, 100.0  # seconds


def companions(run: Image, suffix: str) -> list[Path]:
    """The files that end in ``suffix`` and apply to a run, the nearest and most specific first.

    One applies if every other part of its name is also in the run's.
    """
    own, found = _parts(stem_of(run.name)), []
    for folder in _folders(run.path.parent) if run.path else ():
        named = {
            path: _parts(path.name[: -len(suffix)])
            for path in sorted(folder.glob("*"))
            if f"_{path.name.lower()}".endswith(f"_{suffix.lower()}")
        }
        fitting = [path for path, parts in named.items() if parts <= own]
        found += sorted(fitting, key=lambda path: -len(named[path]))
    return found


def shared_name(runs: Sequence[Image]) -> str:
    """The parts of their names that all runs share; failing that, the first one's."""
    first, *others = (stem_of(run.name).split("_") for run in runs)
    return "_".join([part for part in first if all(part in one for one in others)] or first)


def repetition_time(runs: Sequence[Image], given: float | None, notes: list[str]) -> float:
    """Seconds between volumes: as ``given``, else from the sidecars, else from the headers."""
    if given is not None:
        if given >= LONGEST_TR:
            raise NtmError(
                f"--tr {given:g} looks like milliseconds.\nGive seconds: --tr {given / 1e3:g}."
            )
        return given
    found = [_of_run(run, notes) for run in runs]
    if max(found) > 1.001 * min(found):
        each = dict(zip(found[::-1], runs[::-1], strict=True))
        times = listing(f"{tr:g} s in {run.name}" for tr, run in reversed(each.items()))
        raise NtmError(
            f"the runs differ in their repetition time: {times}.\nAnalyse them apart or, if a "
            "header is wrong, give the right one with --tr SECONDS."
        )
    return found[0]


def _of_run(run: Image, notes: list[str]) -> float:
    tr, origin = run.step / PER_SECOND.get(run.time_code, 1), f"the header of {run.name}"
    if stated := _stated(run):
        if abs(stated[0] - tr) > 0.01 * stated[0]:
            notes.append("Sidecars and headers differ on the repetition time; the sidecars count.")
        tr, origin = stated
    elif tr == 1 and not run.time_code:
        notes.append("The repetition time of 1 s may be a header's default; --tr sets another.")
    if LONGEST_TR <= tr < 1e3 * LONGEST_TR:
        notes.append(f"A repetition time of {tr:g} was taken as milliseconds; --tr sets another.")
        return tr / 1e3
    if not SHORTEST_TR <= tr < LONGEST_TR:
        raise NtmError(
            f"{origin} gives a repetition time of {tr:g} s: it is missing, or seconds and "
            "milliseconds are mixed up.\nGive the right one with --tr SECONDS."
        )
    return tr


def _stated(run: Image) -> tuple[float, str] | None:
    for path in companions(run, stem_of(run.name).rpartition("_")[2] + ".json"):
        text = read_text(path)
        try:
            if (tr := json.loads(text).get("RepetitionTime")) is not None:
                return float(tr), path.name
        except (ValueError, TypeError, AttributeError) as error:
            raise NtmError(
                f"cannot read RepetitionTime from {path.name} ({error}).\n"
                "Repair that file, or give the repetition time with --tr SECONDS."
            ) from error
    return None


def _parts(stem: str) -> set[str]:
    """run-01 and run-1 are one run."""
    return {re.sub(r"^run-0+(?=\d)", "run-", part) for part in stem.lower().split("_") if part}


def _folders(folder: Path) -> Iterator[Path]:
    """Up to the top of the data set; then, from ``derivatives``, the same ones of the raw data."""
    top, inner = folder, list[str]()
    while top.name == "func" or top.name.startswith(("sub-", "ses-")):
        top, inner = top.parent, [top.name, *inner]
    raw = [one.parent for one in (top, top.parent) if one.name == "derivatives"]
    for root in (top, *raw):
        for depth in range(len(inner), -1, -1):
            yield root.joinpath(*inner[:depth])
