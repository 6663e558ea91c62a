"""Whether a result may be saved in a file, and what the file must keep."""

from pathlib import Path
from typing import NamedTuple

import h5py

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.store import layout
from ntm_nwb.store.atomic import AnyPath, writable
from ntm_nwb.store.names import RESERVED, is_name
from ntm_nwb.store.session import SUBJECT_FIELDS, Session

ELSEWHERE = "Write to another file with -o."

# All that a save writes anew or carries over, apart from the results and empty groups.
_REWRITTEN = {
    "file_create_date",
    "identifier",
    "session_description",
    "session_start_time",
    "specifications",
    "timestamps_reference_time",
    layout.MARKER,
    *(f"general/subject/{field}" for field in SUBJECT_FIELDS),
}


class Plan(NamedTuple):
    """The results to carry over, the new one's place among them, and the file's session."""

    kept: list[str]
    position: int
    session: Session


def check_target(
    path: AnyPath, name: str, *, overwrite: bool = False, session: str | None = None
) -> None:
    """Raise the ``NtmError`` that ``save`` would, before the result is computed.

    Give ``session``, the result's attribute of that name, to check it against the file's too.
    """
    writable(path)
    plan(Path(path).expanduser(), name, overwrite, Session.of_result(session))


def plan(path: Path, name: str, overwrite: bool, session: Session) -> Plan:
    if not is_name(name):
        raise NtmError(
            f"{name!r} cannot name a result. Give a --name without slashes, colons, a leading "
            f"dot or spaces at its ends, and other than {listing(sorted(RESERVED))}."
        )
    if not path.exists():
        return Plan([], 0, session)
    with layout.opened(path, f"It is left as it is. {ELSEWHERE}") as file:
        positions = {key: group.attrs["position"] for key, group in layout.results(file).items()}
        _check_ours(file, path, list(positions))
        existing = Session.of_file(file)
    kept = [other for other in positions if other != name]
    if kept and (conflict := existing.conflict(session)):
        raise NtmError(f"{path} holds results of {conflict}. {ELSEWHERE}")
    if name in positions and not overwrite:
        raise NtmError(
            f'{path} already has a result named "{name}". '
            "Replace it with --overwrite, or keep both with another --name."
        )
    position = positions.get(name, max(positions.values(), default=-1) + 1)
    return Plan(kept, int(position), existing.completed_by(session) if kept else session)


def _check_ours(file: h5py.File, path: Path, names: list[str]) -> None:
    if layout.MARKER not in file:
        raise NtmError(f"{path} is not a result file, and ntm changes no other file. {ELSEWHERE}")
    known = _REWRITTEN | {f"{layout.RESULTS}/{name}" for name in names}
    if added := _strangers(file, "", known):
        raise NtmError(
            f"another program has added to {path} ({listing(added, 3)}), and saving there "
            f"would lose that. {ELSEWHERE}"
        )


def _strangers(group: h5py.Group, prefix: str, known: set[str]) -> list[str]:
    found = []
    for name, member in group.items():
        path = prefix + name
        if path in known:
            continue
        is_folder = isinstance(member, h5py.Group) and "neurodata_type" not in member.attrs
        if is_folder or path in (layout.RESULTS, "general/subject"):
            found += _strangers(member, f"{path}/", known)
        else:
            found.append(path)
    return found
