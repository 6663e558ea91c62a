"""The one message for a plugin that returns something other than its base class asks for."""

from typing import NoReturn

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import Plugin
from ntm_nwb.plugin.registry import KINDS, kind_of


def refuse(plugin: Plugin, member: str, what: str) -> NoReturn:
    """``what`` completes "``member`` returned …"."""
    base = KINDS[kind_of(plugin)][1].__name__
    raise NtmError(
        f"{type(plugin).__name__}.{member} returned {what}.\nThis is a fault of that plugin; "
        f"help(ntm_nwb.{base}.{member}) says what it must return."
    )
