"""The default topic model: sparse, non-negative factors of the covariances between signals."""

import numpy as np

import ntm_nwb as ntm
from ntm_assemblies.search import Group, candidates, distinct, find_groups, group_of, unnested
from ntm_assemblies.triples import sharpen

MOST_SHARPENED = 30_000_000  # values (window, signal), which are held densely
SPARES, ROUNDS = 24, 3  # starts for groups that pairs alone do not show; and rounds of them
CLEAR = 9.0  # z of a group's typical member, from which pairs leave no doubt about it


class Assemblies(ntm.TopicModel):
    """Sparse assemblies: the covariance of two different cells is the sum, over groups, of the
    products of their non-negative loadings. Loadings have a spike-and-slab prior and are fitted
    by variational empirical Bayes, each group at the time scale that shows it best. Groups are
    added greedily, with backfitting, while the evidence bound rises."""

    citation = (
        "Wang W, Stephens M (2021). Empirical Bayes matrix factorization. Journal of Machine "
        "Learning Research 22(120), 1-40."
    )
    loadings = True
    one_fit = True

    triples: bool = True
    """Refine weak groups, and look for more, in the products of three cells."""

    def fit(self, corpus: ntm.Corpus, topics: int, rng: np.random.Generator) -> np.ndarray:
        pairs = corpus.pairs().copy()
        (groups, spares), signals = find_groups(pairs), corpus.signal.max() + 1
        if self.triples and corpus.shape[0] * signals <= MOST_SHARPENED:
            blocks = [block[:, pairs.signals] for block in corpus.residuals()]
            for _ in range(ROUNDS * bool(blocks)):
                count, residuals = len(groups), np.vstack(blocks)[corpus.weights > 0]
                if len(groups := _with_triples(pairs, groups, spares, residuals)) == count:
                    break
                spares = candidates(pairs)
        found = unnested(distinct(pairs, groups))
        if len(found) < (topics := topics or max(len(found), 1)):  # the best of the rest
            found += [group.loadings for group in spares]
        weights = np.zeros((topics, signals), np.float32)
        for row, loadings in zip(weights, found, strict=False):
            row[pairs.signals] = loadings / np.linalg.norm(loadings)
        # A signal's weight goes to the words that mark its rise.
        rises = (corpus.sign > 0) | (np.bincount(corpus.signal)[corpus.signal] == 1)
        return weights[:, corpus.signal] * rises


def _with_triples(
    pairs: ntm.Pairs, groups: list[Group], spares: list[Group], residuals: np.ndarray
) -> list[Group]:
    """Pairs have the last word: they must bear out each change, and each new group."""
    weak = [place for place, group in enumerate(groups) if _is_weak(pairs, group)]
    starts = [*(groups[place] for place in weak), *spares[:SPARES]]
    if not starts:
        return groups
    if clear := [group.loadings for place, group in enumerate(groups) if place not in weak]:
        axes = np.linalg.qr(np.array(clear, np.float32).T)[0]
        residuals = residuals - residuals @ axes @ axes.T
    kept, sharpened = list(groups), sharpen(residuals, np.array([one.loadings for one in starts]))
    for place, loadings in zip(weak, sharpened, strict=False):
        group = groups[place]
        pairs.explain(group.loadings, -group.strength)
        if pairs.fit(loadings)[1].max() > 0.9 * pairs.fit(group.loadings)[1].max():
            kept[place] = group_of(pairs, loadings, group.bound)
        pairs.explain(kept[place].loadings, kept[place].strength)
    for loadings in sharpened[len(weak) :]:
        z, size = pairs.fit(loadings)[1].max(), _size(loadings)
        if z > 0 and z**2 > size * np.log(len(loadings) / size) + 10:
            kept.append(group_of(pairs, loadings, 0))
            pairs.explain(loadings, kept[-1].strength)
    return kept


def _is_weak(pairs: ntm.Pairs, group: Group) -> bool:
    squares, scale = np.square(group.loadings, dtype=np.float32), group.scale
    z = group.strength[scale] * np.sqrt(squares @ pairs.precision[scale] @ squares / 2)
    return bool(z < CLEAR * np.sqrt(_size(group.loadings) / 2))


def _size(loadings: np.ndarray) -> float:
    """The effective number of members."""
    return max(np.square(loadings).sum() ** 2 / ((loadings**4).sum() + 1e-300), 1)
