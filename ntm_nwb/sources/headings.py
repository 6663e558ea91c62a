"""What the header of a time column says: its name in any spelling, and its unit."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.numerals import PER_SECOND
from ntm_nwb.sources.sheets import Sheet

COUNTED = ("sample", "samples", "frame", "frames", "ticks", "index", "idx")


@dataclass(frozen=True)
class Heading:
    words: tuple[str, ...]
    unit: str = ""

    @classmethod
    def of(cls, header: str) -> "Heading":
        parts = words(header)
        if len(parts) < 2 or parts[-1] not in (*PER_SECOND, *COUNTED):
            return cls(parts)
        return cls(parts[:-2] if parts[-2] == "in" else parts[:-1], parts[-1])

    @property
    def stem(self) -> str:
        """``start`` for Start Time, start_times, t_start and startTime (ms)."""
        return re.sub(
            r"^(?:time|t)(?=start|stop|end|on|off)|(?<=.)times?$", "", "".join(self.words)
        )


def words(text: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return tuple(re.findall(r"[^\W_]+", spaced.lower()))


def find_column(sheet: Sheet, stems: Collection[str]) -> str | None:
    """The column with the earliest of these stems. Of two, one in seconds is taken."""
    for stem in stems:
        found = [header for header in sheet.headers if Heading.of(header).stem == stem]
        found = [one for one in found if Heading.of(one).unit not in COUNTED] or found
        found = [one for one in found if PER_SECOND.get(Heading.of(one).unit) == 1] or found
        if len(found) > 1:
            raise NtmError(
                f'{sheet.name} has both "{found[0]}" and "{found[1]}".\nRename or delete one.'
            )
        if found:
            return found[0]
    return None


def seconds(sheet: Sheet, header: str, unit: str = "") -> np.ndarray:
    """A column in seconds. ``unit`` holds if its header names none."""
    unit = Heading.of(header).unit or unit or "s"
    if unit in COUNTED:
        raise NtmError(
            f'column "{header}" of {sheet.name} counts {unit}, at a rate that the file does not '
            "give.\nDivide it by the sampling rate, and name it as seconds."
        )
    return sheet.numbers(header) / PER_SECOND[unit]
