"""Numbers and users' names as short text."""

import math
import unicodedata
from collections.abc import Iterable
from itertools import accumulate

MISSING = "–"
SMALLEST_Q = 0.001  # smaller values are extrapolated from surrogates; the downloads hold them


def shorten(value: object, most: int = 40) -> str:
    """One printable line of ``most`` columns. The end stays, since names often differ there."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text = "".join(char if char.isprintable() else " " for char in text)
    if _fitting(text, most) == len(text):
        return text
    head, tail = _fitting(text, most - 1 - most // 3), _fitting(text[::-1], most // 3)
    return f"{text[:head]}…{text[len(text) - tail :]}"


def _fitting(text: str, columns: int) -> int:
    widths = (1 + (unicodedata.east_asian_width(char) in "WF") for char in text[: columns + 1])
    return sum(width <= columns for width in accumulate(widths))


def number(value: float) -> str:
    if not math.isfinite(value):
        return MISSING
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value + 0:.3g}").replace("-", "−")


def exact(value: float) -> str:
    return f"{value:.6g}".replace("-", "−")


def percent(share: float) -> str:
    return f"{share:.0%}" if math.isfinite(share) else MISSING


def decimal(value: float) -> str:
    return f"{value:.2f}" if math.isfinite(value) else MISSING


def seconds(value: float) -> str:
    if not math.isfinite(value):
        return MISSING
    return f"{number(value * 1000)} ms" if value < 1 else f"{number(value)} s"


def q_cell(q: float) -> str:
    if not math.isfinite(q):
        return MISSING
    return f"<{SMALLEST_Q}" if q < SMALLEST_Q else f"{q:.2g}"


def q_text(q: float, name: str = "q") -> str:
    if not math.isfinite(q):
        return "not tested"
    return f"{name} < {SMALLEST_Q}" if q < SMALLEST_Q else f"{name} = {q_cell(q)}"


def when(condition: object, text: str) -> str:
    return text if condition else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{when(count != 1, 's')}"


def joined(items: Iterable[str], most: int = 12) -> str:
    """``a, b and c``, cut short after ``most``."""
    names = list(items)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def with_units(name: str, units: object) -> str:
    return f"{shorten(name, 28)} ({shorten(units, 14)})" if str(units) else shorten(name, 36)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return f"{capital(text)}."
