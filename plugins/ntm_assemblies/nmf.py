"""Assemblies as non-negative factors of the words."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

import ntm_nwb as ntm


class NMF(ntm.TopicModel):
    """Non-negative matrix factorisation, by scikit-learn: each window's words are a sum of a few
    non-negative patterns."""

    citation = (
        "Lee DD, Seung HS (1999). Learning the parts of objects by non-negative matrix "
        "factorization. Nature 401, 788-791."
    )

    loss: Literal["frobenius", "kullback-leibler"] = "frobenius"
    """Squared error, or the Poisson likelihood, which is much slower."""
    iterations: int = Field(100, ge=1)
    """Iterations of the first fit, on all windows. Each run adds a tenth on its own resample."""

    @np.errstate(invalid="ignore")  # in the root of an exact fit's error, which we do not use
    def prepare(self, corpus: ntm.Corpus) -> ntm.Corpus:
        model = self._model(min(corpus.topics, *corpus.shape), "nndsvda", self.iterations)
        return corpus.keeping(
            mixtures=model.fit_transform(corpus.matrix()), parts=model.components_
        )

    @np.errstate(invalid="ignore")
    def fit(self, corpus: ntm.Corpus, topics: int, rng: np.random.Generator) -> np.ndarray:
        mixtures = corpus.kept["mixtures"].repeat(corpus.weights.astype(int), axis=0)
        model = self._model(mixtures.shape[1], "custom", -(-self.iterations // 10))
        parts = model.fit(corpus.matrix(), W=mixtures, H=corpus.kept["parts"].copy()).components_
        parts = parts / parts.sum(1, keepdims=True).clip(1e-20)
        return np.resize(parts, (topics, corpus.shape[1]))  # repeats, if words are too few

    def _model(self, topics: int, start: str, iterations: int) -> Any:
        from sklearn import decomposition

        solver = "cd" if self.loss == "frobenius" else "mu"
        return decomposition.NMF(
            topics, init=start, solver=solver, beta_loss=self.loss, max_iter=iterations, tol=0,
            random_state=0,
        )  # fmt: skip
