"""Topic vectors for words, and their place among the labels."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from ntm_nwb.errors import NtmError, listing
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.options import Options
from ntm_nwb.recording.tasks import stage
from ntm_nwb.sources.texts import count_words
from ntm_nwb.sources.vectors import plain, read_vectors
from ntm_nwb.workflows.corpus import MOST_TOPICS
from ntm_nwb.workflows.text_topics import telling, topic_proportions

MOST_CANDIDATES = 1_000  # besides words of the labels that come later
TEXT_METHOD = "lda"


class _TextOptions(Options):
    topics: int | None = Field(None, ge=2, le=MOST_TOPICS)
    seed: int = Field(0, ge=0)


def word_vectors(
    path: Any, method: Any = None, topics: int | None = None, seed: int = 0, **options: Any
) -> xr.DataArray:
    """A vector for each word, (word, feature), with the coordinate ``category`` where known.

    ``path`` is a CSV or TSV file or a DataFrame, with a column of words, numeric columns and
    optionally ``category``; such a DataArray; or a folder of texts. On texts the topic model
    ``method`` is run, set up by ``options`` such as ``lda_alpha``, and a word's vector is the
    share of its occurrences that falls to each of the ``topics``. By default their number is
    chosen from the texts.
    """
    if isinstance(path, xr.DataArray):
        path = _as_frame(path)
    if not (isinstance(path, str | PathLike) and Path(path).is_dir()):
        if method is not None or topics is not None or options:
            raise NtmError(
                "a topic model needs texts, and these vectors are ready.\n"
                "Give a folder of texts, or leave out the model's options."
            )
        return read_vectors(path)
    model = registry().make("topics", TEXT_METHOD if method is None else method, options)
    registry().refuse_idle(options)
    settings = _TextOptions.parse({"topics": topics, "seed": seed, **options})
    with stage("Finding the topics of the texts"):
        counts, words = count_words(Path(path))
        usable = telling(words)
        values = topic_proportions(counts, usable, model, settings.topics, settings.seed)
    features = [f"topic {place + 1}" for place in range(values.shape[1])]
    vectors = xr.DataArray(values, {"word": words, "feature": features}, name="vector")
    return vectors[np.argsort(~usable, kind="stable")]  # "the" is no candidate worth a place


def with_vectors(labels: xr.Dataset, vectors: xr.DataArray) -> xr.Dataset:
    """The labels with ``vector(candidate, feature)``, whose ``attrs["label"]`` holds the words.

    Candidates are the first ``MOST_CANDIDATES`` words of the vectors, whatever the labels are,
    and any later ones that the labels use. A word without a vector leaves its windows unlabelled.
    """
    words = vectors["word"].values.tolist()
    exact = {word: row for row, word in enumerate(words)}
    loose = {plain(word): row for row, word in reversed(list(enumerate(words)))}
    spellings = {
        str(name): pd.Series(label.values).dropna().unique().tolist()
        for name, label in labels.data_vars.items()
        if label.dims == ("window",) and label.dtype.kind in "OU"
    }
    if not spellings:
        raise NtmError("--vectors needs a label that holds words.\nAdd --label COLUMN.")
    matches = {
        name: {one: exact.get(one, loose.get(plain(one))) for one in own}
        for name, own in spellings.items()
    }
    name = max(matches, key=lambda name: len(set(matches[name].values()) - {None}))
    rows = {one: row for one, row in matches[name].items() if row is not None}
    missing = [f'"{one}"' for one in matches[name] if one not in rows]
    if len(rows) < max(len(missing), 2):
        raise NtmError(
            f'{len(missing):,} of the {len(matches[name]):,} words of the label "{name}" are '
            f"missing from the corpus or the vectors: {listing(missing, 10)}.\nGive texts or "
            "vectors that hold them, and with --label the column that has two words or more."
        )
    spelled = {row: one for one, row in reversed(rows.items())}
    kept = sorted({*range(min(len(words), MOST_CANDIDATES)), *spelled})
    coords: dict[str, Any] = {
        "candidate": [spelled.get(row, words[row]) for row in kept],
        "feature": vectors["feature"].values,
    }
    if "category" in vectors.coords:
        coords["candidate_category"] = ("candidate", vectors["category"].values[kept])
    vector = xr.DataArray(
        vectors.values[kept], coords, ("candidate", "feature"), attrs={"label": name}
    )
    said = labels[name].astype(object)  # filled in place, or xarray would turn None into NaN
    said.data[:] = [spelled.get(rows.get(one, -1)) for one in said.values]
    notes = list(labels.attrs.get("notes", []))
    if missing:
        notes.append(
            f"Words missing from the corpus or the vectors, whose windows count as unlabelled: "
            f"{listing(missing)}."
        )
    if len(kept) < len(words):
        notes.append(
            f"The candidates are the first {MOST_CANDIDATES:,} of {len(words):,} words, and "
            f"{len(kept) - MOST_CANDIDATES:,} later ones that the label {name} holds."
        )
    return labels.assign({name: said, "vector": vector}).assign_attrs(notes=notes)


def _as_frame(vectors: xr.DataArray) -> pd.DataFrame:
    if vectors.ndim != 2 or "word" not in vectors.indexes:
        raise NtmError(
            f"vectors with the axes {vectors.dims} cannot be used.\n"
            'Give (word, feature), with the words as the coordinate "word".'
        )
    frame = pd.DataFrame(vectors.transpose("word", ...).to_pandas()).reset_index()
    known = "category" in vectors.coords
    return frame.assign(category=vectors["category"].values) if known else frame
