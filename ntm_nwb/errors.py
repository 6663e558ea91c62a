"""The one error that a user's mistake raises, and the wording that its messages share."""

import os
import re
import shlex
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class NtmError(ValueError):
    """Bad input. The message gives the cause and the remedy; the CLI prints it as it is."""

    def __str__(self) -> str:
        # Messages quote the input, which must not bury the remedy.
        lines = super().__str__().split("\n")
        return "\n".join(one if len(one) < 2000 else f"{one[:500]}…{one[-500:]}" for one in lines)


def listing(items: Iterable[object], most: int = 30) -> str:
    """Join items for a message, cut short after ``most``."""
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most] + ["…"] * (len(shown) > most)) or "none"


def command_line(*words: str) -> str:
    """Words that can be pasted into a shell. That of Windows knows only double quotes."""
    if os.name != "nt":
        return shlex.join(words)
    return " ".join(one if re.fullmatch(r"[\w.:/\\=+-]+", one) else f'"{one}"' for one in words)


def suggestion(wrong: str, choices: Iterable[str], option: str = "") -> str:
    """`` Did you mean --option nearest?``, or nothing where no choice is close."""
    by_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(wrong.lower(), by_case, n=1)
    close = close or [choice for choice in by_case if wrong and wrong.lower() in choice]
    return f" Did you mean {f'{option} {by_case[close[0]]}'.strip()}?" if close else ""
