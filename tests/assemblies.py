"""PCA-ICA assembly detection, the field's standard, as the peer of tests and benchmarks."""

import warnings

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning


def pca_ica(counts, groups):
    """Loadings (group, unit) of z-scored counts (window, unit), told the true number of groups."""
    z = (counts - counts.mean(0)) / counts.std(0).clip(1e-9)
    axes = np.linalg.eigh(z.T @ z)[1][:, -groups:]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        loadings = FastICA(groups, random_state=0, max_iter=500).fit(z @ axes).components_ @ axes.T
    largest = loadings[np.arange(groups), np.abs(loadings).argmax(1)]
    return loadings * np.sign(largest)[:, None]
