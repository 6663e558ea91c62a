"""``--sync``: which column of pulse times is which clock, and the line that maps each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.sources.headings import Heading, words
from ntm_nwb.sources.numerals import is_number
from ntm_nwb.sources.pulses import SAME_CLOCK, Line, fit_pulses
from ntm_nwb.sources.sheets import Sheet, read_sheet

RECORDING = {"recording", "ephys", "spikes", "spike", "neural", "probe", "sorting", "nwb"}
BEHAVIOUR = {"behaviour", "behavior", "events", "event", "task"}
COUNTERS = {"pulse", "index", "id", "n", "number", "trial", "pulsenumber", "pulseid"}
FILLERS = {"time", "times", "clock", "pulse", "pulses", "sync", "t"}


@dataclass(frozen=True)
class Clocks:
    """Lines onto the clock of the first source: by source, and by column for all others."""

    sources: Mapping[str, Line] = field(default_factory=dict)
    others: Mapping[str, Line] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def record(self) -> list[dict[str, Any]]:
        return [line.record for line in (*self.sources.values(), *self.others.values())]

    def of_source(self, name: str) -> Line:
        return self.sources.get(name, SAME_CLOCK)

    def of_file(self, name: str) -> Line:
        """The clock of events or a series: the column named after it, else the general one."""
        if not self.others:
            return SAME_CLOCK
        named = [column for column in self.others if _names(column, Path(name).stem)]
        general = [column for column in self.others if BEHAVIOUR & set(words(column))]
        found = named or general or list(self.others)
        if len(found) > 1:
            raise NtmError(
                f"--sync has several clocks that {name} could be on: {listing(found)}.\n"
                f'Name its column "{Path(name).stem}", after the file.'
            )
        return self.others[found[0]]


def read_clocks(files: Sequence[Any], probes: Sequence[str], lfp: Sequence[str] = ()) -> Clocks:
    """``probes`` and ``lfp`` name the sources. The first of them gives the common clock."""
    names = [*probes, *lfp]
    lines: dict[str, Line] = {}
    others: dict[str, Line] = {}
    for file in files:
        sheet = read_sheet(file, lambda cell: False, "sync")
        reference, owners = _assign(sheet, names)
        for column, owner in owners.items():
            known, key = (lines, owner) if owner else (others, column)
            if key in known:
                raise NtmError(f'--sync gives the clock "{key}" twice.\nKeep one of its columns.')
            known[key] = fit_pulses(sheet, column, reference)
    unnamed = [column for column in others if not BEHAVIOUR & set(words(column))]
    if unnamed and (missing := [probe for probe in probes[1:] if probe not in lines]):
        raise NtmError(
            f'--sync column "{unnamed[0]}" could be the clock of the events or of {missing[0]}.\n'
            f"Name each probe's column after it ({listing(probes)}), and the events' \"behaviour\"."
        )
    notes = [line.note(name) for name, line in lines.items()]
    notes += [line.note("events and series from files") for line in others.values()]
    if files and (rest := [name for name in names[1:] if name not in lines]):
        notes.append(
            f"Without a --sync column, and taken to share the first clock: {listing(rest)}."
        )
    return Clocks(lines, others, tuple(notes))


def _assign(sheet: Sheet, names: list[str]) -> tuple[str, dict[str, str | None]]:
    """The column of the first source, and for each other column its source if it names one."""
    columns = [header for header in sheet.headers if "".join(words(header)) not in COUNTERS]
    if len(columns) > 2:  # remarks are no clock
        columns = [one for one in columns if sheet.cells[one].map(str).map(is_number).any()]
    if len(columns) < 2:
        raise NtmError(
            f"{sheet.name} has no two clocks; its columns are: {listing(sheet.headers)}.\n"
            'Give a row for each pulse and a column for each clock, as in "recording,behaviour".'
        )
    owners: dict[str, str | None] = {}
    for column in columns:
        exact = [name for name in names if _key(column) == "".join(words(name))]
        # A session's name may well hold a word like "video", but hardly one like "imec0".
        telling = len(names) > 1 or any(map(str.isdigit, column))
        telling &= _key(column) not in BEHAVIOUR
        found = exact or [name for name in names if telling and _names(column, name)]
        owners[column] = found[0] if len(found) == 1 else None
    free = [column for column in columns if owners[column] is None]
    first = [column for column in columns if owners[column] == names[0]]
    first += [column for column in free if _key(column) in RECORDING]
    if not first and len(names) == 1:
        first = [column for column in free if not BEHAVIOUR & set(words(column))]
        first = first if len(first) == 1 else [one for one in first if RECORDING & set(words(one))]
    if len(first) != 1:
        raise NtmError(
            f"cannot tell which column of {sheet.name} is the clock of {names[0]}: "
            f'{listing(columns)}.\nName that one "recording", the events\' "behaviour"'
            + (f", and the others after their sources: {listing(names[1:])}." if names[1:] else ".")
        )
    del owners[first[0]]
    return first[0], owners


def _key(column: str) -> str:
    return "".join(word for word in Heading.of(column).words if word not in FILLERS)


def _names(column: str, name: str) -> bool:
    """Whether a header is whole words of a name, as imec1 is of run_g0_imec1."""
    parts = words(name)
    runs = ("".join(parts[i:j]) for i in range(len(parts)) for j in range(i + 1, len(parts) + 1))
    return _key(column) in runs
