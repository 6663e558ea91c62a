"""Where a group of an NWB file lies, and the group interface that every kind of file offers.

A place holds no handle, so it can be sent to a worker; each read opens it anew.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol, Self

import h5py
import numpy as np

# What h5py, zarr and numpy raise over a damaged or malformed object.
DAMAGE = (OSError, LookupError, RuntimeError, ValueError, TypeError, AttributeError)


class Place(Protocol):
    @property
    def name(self) -> str:
        """The file's base name, for messages."""

    def at(self, key: str) -> Self:
        """The group at the path ``key`` under this one."""

    def open(self) -> AbstractContextManager[Any]:
        """An h5py group or a ``Group``. Whatever goes wrong in reading becomes one message."""


class Group(Mapping[str, Any], ABC):
    """The part of an h5py group that we use. A reference in ``attrs`` is its target's path."""

    attrs: Mapping[str, Any]

    @abstractmethod
    def child(self, name: str) -> Any:
        """A group or an array, with links followed; KeyError if there is none."""

    def __getitem__(self, key: str) -> Any:
        name, _, rest = key.strip("/").partition("/")
        return self.child(name)[rest] if rest else self.child(name)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def is_array(node: Any) -> bool:
    """Whether this is an array that can be read safely."""
    return hasattr(node, "shape") and getattr(node, "readable", True)


def walk(root: Any, key: str, depth: int = 6) -> Iterator[tuple[str, Any]]:
    """Groups at and under ``key``, neither inside tables and series nor behind links."""
    if isinstance(root, h5py.Group) and not isinstance(root.get(key, getlink=True), h5py.HardLink):
        return
    group = root.get(key)
    if isinstance(group, h5py.Group | Group):
        yield key, group
        if depth and "colnames" not in group.attrs and not is_series(group):
            for name in group:
                yield from walk(root, f"{key}/{name}", depth - 1)


def is_series(group: Any) -> bool:
    timed = "timestamps" in group or "starting_time" in group
    return timed and is_array(data := group.get("data")) and bool(data.shape) and data.shape[0] > 0


def kind(group: Any) -> str:
    return text(group.attrs.get("neurodata_type", ""))


def target(array: Any) -> str:
    """The path of the table into which a region points."""
    table = array.attrs["table"]
    return (array.file[table].name if isinstance(array, h5py.Dataset) else table).strip("/")


def text(value: Any) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)


def scalar(group: Any, name: str) -> str:
    """A dataset of one value as text; empty if there is none."""
    data = group.get(name)
    values = np.ravel(data[()]) if is_array(data) else np.empty(0)
    return text(values[0]) if len(values) else ""


def by_short_name(found: Mapping[str, Any]) -> dict[str, Any]:
    """Keyed by name, or by path where a name repeats."""
    short = [key.rpartition("/")[2] for key in found]
    return {
        name if short.count(name) == 1 or key == f"intervals/{name}" else key: found[key]
        for name, key in zip(short, found, strict=True)
    }
