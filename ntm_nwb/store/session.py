"""The session and subject that a result, or a result file, belongs to."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

import h5py

from ntm_nwb.store.layout import MARKER
from ntm_nwb.store.names import readable

SUBJECT_FIELDS = (
    "age",
    "age__reference",
    "date_of_birth",
    "description",
    "genotype",
    "sex",
    "species",
    "strain",
    "subject_id",
    "weight",
)
NO_DESCRIPTION = "Results of ntm_nwb. The source gave no description of its session."


@dataclass(frozen=True)
class Session:
    """What is known; the rest is None or empty."""

    start: datetime | None = None
    reference: datetime | None = None
    description: str = ""
    subject: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_result(cls, text: object) -> Self:
        """From a result's attribute ``session``, which in a stranger's Dataset may be anything."""
        try:
            given = json.loads(text) if isinstance(text, str) else text
        except ValueError:
            return cls()
        return cls._of_fields(given) if isinstance(given, dict) else cls()

    @classmethod
    def of_file(cls, file: h5py.File) -> Self:
        given, group = _texts(file), file.get("general/subject", {})
        given["subject"] = _texts(group)
        if "age" in group:
            given["subject"]["age__reference"] = group["age"].attrs.get("reference")
        if not file[MARKER].attrs["session_start_known"]:
            placeholder = given.pop("session_start_time")
            if given["timestamps_reference_time"] == placeholder:
                del given["timestamps_reference_time"]
        if given["session_description"] == NO_DESCRIPTION:
            del given["session_description"]
        return cls._of_fields(given)

    @classmethod
    def _of_fields(cls, given: dict[str, Any]) -> Self:
        subject = given["subject"] if isinstance(given.get("subject"), dict) else {}
        texts = {key: readable(subject[key]) for key in SUBJECT_FIELDS if subject.get(key)}
        return cls(
            parse_time(given.get("session_start_time")),
            parse_time(given.get("timestamps_reference_time")),
            readable(given.get("session_description") or ""),
            {key: text for key, text in texts.items() if text.strip()},
        )

    def conflict(self, new: "Session") -> str | None:
        """How ``new`` is known to be another session, if it is."""
        if self.start and new.start and self.start != new.start:
            return f"a session that began at {self.start}, and this one began at {new.start}"
        ours, theirs = self.subject.get("subject_id"), new.subject.get("subject_id")
        if ours and theirs and ours != theirs:
            return f'subject "{ours}", and this one is of subject "{theirs}"'
        return None

    def completed_by(self, new: "Session") -> "Session":
        return Session(
            self.start or new.start,
            self.reference or new.reference,
            self.description or new.description,
            new.subject | self.subject,
        )


def parse_time(text: object) -> datetime | None:
    """An ISO time. One without a zone is UTC, so that a file does not depend on the machine."""
    try:
        time = datetime.fromisoformat(str(text).strip())
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _texts(group: h5py.Group) -> dict[str, Any]:
    scalars = {name: item for name, item in group.items() if getattr(item, "shape", None) == ()}
    return {name: readable(item[()]) for name, item in scalars.items()}
