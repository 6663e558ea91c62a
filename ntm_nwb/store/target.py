"""Whether a result may be saved in a file, and what the file must keep."""

from pathlib import Path
from typing import NamedTuple

import h5py
import xarray as xr

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.store import layout, source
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
    layout.SPECIFICATIONS,
    "timestamps_reference_time",
    layout.MARKER,
    *(f"general/subject/{field}" for field in SUBJECT_FIELDS),
}


class Plan(NamedTuple):
    """The results to carry over, the new one's place among them, and the file's session.

    In a source, nothing is carried over, and the result is linked to ``units_table``.
    """

    kept: list[str]
    position: int
    session: Session
    units_table: str | None = None


def check_target(
    path: AnyPath,
    name: str,
    *,
    overwrite: bool = False,
    into: bool = False,
    session: str | None = None,
) -> None:
    """Raise the ``NtmError`` that ``save`` would, before the result is computed.

    Give ``session``, the result's attribute of that name, to check it against a result file's too.
    """
    if into:
        plan_into(path, name, overwrite)
    else:
        writable(path)
        plan(Path(path).expanduser(), name, overwrite, Session.of_result(session))


def plan(path: Path, name: str, overwrite: bool, session: Session) -> Plan:
    check_name(name)
    if not path.exists():
        return Plan([], 0, session)
    with layout.opened(path, f"It is left as it is. {ELSEWHERE}") as file:
        names = list(layout.results(file))
        _check_ours(file, path, names)
        existing = Session.of_file(file)
        kept = [other for other in names if other != name]
        if kept and (conflict := existing.conflict(session)):
            raise NtmError(f"{path} holds results of {conflict}. {ELSEWHERE}")
        position = _position(file, path, name, overwrite)
    return Plan(kept, position, existing.completed_by(session) if kept else session)


def plan_into(given: AnyPath, name: str, overwrite: bool, result: xr.Dataset | None = None) -> Plan:
    check_name(name)
    source.check_file(given)
    path = Path(given).expanduser()
    with layout.opened(path, "It is left as it is.") as file:
        source.check_contents(file, path, name)
        table = None if result is None else source.own_units_table(file, path, result)
        return Plan([], _position(file, path, name, overwrite), Session(), table)


def check_name(name: object) -> None:
    if not is_name(name):
        raise NtmError(
            f"{name!r} cannot name a result. Give a --name without slashes, colons, a leading "
            f"dot or spaces at its ends, and other than {listing(sorted(RESERVED))}."
        )


def _position(file: h5py.File, path: Path, name: str, overwrite: bool) -> int:
    positions = {key: group.attrs["position"] for key, group in layout.results(file).items()}
    if name in positions and not overwrite:
        raise NtmError(
            f'{path} already has a result named "{name}". '
            "Replace it with --overwrite, or keep both with another --name."
        )
    return int(positions.get(name, max(positions.values(), default=-1) + 1))


def _check_ours(file: h5py.File, path: Path, names: list[str]) -> None:
    if layout.MARKER not in file:
        raise NtmError(
            f"{path} is not a result file, and ntm changes a source only with --into. {ELSEWHERE}"
        )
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
