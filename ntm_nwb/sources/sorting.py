"""What a spike sorter gave for one probe, whichever format it came in."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ntm_nwb.errors import NtmError


@dataclass(frozen=True, eq=False)
class Clock:
    """Turns the sample numbers of one segment into seconds."""

    rate: float
    start: float = 0.0
    samples: int | None = None  # unknown without the recording
    vector: Callable[[], Any] | None = None  # opens the time of every sample, where it is stored

    def __post_init__(self) -> None:
        if not 0 < self.rate < np.inf:
            raise ValueError(f"the sampling rate is {self.rate}")

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        if self.vector is None or not len(samples):
            return samples / self.rate + self.start
        stored = self.vector()
        inside = samples.clip(0, stored.shape[0] - 1)  # sorters place a few spikes past the end
        return np.asarray(stored[inside], np.float64) + (samples - inside) / self.rate

    @property
    def span(self) -> tuple[float, float] | None:
        if self.samples is None:
            return None
        first, last = self(np.array([0, self.samples]))
        return float(first), float(last)


@dataclass(frozen=True, eq=False)
class Sorting:
    format: str
    columns: Mapping[str, np.ndarray]  # ``id`` and whatever else is known of each unit
    trains: Sequence[Any]  # [segment][slice of units]: lists of sorted seconds
    spans: Sequence[tuple[float, float] | None]  # of each segment, where its duration is known
    notes: tuple[str, ...] = ()
    origins: Mapping[str, str] = field(default_factory=dict)  # of the columns that were derived

    def outline(self, segment: int) -> np.ndarray:
        """(unit, 3): its number of spikes, and the first and the last if it has any."""
        trains = self.trains[segment]
        if not isinstance(trains, list):  # they are still on disk
            return trains.outline
        facts = [(len(one), one[0], one[-1]) if len(one) else (0, 0, 0) for one in trains]
        return np.reshape(facts, (-1, 3))

    def extent(self, segment: int) -> tuple[float, float]:
        """The segment's span, or failing that from its first spike to its last."""
        if span := self.spans[segment]:
            return span
        outline = self.outline(segment)
        ends = outline[outline[:, 0] > 0, 1:].ravel().tolist()
        return float(min(ends, default=0)), float(max(ends, default=0))

    @property
    def fingerprint(self) -> str:
        """Depends on the ids and the spikes, and not on the format, the clock or the labels."""
        outlines = [self.outline(segment) for segment in range(len(self.trains))]
        counts = [outline[:, 0].astype(int).tolist() for outline in outlines]
        lengths = [round(float(last - first), 2) for count, first, last in outlines[0] if count]
        facts = (self.columns["id"].astype(str).tolist(), counts, lengths)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def by_unit(times: np.ndarray, rows: np.ndarray, units: int) -> list[np.ndarray]:
    """Each unit's sorted times, from the time and the unit's row of every spike."""
    if len(times) != len(rows) or (len(rows) and not 0 <= rows.min() <= rows.max() < units):
        raise ValueError("its spikes and their units do not match")
    # numpy sorts 16-bit numbers by radix, several times faster than wider ones.
    order = np.argsort(rows.astype(np.min_scalar_type(units)), kind="stable")
    trains = np.split(times[order], np.cumsum(np.bincount(rows, minlength=units)))[:units]
    for train in trains:
        train.sort(kind="stable")
    return trains


def load_npy(path: Path) -> np.ndarray:
    """Mapped into memory, which Python objects cannot be: nothing is ever unpickled."""
    with reading(path):
        return np.lib.format.open_memmap(path, mode="r")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading a sorter's files becomes one message."""
    try:
        yield
    except NtmError:
        raise
    except OSError as error:
        raise NtmError(
            f"cannot read {error.filename or path}: {error.strerror or error}.\n"
            "Check that the folder was copied whole."
        ) from error
    except (ValueError, LookupError, TypeError, EOFError, RuntimeError, BadZipFile) as error:
        if "Python objects" in str(error) or "allow_pickle" in str(error):
            raise NtmError(
                f"{path} holds pickled objects, and loading those could run any code.\n"
                "Save it again as plain numbers or text."
            ) from error
        raise NtmError(
            f"{path} is cut short or damaged ({error!r}).\nCopy or save it again."
        ) from error
