"""PCA-ICA assembly detection, the field's standard, as the peer of tests and benchmarks."""

import warnings

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning


def pca_ica(counts, groups=None, mixing=False):
    """Weights (group, unit) of z-scored counts (window, unit): the unmixing ones, or the mixing
    ones. Unless it is told the number of groups, the Marchenko-Pastur bound gives that."""
    z = (counts - counts.mean(0)) / counts.std(0).clip(1e-9)
    values, axes = np.linalg.eigh(z.T @ z / len(z))
    groups = groups or max(int(np.sum(values > (1 + np.sqrt(len(values) / len(z))) ** 2)), 1)
    axes = axes[:, -groups:]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        ica = FastICA(groups, random_state=0, max_iter=500).fit(z @ axes)
    loadings = (ica.mixing_.T if mixing else ica.components_) @ axes.T
    largest = loadings[np.arange(groups), np.abs(loadings).argmax(1)]
    return loadings * np.sign(largest)[:, None]
