"""A folder of texts, as counts of words in passages."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.sheets import read_text

SUFFIXES = (".txt", ".text", ".md", "")
MOST_BYTES = 200_000_000
PASSAGE = 300  # words; a book is not about one thing
WORD = re.compile(r"\w+(?:-\w+)*")


def count_words(folder: Path) -> tuple[sparse.csr_array, np.ndarray]:
    """Counts (passage, word), and the words in lower case, from the commonest down."""
    from sklearn.feature_extraction.text import CountVectorizer

    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if (size := sum(path.stat().st_size for path in paths)) > MOST_BYTES:
        raise NtmError(
            f"the texts in {folder} take {size / 1e6:,.0f} MB, and the limit is "
            f"{MOST_BYTES / 1e6:,.0f} MB.\nGive a part of them, or a CSV file of vectors."
        )
    if next(_passages(paths), None) is None:
        raise NtmError(
            f"{folder} holds no texts.\nGive a folder of .txt files, or a CSV file of vectors."
        )
    counter = CountVectorizer(analyzer=list, dtype=np.float32)
    counts = sparse.csr_array(counter.fit_transform(_passages(paths)))
    order = np.argsort(-counts.sum(0), kind="stable")
    return counts[:, order].sorted_indices(), counter.get_feature_names_out()[order]


def _passages(paths: list[Path]) -> Iterator[list[str]]:
    for path in paths:
        words = WORD.findall(unicodedata.normalize("NFKC", read_text(path)).lower())
        parts = max(round(len(words) / PASSAGE), 1) if words else 0
        for part in range(parts):
            yield words[len(words) * part // parts : len(words) * (part + 1) // parts]
