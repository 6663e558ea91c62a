"""From a recording to words, to a corpus, and to the signals behind the words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from pydantic import Field
from scipy import sparse

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import WordEncoder
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.options import Several
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tally import Tally, window_blocks
from ntm_nwb.recording.tasks import shared
from ntm_nwb.recording.windows import Windows
from ntm_nwb.workflows.request import Reading, make_request, open_selected, open_source

DEFAULT_WORDS = ("rate",)


class WordOptions(Reading):
    words: Annotated[tuple[Any, ...], Several] = Field(())
    """Kind of words; by default rate. See `ntm plugins`."""


def words(source: Any, **options: Any) -> xr.DataArray:
    """The words of a recording, (window, word) on dask.

    Takes the options of ``ntm.topics`` that choose units, windows and words.
    """
    source = open_source(source, options)
    encoders = make_encoders(WordOptions.parse({"words": options.get("words")}).words, options)
    request = make_request(open_selected(source, (read := WordOptions.parse(options))), read)
    vocabulary = Vocabulary.fit(encoders, request.recording, request.windows)
    return vocabulary.encode(request.recording, request.windows).astype(np.int32)


def make_encoders(chosen: Sequence[Any], keywords: dict[str, Any]) -> list[WordEncoder]:
    """Encoders by name or instance. Their keywords are taken out of ``keywords``."""
    distinct = [word for place, word in enumerate(chosen) if word not in chosen[:place]]
    return [registry().make("words", word, keywords) for word in distinct or DEFAULT_WORDS]


@dataclass(frozen=True)
class Vocabulary:
    """Encoders with their fitted states."""

    encoders: list[WordEncoder]
    states: list[xr.Dataset]

    @classmethod
    def fit(
        cls, encoders: list[WordEncoder], recording: Recording, windows: Windows
    ) -> "Vocabulary":
        return cls(encoders, list(dask.compute(*(one.fit(recording, windows) for one in encoders))))

    @property
    def has_rates(self) -> bool:
        """Whether the first signals are the units' spike counts."""
        return any(encoder.restates_rate for encoder in self.encoders)

    def encode(self, recording: Recording, windows: Windows) -> xr.DataArray:
        """All words, labelled; ``word_signal`` is each one's place among the signals."""
        parts, signals = [], len(recording.rows) * self.has_rates
        for encoder, state in zip(self.encoders, self.states, strict=True):
            part = _encoded(encoder, state, recording, windows)
            signal = part["word_unit"].values
            if not encoder.restates_rate:
                signal, signals = signals + np.arange(len(signal)), signals + len(signal)
            parts.append(part.assign_coords(word_signal=("word", signal)))
        found = xr.concat(parts, "word")
        ids = [*map(str, recording.units["unit"].values), ""]
        origins = zip(
            *(found[f"word_{name}"].values for name in ("unit", "partner", "meaning")), strict=True
        )
        names = [
            f"{ids[unit]}{' & ' * int(other >= 0)}{ids[other]} {what}"
            for unit, other, what in origins
        ]
        return found.assign_coords({"word": names, **windows.coords}).rename("words")

    def signals(self, recording: Recording, windows: Windows) -> Delayed:
        """A delayed ``Tally``: spike counts in place of the words that restate them."""
        blocks = [recording.tally(windows).counts] if self.has_rates else []
        units = [np.arange(len(recording.rows))] if self.has_rates else []
        for encoder, state in zip(self.encoders, self.states, strict=True):
            if not encoder.restates_rate:
                part = _encoded(encoder, state, recording, windows)
                blocks.append(dask.delayed(_compact)(part.data))
                units.append(part["word_unit"].values)
        exposure = recording.observed_seconds(windows).take(np.concatenate(units))
        return dask.delayed(Tally)(blocks, shared(exposure), windows.start)


def sparse_blocks(words: xr.DataArray) -> list[Delayed]:
    """The words as delayed CSR blocks of consecutive windows."""
    sizes = [rows.stop - rows.start for rows in window_blocks(len(words), words.shape[1] // 2)]
    chunks = words.data.rechunk((tuple(sizes), -1)).to_delayed(optimize_graph=False)
    return [dask.delayed(_sparse)(chunk) for chunk in chunks.ravel()]


def _encoded(
    encoder: WordEncoder, state: xr.Dataset, recording: Recording, windows: Windows
) -> xr.DataArray:
    part = encoder.encode(state, recording, windows)
    if "word_sign" not in getattr(part, "coords", ()) or part.sizes.get("window") != len(windows):
        raise NtmError(
            f"{type(encoder).__name__}.encode must return counts for {len(windows):,} windows, "
            "labelled by ntm.unit_words.\nReport this to the plugin's author."
        )
    part = part.transpose("window", "word")
    return part.copy(data=da.asarray(part.data))


def _compact(counts: np.ndarray) -> np.ndarray:
    if counts.min(initial=0) < 0 or (counts.dtype.kind == "f" and (counts % 1 != 0).any()):
        raise NtmError(
            "a word encoder returned negative or fractional counts.\nReport this to its author."
        )
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))


def _sparse(counts: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array(_compact(counts)).astype(np.float32)
