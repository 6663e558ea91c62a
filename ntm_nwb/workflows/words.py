"""The words of a recording."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import WordEncoder
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.options import Several
from ntm_nwb.recording.recording import Recording
from ntm_nwb.workflows.coverage import check_coverage
from ntm_nwb.workflows.request import Reading, make_request, open_source
from ntm_nwb.workflows.vocabulary import Vocabulary

# The first of these that the source has.
DEFAULT_WORDS = {"unit": "rate", "roi": "calcium", "channel": "lfp"}


class WordOptions(Reading):
    words: Annotated[tuple[Any, ...], Several] = ()
    """Kind of words: by default rate, and without units calcium or lfp. See `ntm plugins`."""


def words(source: Any, **options: Any) -> xr.DataArray:
    """The words of a recording, (window, word) on dask.

    Takes the options of ``ntm.topics`` that choose units, windows and words.
    """
    recording = open_source(source, options)
    encoders = make_encoders(recording, options)
    request = make_request(recording, WordOptions.parse(options))
    check_coverage(request, encoders)
    vocabulary = Vocabulary.fit(encoders, request.recording, request.windows)
    return vocabulary.encode(request.recording, request.windows).astype(np.int32)


def make_encoders(
    recording: Recording, keywords: dict[str, Any], preferred: Sequence[str] = ()
) -> list[WordEncoder]:
    """The encoders that ``words`` names. Their own keywords are taken out of ``keywords``."""
    present: set[str] = {series.kind for series in recording.signals.values()}
    present |= {"unit"} if recording.unit_table.rows else set()
    # A topic model's own choice gives way where the source has nothing for it to read.
    preferred = [name for name in preferred if registry().make("words", name, {}).reads in present]
    chosen = WordOptions.parse({"words": keywords.get("words")}).words or preferred
    usual = [name for axis, name in DEFAULT_WORDS.items() if axis in present]
    if not usual:
        raise NtmError(
            f"{recording.name} holds images, and topics need units, ROI traces or LFP.\n"
            "Use: ntm reduce SOURCE --method tlsa"
        )
    distinct = [word for place, word in enumerate(chosen) if word not in chosen[:place]]
    encoders = [registry().make("words", word, keywords) for word in distinct or usual[:1]]
    for word, encoder in zip(distinct, encoders, strict=False):
        if encoder.reads not in present:
            needs = {"unit": "sorted units", "channel": "LFP", "roi": "ROI traces"}[encoder.reads]
            raise NtmError(
                f"--words {word} needs {needs}, and {recording.name} has none.\n"
                f"Use --words {' or '.join(usual)}"
                + (", or add a recording with --lfp FOLDER." if encoder.reads == "channel" else ".")
            )
    for encoder in encoders:
        recording.axis(encoder.reads)  # several series, and none chosen?
    return encoders
