"""NWB in Zarr, v2 and v3, as hdmf-zarr lays it out.

The hierarchy comes from the JSON documents, and zarr is given one array at a time: it would
unpickle, or fail on, the object references that old stores hold.
"""

import json
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from ntm_nwb.errors import NtmError
from ntm_nwb.sources import http
from ntm_nwb.sources.places import DAMAGE, Group

MOST_LINKS = 8  # in a row; more is a loop


@dataclass(frozen=True)
class Zarr:
    name: str
    root: Path | http.Address
    key: str = ""

    def at(self, key: str) -> Self:
        return replace(self, key=f"{self.key}/{key}".strip("/"))

    @contextmanager
    def open(self) -> Iterator[Any]:
        try:
            top = _node(self.root, "")
            yield top[self.key] if self.key else top
        except NtmError:
            raise
        except DAMAGE as error:
            raise NtmError(
                f"{self.root} is damaged and cannot be read ({error}).\n"
                "Download or export it again."
            ) from error


def is_store(folder: Path) -> bool:
    return (folder / ".zgroup").is_file() or (folder / "zarr.json").is_file()


class _Group(Group):
    def __init__(self, root: Path | http.Address, key: str, attrs: Any, hops: int) -> None:
        self.root, self.key, self.attrs, self.hops = root, key, attrs, hops
        links = attrs.get("_LINKS") or attrs.get("zarr_link") or []
        self.links = {one["name"]: one["path"] for one in links if one.get("source", ".") == "."}

    def __iter__(self) -> Iterator[str]:
        if isinstance(self.root, Path):
            names = {path.name for path in (self.root / self.key).iterdir() if path.is_dir()}
        else:
            folders = (key.rpartition("/")[0].rpartition("/") for key in _consolidated(self.root))
            names = {name for parent, _, name in folders if parent == self.key and name}
        return iter(sorted(names))  # without links, whose targets are listed where they lie

    def child(self, name: str) -> Any:
        key = self.links.get(name, f"{self.key}/{name}").strip("/")
        hops = self.hops + (name in self.links)
        if ".." in key.split("/") or hops > MOST_LINKS:
            raise KeyError(name)
        return _node(self.root, key, hops)


class _Array:
    def __init__(self, root: Path | http.Address, key: str, document: Any, attrs: Any) -> None:
        self.root, self.key, self.document, self.attrs = root, key, document, attrs
        self.shape = tuple(document["shape"])
        codecs = json.dumps([document.get(part) for part in ("filters", "compressor", "codecs")])
        objects = document.get("dtype") == "|O" and "vlen-" not in codecs
        self.readable = not objects and "pickle" not in codecs.lower()

    @property
    def dtype(self) -> np.dtype:
        return self._opened.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, part: Any) -> np.ndarray:
        values = np.asarray(self._opened[part])
        if self.attrs.get("_DTYPE") == "object_reference":
            return np.array([str(path).rpartition("/")[2] for path in values], object)
        return values.astype(object) if values.dtype.kind == "T" else values

    @cached_property
    def _opened(self) -> Any:
        import zarr

        if not self.readable:
            raise NtmError(
                f"{self.key} in {self.root} holds pickled objects, which could run code and are "
                "never read.\nExport the file again with plain arrays."
            )
        old = zarr.__version__.startswith("2.")
        if old and self.document["zarr_format"] == 3:
            raise NtmError(f"{self.root} is Zarr v3.\nInstall zarr 3: pip install -U zarr.")
        folder, document = self.root / self.key, self.document
        if isinstance(folder, Path) and document["zarr_format"] == 3:
            return zarr.open_array(str(folder), mode="r")  # which can read part of a shard
        if old:
            return zarr.open_array(_Chunks(folder, document, bytes), mode="r")
        if document.get("dtype") == "|O":  # zarr 3 refuses the 0 that zarr 2 wrote for text
            document = document | {"fill_value": ""}
        chunks = _Chunks(folder, document, zarr.core.buffer.cpu.Buffer.from_bytes)
        return zarr.open_array(zarr.storage.MemoryStore(chunks, read_only=True), mode="r")


class _Chunks(MutableMapping[str, Any]):
    """One array as a store. zarr sees only the document that was checked."""

    def __init__(self, address: Path | http.Address, document: Any, wrap: Any) -> None:
        self.address, self.document, self.wrap = address, document, wrap
        self.own = "zarr.json" if document["zarr_format"] == 3 else ".zarray"

    def __getitem__(self, key: str) -> Any:
        if key == self.own:
            return self.wrap(json.dumps(self.document).encode())
        if key == "zarr.json" or key.startswith(".") or not (chunk := _fetch(self.address / key)):
            raise KeyError(key)  # to zarr, a chunk that holds only the fill value
        return self.wrap(chunk)

    def __iter__(self) -> Iterator[str]:
        return iter([self.own])

    def __len__(self) -> int:
        return 1

    def __setitem__(self, key: str, value: Any = None) -> None:
        raise PermissionError("a source is read-only")

    __delitem__ = __setitem__


def _node(root: Path | http.Address, key: str, hops: int = 0) -> Any:
    def read(name: str) -> Any:
        if isinstance(root, http.Address):
            return _consolidated(root).get(f"{key}/{name}".lstrip("/"))
        return json.loads(_fetch(root / key / name) or "null")

    document = read("zarr.json") or read(".zarray") or read(".zgroup")
    if not document:
        raise KeyError(key)
    stored = document.get("attributes") or read(".zattrs") or {}
    attrs = {name: _attribute(value) for name, value in stored.items()}
    if "shape" in document:
        return _Array(root, key, document, attrs)
    return _Group(root, key, attrs, hops)


def _attribute(value: Any) -> Any:
    reference = isinstance(value, dict) and (value.get("_REFERENCE") or value.get("value"))
    return reference.get("path") if isinstance(reference, dict) else value


@lru_cache(maxsize=8)
def _consolidated(root: http.Address) -> dict[str, Any]:
    """Every document of a remote store, by path. HTTP cannot list a folder."""
    if content := _fetch(root / ".zmetadata", (403, 404)):
        return json.loads(content)["metadata"]
    top = json.loads(_fetch(root / "zarr.json") or "{}")
    if not top.get("consolidated_metadata"):
        raise NtmError(
            f"{root} is no Zarr store with consolidated metadata, which streaming needs.\n"
            "Check the address, or download the store and give its folder."
        )
    nodes = top["consolidated_metadata"]["metadata"]
    return {"zarr.json": top} | {f"{key}/zarr.json": node for key, node in nodes.items()}


def _fetch(address: Path | http.Address, absent: tuple[int, ...] = (404,)) -> bytes:
    """The content; empty if there is no such file."""
    if isinstance(address, Path):
        return address.read_bytes() if address.is_file() else b""
    reply = http.get(address)
    if reply.status != 200 and reply.status not in absent:
        raise http.refusal(address, reply.status)
    return reply.content if reply.status == 200 else b""
