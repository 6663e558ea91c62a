"""The Corpus: what a topic model is given."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np
from scipy import sparse

from ntm_nwb.errors import NtmError
from ntm_nwb.stats.pairs import Pairs, Population
from ntm_nwb.stats.residuals import Residuals
from ntm_nwb.stats.spectrum import Spectrum


class Corpus:
    """Documents (windows) by words, as CSR blocks of consecutive documents. Read-only.

    Beside the words it offers the *signals* that they round off: one for each unit's rate, and
    one for every other word. ``signal[word]`` is a word's signal, and ``sign[word]`` says
    whether the word marks its rise or its fall.
    """

    def __init__(
        self,
        blocks: Sequence[sparse.csr_array],
        sign: np.ndarray,
        signal: np.ndarray,
        residuals: Residuals | None = None,
        spectrum: Spectrum | None = None,
    ) -> None:
        self.blocks, self.sign, self.signal = list(blocks), sign, signal
        self._residuals, self._spectrum = residuals, spectrum
        self._population: Population | None = None
        self._pairs: Pairs | None = None  # of all documents
        self.shape = (sum(block.shape[0] for block in self.blocks), len(sign))
        self.weights = np.ones(self.shape[0], np.float32)  # how often each document counts
        self.frequency = np.array([block.sum(0) for block in self.blocks], np.float64).sum(0)
        self.lengths = np.concatenate([block.sum(1) for block in self.blocks])
        self.topics = 0  # how many the runs will be asked for
        self.kept: dict[str, Any] = {}

    def __sizeof__(self) -> int:
        """A cluster places and spills by this."""
        signals = self._residuals.__sizeof__() + self._population.__sizeof__()
        return 8 * sum(block.nnz for block in self.blocks) + signals

    def matrix(self) -> sparse.csr_array:
        """All documents in one matrix, each as often as its weight says. This makes a copy."""
        rows = np.repeat(np.arange(self.shape[0]), self.weights.astype(int))
        return sparse.vstack(self.blocks, format="csr")[rows]

    def residuals(self) -> Iterator[np.ndarray]:
        """Blocks (document, signal) of how far each signal lies from its expectation, in SD."""
        return iter(self._residuals or ())

    @property
    def components(self) -> np.ndarray:
        """The leading principal axes of the residuals, (signal, topic)."""
        if self._spectrum is None or not self.topics:
            raise NtmError(
                "this topic model reads corpus.components, which exist only where the core counts "
                "the topics.\nRead them in prepare or fit, and not in a model of one_fit."
            )
        return self._spectrum.vectors[:, : self.topics]

    def pairs(self) -> Pairs:
        """The covariances of the signals at several time scales, under the ``weights``.

        Tasks share them, so ``copy`` them before you ``explain`` anything.
        """
        if self._pairs is not None and (self.weights == 1).all():
            return self._pairs
        if self._population is None:
            raise NtmError(
                "this topic model reads covariances in time, which exist only while topics are "
                "fitted to a recording.\nFor texts, choose a model of word counts, such as lda."
            )
        return self._population.pairs(self.weights)

    def keeping(self, **values: Any) -> "Corpus":
        """The same corpus, with ``values`` in ``kept`` for every run to read."""
        return self.changed(kept=self.kept | values)

    def changed(self, **attributes: Any) -> "Corpus":
        """A corpus that shares all but ``attributes`` with this one."""
        other = copy(self)
        other.__dict__.update(attributes)
        return other

    def outline(self) -> "Corpus":
        """What is known of the words, without the documents."""
        return self.changed(
            blocks=[], _residuals=None, _spectrum=None, _population=None, _pairs=None
        )

    def reordered(self, order: np.ndarray) -> "Corpus":
        """The same documents, with the words listed in another order."""
        place = np.argsort(order).astype(np.int32)
        blocks = [
            sparse.csr_array((block.data, place[block.indices], block.indptr), block.shape)
            for block in self.blocks
        ]
        return self.changed(
            blocks=[block.sorted_indices() for block in blocks],
            sign=self.sign[order],
            signal=self.signal[order],
            frequency=self.frequency[order],
        )
