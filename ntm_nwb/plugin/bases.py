"""The four kinds of plugin. Fields are parameters, and docstrings are help."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from ntm_nwb.recording.options import Options

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

    from ntm_nwb.plugin.corpus import Corpus
    from ntm_nwb.recording.recording import Recording
    from ntm_nwb.recording.windows import Windows


class Plugin(Options):
    """A method. Its docstring and ``citation`` go into the result and the report."""

    citation: ClassVar[str] = ""


class WordEncoder(Plugin):
    """Turns activity into words: events that a downstream neuron could detect."""

    reads: ClassVar[str] = "unit"  # or "channel" for LFP, or "roi"
    once_a_window: ClassVar[bool] = False  # True if counts do not grow with a window's length
    # True if the words only restate how much each unit fires. Statistics then come from the
    # spike counts themselves, which words round off.
    restates_rate: ClassVar[bool] = False

    def fit(self, recording: Recording, windows: Windows) -> xr.Dataset:
        """Learn thresholds and the like from training windows. The state may be lazy."""
        import xarray as xr

        return xr.Dataset()

    @abstractmethod
    def encode(self, state: xr.Dataset, recording: Recording, windows: Windows) -> xr.DataArray:
        """Whole, non-negative counts (window, word), labelled by ``as_words``. May be lazy."""


class TopicModel(Plugin):
    """Finds words that occur together. The core repeats it and keeps what recurs."""

    default_words: ClassVar[tuple[str, ...]] = ()

    def prepare(self, corpus: Corpus) -> Corpus:
        """Work that all runs share, done once. Hand it on with ``corpus.keeping(...)``."""
        return corpus

    @abstractmethod
    def fit(self, corpus: Corpus, topics: int, rng: np.random.Generator) -> np.ndarray:
        """One run: (topic, word), as shares or as signed loadings."""

    def activation(self, topic_word: np.ndarray, corpus: Corpus) -> np.ndarray | None:
        """How active each topic is in each window, (window, topic); None leaves it to the core."""
        return None


class Connectivity(Plugin):
    """Estimates directed connections between units."""

    @abstractmethod
    def weight(
        self, recording: Recording, windows: Windows, targets: slice
    ) -> xr.DataArray | xr.Dataset:
        """``weight`` (source, target) for a block of targets; a Dataset may add ``score``, ``p``,
        ``delay`` and ``tested``."""


class Reducer(Plugin):
    """Explains a population's activity by a few variables."""

    @abstractmethod
    def fit(
        self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator
    ) -> xr.Dataset:
        """Learn a state, a Dataset of arrays, from activity (window, unit)."""

    @abstractmethod
    def transform(self, state: xr.Dataset, activity: xr.DataArray) -> xr.DataArray:
        """Latents (window, component), from activity alone."""

    def decode(self, state: xr.Dataset, activity: xr.DataArray) -> xr.Dataset | None:
        """Each label in each window, from activity alone; None leaves it to the core."""
        return None
