"""Assemblies as independent components of z-scored spike counts."""

import warnings

import numpy as np
from pydantic import Field

import ntm_nwb as ntm


class PcaIca(ntm.TopicModel):
    """PCA-ICA assembly detection: the principal components of z-scored counts that exceed the
    Marchenko-Pastur bound, rotated by FastICA until they are independent."""

    citation = (
        "Lopes-dos-Santos V, Ribeiro S, Tort ABL (2013). Detecting cell assemblies in large "
        "neuronal populations. Journal of Neuroscience Methods 220, 149-166."
    )
    default_words = ("count",)

    bound: bool = True
    """Rotate only the components above the Marchenko-Pastur bound, as in the paper."""
    iterations: int = Field(100, ge=1)
    """Most iterations of FastICA in each run."""

    def prepare(self, corpus: ntm.Corpus) -> ntm.Corpus:
        from sklearn.decomposition import PCA
        from sklearn.preprocessing import StandardScaler

        # PCA centres a sparse matrix without filling it.
        scaler = StandardScaler(with_mean=False, copy=False)
        scaled = scaler.fit_transform(corpus.matrix())
        count = min(corpus.topics, *corpus.shape)
        solver = "arpack" if count < min(corpus.shape) else "covariance_eigh"
        pca = PCA(count, svd_solver=solver, random_state=0).fit(scaled)
        bound = (1 + np.sqrt(np.count_nonzero(scaler.var_) / corpus.shape[0])) ** 2
        above = pca.explained_variance_ > (bound if self.bound else 1e-3)
        return corpus.keeping(axes=pca.components_, scores=pca.transform(scaled)[:, above])

    def fit(self, corpus: ntm.Corpus, topics: int, rng: np.random.Generator) -> np.ndarray:
        from sklearn.decomposition import FastICA

        scores = corpus.kept["scores"].repeat(corpus.weights.astype(int), axis=0)
        patterns, count = corpus.kept["axes"].copy(), scores.shape[1]
        if count > 1:
            # No rotation of Gaussian noise is best, and stability tells the user so. Runs share
            # threads, so the filter cannot be a temporary one.
            warnings.filterwarnings("ignore", "FastICA did not converge")
            ica = FastICA(max_iter=self.iterations, random_state=rng.integers(2**32))
            patterns[:count] = ica.fit(scores.astype(float)).components_ @ patterns[:count]
        patterns /= np.linalg.norm(patterns, axis=1, keepdims=True)
        return np.resize(patterns, (topics, corpus.shape[1]))  # repeats, if words are too few
