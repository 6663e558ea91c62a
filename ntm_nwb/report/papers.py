"""The papers that the core cites, and how any reference is cited in a sentence."""

import re

from ntm_nwb.report.wording import joined

PAPER = (
    "Hathway P, Goodman DFM (2019). Neural topic modelling. "
    "Conference on Cognitive Computational Neuroscience."
)
BENJAMINI_HOCHBERG = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57, 289-300."
)
BENJAMINI_YEKUTIELI = (
    "Benjamini Y, Yekutieli D (2001). The control of the false discovery rate in multiple "
    "testing under dependency. Annals of Statistics 29, 1165-1188."
)


def cite(citation: str) -> str:
    """``Blei et al., 2003`` for a full reference; nothing if it has another form."""
    found = re.match(r"([^()]+) \((\d{4})\)", citation)
    if not found:
        return ""
    authors = [author.strip().rsplit(" ", 1)[0] for author in found[1].split(",")]
    return f"{joined(authors) if len(authors) < 3 else f'{authors[0]} et al.'}, {found[2]}"
