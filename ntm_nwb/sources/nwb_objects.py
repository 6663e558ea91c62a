"""A pynwb ``NWBFile`` behind the group interface, neither written, copied nor changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.hdf5 import Hdf5
from ntm_nwb.sources.places import DAMAGE, Group


@dataclass(frozen=True)
class InMemory:
    """Holds only its own group, so a worker that reads spikes is sent no raw data."""

    name: str
    group: Any

    @classmethod
    def of(cls, name: str, nwb: Any) -> Self:
        from hdmf.build import BuildError
        from pynwb import get_manager

        try:
            # Building for export ties no container to a file.
            return cls(name, _Group(get_manager().build(nwb, root=True, export=True)))
        except (BuildError, *DAMAGE) as error:
            raise NtmError(
                f"pynwb cannot lay out this NWBFile ({error}).\nRepair it, or give a file's path."
            ) from error

    def at(self, key: str) -> Self:
        return replace(self, group=self.group[key])

    @contextmanager
    def open(self) -> Iterator[Any]:
        try:
            yield self.group
        except NtmError:
            raise
        except DAMAGE as error:
            raise NtmError(
                f"the data of {self.name} cannot be read ({error}).\n"
                "Keep the file that the NWBFile came from open, or give its path."
            ) from error


class _Group(Group):
    def __init__(self, builder: Any) -> None:
        self.attrs = _attributes(builder)
        self.children: dict[str, Any] = {}
        linked = {name: link.builder for name, link in builder.links.items()}
        for name, one in (builder.groups | builder.datasets | linked).items():
            if not hasattr(one, "groups"):
                self.children[name] = _Array(one.data, _attributes(one))
            elif name not in linked or name == "imaging_plane":  # others could run in a circle
                self.children[name] = _Group(one)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.children))

    def child(self, name: str) -> Any:
        return self.children[name]


class _Array:
    def __init__(self, data: Any, attrs: dict[str, Any]) -> None:
        from hdmf.data_utils import AbstractDataChunkIterator, DataIO

        self.data, self.attrs = data.data if isinstance(data, DataIO) else data, attrs
        # Reading an iterator would use it up before its owner writes it.
        self.readable = not isinstance(self.data, AbstractDataChunkIterator | None)

    @cached_property
    def values(self) -> Any:
        """An array, or the lazy dataset of the file that the object was read from."""
        data = self.data
        if isinstance(getattr(data, "dtype", None), np.dtype) and data.dtype.kind != "O":
            return data
        values: Any = data[:] if hasattr(data, "shape") and data.shape else data
        if isinstance(values, list | tuple | np.ndarray) and len(values):
            first = _built(values[0])
            if hasattr(first, "name"):  # references, each of which stands for its target's name
                values = [_built(one).name for one in values]
        return np.asarray(values)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape if self.readable else ()

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, part: Any) -> np.ndarray:
        return np.asarray(self.values[part])

    def __reduce__(self) -> tuple[Any, ...]:
        data = self.values if self.readable else None
        if isinstance(data, h5py.Dataset) and (path := Path(data.file.filename)).is_file():
            data = _OnDisk(Hdf5(path.name, path.resolve(), data.name), data.shape, data.dtype)
        elif data is not None and not isinstance(data, _OnDisk):
            data = self[()]
        return _Array, (data, self.attrs)


@dataclass(frozen=True)
class _OnDisk:
    """What a worker gets in place of an open dataset."""

    place: Hdf5
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, part: Any) -> np.ndarray:
        with self.place.open() as dataset:
            return dataset[part]


def _built(value: Any) -> Any:
    """What a reference points to; any other value as it is."""
    return getattr(value, "builder", value)


def _attributes(builder: Any) -> dict[str, Any]:
    from hdmf.build import Builder

    values = {name: _built(one) for name, one in builder.attributes.items()}
    return {
        name: one.path.partition("/")[2] if isinstance(one, Builder) else one
        for name, one in values.items()
    }
