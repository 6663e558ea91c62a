"""Word encoders under test."""

from dataclasses import replace
from typing import Any

import dask
import numpy as np
import xarray as xr

from ntm_nwb.recording.recording import Recording
from ntm_nwb.stats.vectors import unit_rows
from ntm_nwb.testing.bench import Bench
from ntm_nwb.testing.faults import require
from ntm_nwb.testing.session import CUT, GROUPS, UNITS, session
from ntm_nwb.workflows.topics import topics
from ntm_nwb.workflows.vocabulary import Vocabulary


class SpikeBench(Bench):
    """For the kinds that are handed a recording and its windows."""

    recording: Recording

    def set_up(self) -> None:
        self.recording = session(getattr(self.plugin, "reads", "unit"))
        self.windows = self.recording.windows(**CUT)

    def inputs(self) -> dict[str, Any]:
        return {
            "spikes": dask.compute(*(trains for _, trains in self.recording.trains)),
            "windows": self.windows,
            "recording.units": self.recording.units,
            "recording.observed": self.recording.observed,
        }


class WordBench(SpikeBench):
    def learn(self) -> xr.Dataset:
        (state,) = Vocabulary.fit([self.plugin], self.recording, self.windows).states
        require(isinstance(state, xr.Dataset), "fit must return an xarray.Dataset")
        return state

    def use(self, state: xr.Dataset) -> xr.Dataset:
        words = self.plugin.encode(state, self.recording, self.windows)
        require(
            getattr(words, "dims", ()) == ("window", "word") and "word_sign" in words.coords,
            "encode must return counts (window, word), labelled by ntm.as_words",
        )
        words = words.compute()
        require(
            len(words) == len(self.windows) and words.size,
            f"encode returned the shape {words.shape} for {len(self.windows)} windows",
        )
        counts = words.fillna(0).values.astype(float)
        require(
            np.isfinite(counts).all() and (counts >= 0).all() and not (counts % 1).any(),
            "encode must return whole counts, 0 or more, or NaN where nothing was observed",
        )
        return words.to_dataset(name="counts")

    def check_labels(self, state: xr.Dataset, found: xr.Dataset) -> None:
        reads, origin, partner = self.plugin.reads, found["word_origin"], found["word_partner"]
        require((found["word_axis"] == reads).all(), f'reads is "{reads}", but its words are not')
        require(found["word_sign"].isin([-1, 1]).all(), "the sign of a word must be +1 or -1")
        require(
            origin.isin(range(UNITS)).all() and partner.isin(range(-1, UNITS)).all(),
            f"origins and partners must be places on the {reads} axis, not ids",
        )
        words = _named(self, state)
        require(
            words.indexes["word"].is_unique,
            "several words have one name; give each kind its own meaning in ntm.as_words",
        )
        if reads != "unit":
            return
        other, order = WordBench(self.plugin), np.random.default_rng(0).permutation(UNITS)
        other.recording = replace(other.recording, order=order)
        pair = xr.align(words, _named(other, other.learn()))
        first, second = (unit_rows((one - one.mean("window")).values.T) for one in pair)
        alike = (first * second).sum(1)[first.any(1)]
        require(
            not len(alike) or alike.mean() > 0.7,
            "with the units in another order, words of the same name have other counts; give "
            "ntm.as_words the origins of its columns",
        )

    def analyse(self) -> xr.Dataset:
        return topics(self.recording, words=self.plugin, topics=GROUPS, runs=1, **CUT)


def _named(bench: WordBench, state: xr.Dataset) -> xr.DataArray:
    words = Vocabulary([bench.plugin], [state]).encode(bench.recording, bench.windows)
    return words.compute().astype(float)
