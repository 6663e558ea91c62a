"""The ndx-ntm types, loaded on first use."""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import pynwb
from hdmf.build import TypeMap

from ntm_nwb.store.layout import NAMESPACE

_LOADING = Lock()


class Extension(NamedTuple):
    type_map: TypeMap
    LabelledArray: Any
    NtmResult: Any
    NtmResultFile: Any


def extension() -> Extension:
    with _LOADING:  # two threads must not each make classes of their own
        return _load()


@cache
def _load() -> Extension:
    package = Path(__file__).parents[1]
    schemas = package / "schemas" if (package / "schemas").is_dir() else package.parent / "schemas"
    # A copy: what joins pynwb's own map is cached into every file that the process writes.
    type_map = pynwb.get_type_map()
    type_map.load_namespaces(str(schemas / f"{NAMESPACE}.namespace.yaml"))
    classes = [type_map.get_dt_container_cls(name, NAMESPACE) for name in Extension._fields[1:]]
    return Extension(type_map, *classes)
