"""The four kinds of plugin. Fields are parameters, and docstrings are help."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from ntm_nwb.recording.options import Options

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr
    from dask.delayed import Delayed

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
        """Learn thresholds and the like from the windows of a fit. The state may be lazy."""
        import xarray as xr

        return xr.Dataset()

    @abstractmethod
    def encode(self, state: xr.Dataset, recording: Recording, windows: Windows) -> xr.DataArray:
        """Whole, non-negative counts (window, word), labelled by ``as_words``. May be lazy."""


class TopicModel(Plugin):
    """Finds words that occur together. The core tests and describes the topics."""

    default_words: ClassVar[tuple[str, ...]] = ()
    loadings: ClassVar[bool] = False  # True if weights are loadings even where none is negative
    # True if the topics are those of one fit to all windows, which chooses their number. Otherwise
    # the core counts them, and they are the consensus of many runs. It may be a property.
    one_fit: ClassVar[Any] = False

    def prepare(self, corpus: Corpus) -> Corpus:
        """Work that all runs share, done once. Hand it on with ``corpus.keeping(...)``."""
        return corpus

    @abstractmethod
    def fit(self, corpus: Corpus, topics: int, rng: np.random.Generator) -> np.ndarray:
        """One run: (topic, word), as shares or as signed loadings.

        A model of ``one_fit`` is given 0 for ``topics`` unless the user named a number, and
        then returns as many as it finds, one at least.
        """

    def activation(self, topic_word: np.ndarray, corpus: Corpus) -> np.ndarray | None:
        """How active each topic is in each window, (window, topic); None leaves it to the core."""
        return None


class Connectivity(Plugin):
    """Estimates directed connections between units. The core decides which are edges.

    The methods run on the client, and may return lazy arrays or a ``dask.delayed`` of their value.
    """

    # Targets in one call of ``weight``. None gives all at once, to a method that spreads its
    # own work over dask.
    block: ClassVar[int | None] = 128

    def prepare(self, recording: Recording, windows: Windows, rng: np.random.Generator) -> Any:
        """Work that all blocks share, done once. What it returns is persisted, as ``state``."""
        return None

    @abstractmethod
    def weight(
        self, state: Any, recording: Recording, windows: Windows, targets: slice
    ) -> xr.DataArray | xr.Dataset | Delayed:
        """``weight`` (source, target), from every unit to a block of targets; negative inhibits.

        A Dataset may add ``score`` (0 or more; larger is more evidence, of either sign), ``p``,
        ``delay`` (seconds), ``tested``, further variables, and ``attrs["notes"]``, a list of
        sentences for the user. Without ``p``, the core calls this again on surrogate spikes.
        """

    def evidence(
        self,
        state: Any,
        recording: Recording,
        windows: Windows,
        source: np.ndarray,
        target: np.ndarray,
    ) -> xr.Dataset | Delayed | None:
        """What the pairs at these places rest on: counts (pair, lag), with ``lag`` in seconds.

        ``observed``, and optionally ``baseline`` (expected without the edge) and ``fitted`` (with
        it). None leaves it to the core, which shows correlograms.
        """
        return None


class Reducer(Plugin):
    """Explains a population's activity by a few variables.

    ``activity`` is (window, unit), in float32 and without NaN; its columns may also be channels,
    ROIs or voxels. ``labels`` has a variable (window,) for each label. docs/plugins/reducers.md
    lists the coordinates and attributes of both.
    """

    components: int | None = Field(None, ge=1)
    """Number of latent variables. By default it is chosen on held-out data."""

    # True for a method that takes activity as a dask array. It is called on the client, and may
    # return lazy arrays or a ``dask.delayed``. Any other gets numpy arrays, inside a task.
    lazy: ClassVar[bool] = False
    uses_labels: ClassVar[bool] = True  # False spares the refit on shuffled labels
    context: ClassVar[float] = 0.0  # seconds of activity that it wants around each trial

    def choose(
        self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator
    ) -> xr.Dataset | Delayed | None:
        """The number of ``components``, and the ``dimension_score(dimension)`` that it rests on.

        Asked only if the user gave no number. None leaves it to the core.
        """
        return None

    @abstractmethod
    def fit(
        self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator
    ) -> xr.Dataset | Delayed:
        """Learn a state, a Dataset of finite arrays, with ``self.components`` latent variables.

        Its ``attrs["notes"]`` may list sentences for the user; no other attribute is stored.
        """

    @abstractmethod
    def transform(
        self, state: xr.Dataset, activity: xr.DataArray
    ) -> xr.DataArray | np.ndarray | Delayed:
        """Latents (window, component), from activity alone."""

    def decode(self, state: xr.Dataset, activity: xr.DataArray) -> xr.Dataset | Delayed | None:
        """Labels (window,) by name, from activity alone. The core decodes those that are missing.

        Any other variable along ``window``, such as a posterior, goes into the result as it is.
        """
        return None

    def describe(
        self, state: xr.Dataset, activity: xr.DataArray, labels: xr.Dataset
    ) -> xr.Dataset | Delayed | None:
        """Further variables for the result, from the final state and what it was fitted on.

        They may lie along ``unit``, ``component`` and axes of their own, but not ``window``.
        """
        return None
