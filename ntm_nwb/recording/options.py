"""Parameters as a frozen model: one definition gives keywords, flags, help and provenance."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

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
            raise NtmError(f"{flag} {given}.\n{first['msg']}.") from None
