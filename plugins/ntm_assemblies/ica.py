"""Assemblies as independent components of z-scored spike counts."""

import warnings

import numpy as np
from pydantic import Field

import ntm_nwb as ntm

MOST_AXES, MOST_DENSE = 192, 4000  # components; and words whose covariance is held whole


class PcaIca(ntm.TopicModel):
    """PCA-ICA assembly detection: the principal components of z-scored counts that exceed the
    Marchenko-Pastur bound, rotated by FastICA until they are independent."""

    citation = (
        "Lopes-dos-Santos V, Ribeiro S, Tort ABL (2013). Detecting cell assemblies in large "
        "neuronal populations. Journal of Neuroscience Methods 220, 149-166."
    )
    default_words = ("count",)
    loadings = True

    bound: bool = True
    """Keep the components above the Marchenko-Pastur bound, as in the paper. Otherwise topics
    are counted against shifted units, and are the consensus of many runs."""
    iterations: int = Field(100, ge=1)
    """Most iterations of FastICA in each run."""

    @property
    def one_fit(self) -> bool:
        return self.bound

    def fit(self, corpus: ntm.Corpus, topics: int, rng: np.random.Generator) -> np.ndarray:
        from sklearn.decomposition import PCA, FastICA
        from sklearn.preprocessing import StandardScaler

        # PCA centres a sparse matrix without filling it.
        scaler = StandardScaler(with_mean=False, copy=False)
        scaled = scaler.fit_transform(corpus.matrix())
        count = min(topics or MOST_AXES, *scaled.shape)
        dense = corpus.shape[1] <= MOST_DENSE or count == min(scaled.shape)
        pca = PCA(count, svd_solver="covariance_eigh" if dense else "arpack", random_state=0)
        scores, patterns = pca.fit_transform(scaled), pca.components_
        samples = corpus.weights.sum() ** 2 / np.square(corpus.weights).sum()
        bound = (1 + np.sqrt(np.count_nonzero(scaler.var_) / samples)) ** 2
        count = int(np.sum(pca.explained_variance_ > (bound if self.bound else 1e-3)))
        if count > 1:
            # No rotation of Gaussian noise is best, and stability tells the user so. Runs share
            # threads, so the filter cannot be a temporary one.
            warnings.filterwarnings("ignore", "FastICA did not converge")
            ica = FastICA(max_iter=self.iterations, random_state=rng.integers(2**32))
            unmixing = ica.fit(scores[:, :count].astype(float)).components_
            patterns[:count] = unmixing @ patterns[:count]
        largest = np.take_along_axis(patterns, np.abs(patterns).argmax(1, keepdims=True), 1)
        patterns *= np.sign(largest) / np.linalg.norm(patterns, axis=1, keepdims=True)
        # Rows repeat, if words are too few.
        return np.resize(patterns, (topics or max(count, 1), corpus.shape[1]))

    def activation(self, topic_word: np.ndarray, corpus: ntm.Corpus) -> np.ndarray:
        """The paper's strength: zᵀ P z, where P is a pattern's outer product less its diagonal."""
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler(with_mean=False)
        for block in corpus.blocks:
            scaler.partial_fit(block)
        scores = ((block.toarray() - scaler.mean_) / scaler.scale_ for block in corpus.blocks)
        return np.vstack([(z @ topic_word.T) ** 2 - z**2 @ (topic_word**2).T for z in scores])
