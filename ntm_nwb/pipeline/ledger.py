"""What the result files in a folder hold, and which source each belongs to.

The results themselves are the record: each carries a mark of what made it. An entry only caches
that, with the findings, and is written last, so that it also says that the report is up to date.
"""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ntm_nwb import store
from ntm_nwb.errors import NtmError
from ntm_nwb.pipeline.findings import summarise
from ntm_nwb.pipeline.inputs import Input, signature

MARK = "pipeline"  # the attribute of a result
SUFFIX = ".ntm.nwb"


class Entry(NamedTuple):
    # By name: ``mark`` (source, signature, fingerprint), and if marked ``summary``, ``findings``.
    results: dict[str, dict[str, Any]]
    reported: bool

    @property
    def sources(self) -> set[str]:
        return {one["mark"]["source"] for one in self.results.values() if one["mark"]}


def mark(source: Input, fingerprint: str) -> dict[str, str]:
    return {"source": source.key, "signature": source.signature, "fingerprint": fingerprint}


def read_entry(path: Path) -> Entry:
    with suppress(OSError, ValueError, KeyError):
        cached = json.loads(_cache(path).read_text(encoding="utf-8"))
        if cached["file"] == signature([path]):
            return Entry(cached["results"], path.with_suffix(".html").is_file())
    results = {}
    with suppress(NtmError):  # a file that is missing or unreadable holds nothing of ours
        for name, result in store.load(path).items():
            own = json.loads(result.attrs.get(MARK, "{}"))
            results[name] = {"mark": own, **(summarise(result) if own else {})}
    return Entry(results, False)


def write_entry(path: Path) -> None:
    cached = {"file": signature([path]), "results": read_entry(path).results}
    _cache(path).parent.mkdir(exist_ok=True)
    store.write_text(_cache(path), json.dumps(cached))


def result_paths(inputs: list[Input], folder: Path) -> list[Path]:
    """A file directly in the folder for each source: the one it has, or a name that is free."""
    existing = sorted(folder.glob(f"*{SUFFIX}"))
    owned = {source: path for path in existing for source in read_entry(path).sources}
    taken = {path.name.lower() for path in existing}  # some disks ignore letter case
    for one in inputs:
        if one.key not in owned:
            *_, parent, stem = ["", *map(_safe, re.split(r"[/\\]", one.identity))]
            names = (f"{name}{SUFFIX}" for name in (stem, f"{parent}_{stem}", f"{stem}-{one.key}"))
            owned[one.key] = folder / next(name for name in names if name.lower() not in taken)
            taken.add(owned[one.key].name.lower())
    return [owned[one.key] for one in inputs]


def _safe(name: str) -> str:
    """An asset's path is a stranger's text, and must make a plain file name on any system."""
    stem = re.sub(r"(\.nwb|\.zarr|\.nii|\.gz)+$", "", name, flags=re.IGNORECASE)
    return re.sub(r"[^\w+=.-]", "_", stem).strip(".-").encode()[:100].decode(errors="ignore") or "_"


def _cache(path: Path) -> Path:
    return path.parent / ".ntm" / f"{path.name}.json"
