"""Which text and which names HDF5 and NWB accept."""

import re
from collections.abc import Mapping
from typing import Any, TypeGuard

# hdmf keeps a group's attributes and its children under one set of names.
RESERVED = frozenset({"description", "name", "namespace", "neurodata_type", "object_id"})

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_NOT_IN_NAMES = re.compile(r"[/\\:\x00-\x1f\x7f\ud800-\udfff]|^[.\s]|\s\Z")


def is_text(value: object) -> TypeGuard[str]:
    """Whether HDF5 can hold ``value`` as a string: it must be UTF-8 without NUL."""
    return isinstance(value, str) and not _NOT_TEXT.search(value)


def readable(value: object) -> str:
    """``value`` as text for people, which need not lead back to it."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return _NOT_TEXT.sub("\ufffd", text)


def text_of(attrs: Mapping[Any, Any], key: str) -> str | None:
    """An attribute for people to read, if it is there and is text."""
    return readable(attrs[key]) if isinstance(attrs.get(key), str) else None


def is_name(name: object) -> TypeGuard[str]:
    """Whether ``name`` can name an NWB object as it is."""
    return isinstance(name, str) and name not in {"", *RESERVED} and not _NOT_IN_NAMES.search(name)


def claim(wanted: str, taken: set[str]) -> str:
    """The nearest legal name that is not ``taken``; it is added to ``taken``."""
    name = _NOT_IN_NAMES.sub("_", wanted)
    while name in taken or not is_name(name):
        name += "_"
    taken.add(name)
    return name
