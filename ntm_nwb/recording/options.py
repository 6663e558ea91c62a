"""Parameters as a frozen model: one definition gives keywords, flags, help and provenance."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from ntm_nwb.errors import NtmError, listing, suggestion


class Options(BaseModel):
    """Fields are parameters, and the docstring under each field is its help."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Check ``values``. A mistake names the option, with ``prefix``, its value and the rule."""
        for name in values.keys() - cls.model_fields.keys():
            known = [prefix + field for field in cls.model_fields]
            raise NtmError(
                f'no option "{prefix}{name}".\n'
                f"There are: {listing(known)}.{suggestion(prefix + name, known)}"
            )
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            name = "".join(map(str, first["loc"][:1]))
            flag = "--" + f"{prefix}{name}".replace("_", "-").rstrip("-")
            given = "is missing" if first["type"] == "missing" else f"cannot be {first['input']!r}"
            about = name in cls.model_fields and cls.model_fields[name].description
            about = " ".join(["", *about.split()]) if about else ""
            raise NtmError(f"{flag} {given}.\n{first['msg']}.{about}") from None


def _several(value: Any) -> Any:
    return () if value is None else value if isinstance(value, list | tuple) else (value,)


def _pairs(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    if not all(isinstance(text, str) and "=" in text for text in _several(value)):
        raise ValueError("write NAME=VALUE")
    pairs = (text.partition("=") for text in _several(value))
    return {name.strip(): given.strip() for name, _, given in pairs}


Several = BeforeValidator(_several)  # one value, or a list of them
Pairs = BeforeValidator(_pairs)  # a mapping, or NAME=VALUE texts as the command line gives them
