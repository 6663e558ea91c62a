"""Encoders with their states: from a recording to words, and to the signals behind them."""

from dataclasses import dataclass
from itertools import pairwise

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from ntm_nwb.plugin.bases import WordEncoder
from ntm_nwb.plugin.blame import refuse
from ntm_nwb.plugin.lazy import computable
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.shelf import Shelf
from ntm_nwb.recording.tally import Exposure, Tallies, Tally, compact
from ntm_nwb.recording.tasks import shared
from ntm_nwb.recording.windows import Windows
from ntm_nwb.workflows.documents import checked

PREFIX = {"unit": "", "channel": "channel ", "roi": "ROI "}


@dataclass(frozen=True)
class Vocabulary:
    """A signal is a unit's spike count, for all words that restate it, or any other word."""

    encoders: list[WordEncoder]
    states: list[xr.Dataset]

    @classmethod
    def fit(
        cls, encoders: list[WordEncoder], recording: Recording, windows: Windows
    ) -> "Vocabulary":
        states = (computable(encoder.fit(recording, windows)) for encoder in encoders)
        return cls(encoders, list(dask.compute(*states)))

    @property
    def has_rates(self) -> bool:
        """Whether the first signals are the units' spike counts."""
        return any(encoder.restates_rate for encoder in self.encoders)

    def encode(self, recording: Recording, windows: Windows) -> xr.DataArray:
        """All words, named, and 0 where unobserved. ``word_signal`` is each one's signal."""
        parts, signals = [], len(recording.rows) * self.has_rates
        for place, encoder in enumerate(self.encoders):
            part = self._encoded(place, recording, windows)
            signal = part["word_origin"].values
            if not encoder.restates_rate:
                signal, signals = signals + np.arange(len(signal)), signals + len(signal)
            marks = {"word_signal": signal, "word_encoder": np.full(len(signal), place)}
            parts.append(part.fillna(0).assign_coords({k: ("word", v) for k, v in marks.items()}))
        found = xr.concat(parts, "word")
        return found.assign_coords({"word": _names(found, recording), **windows.coords}).rename(
            "words"
        )

    def signals(self, recording: Recording, windows: Windows) -> Tallies:
        """Their counts, in runs of windows."""
        blocks = self.signal_blocks(recording, windows)
        return Tallies.of([tally for _, tally in blocks], windows.start, blocks[-1][0].stop)

    def signal_blocks(self, recording: Recording, windows: Windows) -> list[tuple[slice, Delayed]]:
        """Their counts in runs of signals: the places of each, and its ``Tally``."""
        sizes, blocks, edges = [], [], shared(windows.edges)
        if self.has_rates:
            sizes += [place.stop - place.start for place, _ in recording.trains]
            blocks += recording.tally_blocks(windows)
        for place, encoder in enumerate(self.encoders):
            if not encoder.restates_rate:
                runs = self._encoded(place, recording, windows).data.rechunk({0: -1})
                shelf, tally = shared(Shelf(runs.size)), dask.delayed(_tally)
                sizes += runs.chunks[1]
                blocks += [tally(counts, edges, shelf) for counts in runs.to_delayed(False)[0]]
        places = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]).tolist())]
        return list(zip(places, blocks, strict=True))

    @property
    def axes(self) -> list[str]:
        return list(dict.fromkeys(encoder.reads for encoder in self.encoders))

    def _encoded(self, place: int, recording: Recording, windows: Windows) -> xr.DataArray:
        encoder = self.encoders[place]
        part = encoder.encode(self.states[place], recording, windows)
        labelled = "word_sign" in getattr(part, "coords", ()) and len(part) == len(windows)
        if not labelled or (part["word_axis"] != encoder.reads).any():
            wanted = f"counts ({len(windows):,} windows, {encoder.reads})"
            refuse(encoder, "encode", f"other than {wanted}, labelled by ntm.as_words")
        return part.copy(data=da.asarray(part.data))


def _names(words: xr.DataArray, recording: Recording) -> list[str]:
    axes, origins, partners, meanings = (
        words[f"word_{name}"].values.tolist() for name in ("axis", "origin", "partner", "meaning")
    )
    ids = {axis: recording.axis(axis)[axis].values for axis in set(axes)}
    return [
        f"{PREFIX[axis]}{' & '.join(str(ids[axis][one]) for one in pair if one >= 0)} {meaning}"
        for axis, meaning, *pair in zip(axes, meanings, origins, partners, strict=True)
    ]


def _tally(counts: np.ndarray, edges: np.ndarray, shelf: Shelf) -> Tally:
    seconds, seen = np.diff(edges).round(6).astype(np.float32), ~np.isnan(counts)
    counts = compact(checked(np.where(seen, counts, 0)))
    _, first, pattern = np.unique(
        np.packbits(seen, 0), axis=1, return_index=True, return_inverse=True
    )
    return Tally(counts, Exposure(seconds * seen[:, first], pattern.ravel()), shelf)
