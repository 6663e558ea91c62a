"""A start for LDA: the principal axes, turned until each is a group of its own."""

import numpy as np

import ntm_nwb as ntm

ROUNDS = 30


def spectral_start(corpus: ntm.Corpus) -> np.ndarray:
    """Shares (topic, word) for as many topics as the corpus has components."""
    axes = corpus.components.astype(np.float64)
    loadings = axes @ _towards_skew(corpus, axes, _varimax(axes))
    pull = loadings[corpus.signal].T * corpus.sign
    rarity = np.sqrt(corpus.frequency)
    # A quiet unit cannot fire a whole SD less. Then its group is told by the words that it loses.
    told, mirrored = (np.square(side.clip(0)) @ rarity for side in (pull, -pull))
    pull[told < 0.6 * mirrored] *= -1
    shares = np.square(pull.clip(0)) * rarity + 1e-12
    return shares / shares.sum(1, keepdims=True)


def _varimax(axes: np.ndarray) -> np.ndarray:
    """The rotation under which each axis has few large loadings."""
    rotation = np.eye(axes.shape[1])
    for _ in range(ROUNDS):
        loadings = axes @ rotation
        squares = np.square(loadings)
        rotation = _nearest_rotation(axes.T @ (loadings * (squares - squares.mean(0))))
    return rotation


def _towards_skew(corpus: ntm.Corpus, axes: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Turn on, until each axis is mostly quiet and sometimes high, as a group is."""
    parts, cubes = [], np.zeros(len(axes))
    for residuals in corpus.residuals():
        parts.append(residuals @ axes.astype(np.float32))
        cubes += (residuals * residuals * residuals).sum(0)
    scores = np.vstack(parts)
    spread = scores.std(0) + 1e-6
    scores, white = (scores - scores.mean(0)) / spread, axes / spread

    def gradient(rotation: np.ndarray) -> np.ndarray:
        # A single unit's counts are skewed too; that part says nothing about groups.
        alone = white.T @ (cubes[:, None] * np.square(white @ rotation))
        return scores.T @ np.square(scores @ rotation.astype(np.float32)) - alone

    # Where the skew says little, the sparse loadings decide, and a group is one that rises.
    chance = np.sqrt(6 * len(scores))
    rising = np.where(((axes @ rotation) ** 3).sum(0) < 0, -1, 1)
    skew = (rotation * gradient(rotation)).sum(0) * rising
    rotation = rotation * np.where(skew < -2 * chance - 0.05 * len(scores), -rising, rising)
    sparse = rotation
    for _ in range(ROUNDS):
        rotation = _nearest_rotation(gradient(rotation) + 2 * chance * sparse)
    return rotation


def _nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
