"""What a page is made of. Each kind of block has a macro of its name in templates/blocks.html."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Prose(NamedTuple):
    text: str
    tone: str = ""  # "aside" or "caution"


class Points(NamedTuple):
    items: Sequence[str]
    tone: str = ""  # "lead" for the findings


class Facts(NamedTuple):
    values: dict[str, str]


class Tag(NamedTuple):
    """A name with its colour, and the key of its section if it has one."""

    text: str
    colour: str
    section: str = ""


class Table(NamedTuple):
    rows: Sequence[dict[str, str | Tag]]
    caption: str = ""


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    draw: Callable[[], "Figure"]


class Ranking(NamedTuple):
    title: str
    bars: Sequence[tuple[str, str, float]]  # a text, a note, and a share of the longest bar


class Download(NamedTuple):
    name: str
    about: str
    frame: pd.DataFrame


Block = Prose | Points | Facts | Table | Picture | Ranking | Download


class Section(NamedTuple):
    key: str
    title: str
    blocks: Sequence[Block]
    colour: str = ""  # makes it a card within the section before it


@dataclass
class Chapter:
    """All that the page says of one result, or one analysis' part of that."""

    sections: list[Section] = field(default_factory=list)
    shown: set[str] = field(default_factory=set)  # variables that need no generic plot
    facts: dict[str, str] = field(default_factory=dict)  # for "What was analysed"
    methods: list[str] = field(default_factory=list)
    citations: list[str] = field(default_factory=list)

    @property
    def pictures(self) -> list[Picture]:
        blocks = (block for section in self.sections for block in section.blocks)
        return [block for block in blocks if isinstance(block, Picture)]
