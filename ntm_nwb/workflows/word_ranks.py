"""How well a posterior over candidate words finds the true ones, on held-out windows."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.stats import rankdata

from ntm_nwb.stats.significance import q_values
from ntm_nwb.stats.vectors import unit_rows

MOST_CLASSES = 120  # rows of a confusion matrix
PERMUTATIONS = 9_999
BLOCK = 1_000_000  # probabilities in hand at once
CORRELATIONS = np.linspace(-1, 1, 21)
MEANINGS = {
    "word_rank": "Rank of the true word among all candidates: 1 is the best, 0 the worst and 0.5 "
    "chance. NaN where the window was not held out, or its word is no candidate.",
    "word_seen": "Whether the true word occurred in the windows that its decoder was fitted on.",
    "word_rank_mean": "Mean of word_rank over the held-out windows of seen, or unseen, words.",
    "word_rank_chance": "The same when those words are exchanged for each other at random.",
    "word_rank_q": "q value of word_rank_mean against those exchanges.",
    "word_confusion": f"Held-out windows by true word (row) and by the most probable of the same "
    f"words (column). At most the {MOST_CLASSES} commonest; similar words are neighbours.",
    "category_confusion": "Held-out windows by the category of the true word (row) and of the "
    "most probable word of these categories (column). Similar categories are neighbours.",
    "word_confusion_by_distance": "Mean share of a row, by distance from the diagonal.",
    "category_confusion_by_distance": "Mean share of a row, by distance from the diagonal.",
    "posterior_by_correlation": "Mean posterior of the other candidates, by the correlation of "
    "their vector with the true word's.",
    "posterior_pairs": "Pairs of a held-out window and another candidate behind each mean.",
    "posterior_true": "Mean posterior of the true word in held-out windows.",
}


def word_ranks(result: xr.Dataset, seen: np.ndarray) -> xr.Dataset:
    """Ranks, confusions and posterior by correlation, to be merged into ``result``.

    ``seen`` (window,) says whether each window's true word occurred in the windows that its
    decoder was fitted on.
    """
    seen, words = np.asarray(seen, bool), result["candidate"].values.astype(str)
    label = result["vector"].attrs["label"]
    true = pd.Index(words).get_indexer(result[f"true_{label}"].values.astype(str))
    posterior = result["posterior"].transpose("window", "candidate").values
    scored = result["held_out"].values & (true >= 0) & np.isfinite(posterior.sum(1))
    rank = np.full(len(true), np.nan, np.float32)
    found: dict[str, Any] = {"word_rank": ("window", rank), "word_seen": ("window", seen)}
    if scored.any() and len(words) > 1:
        vectors = result["vector"].transpose("candidate", "feature").values.astype(float)
        # Products of these rows are correlations.
        vectors = unit_rows(vectors - vectors.mean(1, keepdims=True))
        known = "category" in result.variables
        category = result["category"].values.astype(str) if known else np.full(len(words), "")
        posterior, true = posterior[scored], true[scored]
        ranks = np.concatenate([_ranks(posterior[rows]) for rows in _blocks(posterior)])
        rank[scored] = ranks[np.arange(len(true)), true]
        found |= _tests(ranks, true, seen[scored]) | _by_correlation(posterior, true, vectors)
        categories = _neighbours(category, true, vectors)
        rows = _neighbours(words, true, vectors)
        by_category = pd.Index(categories).get_indexer(category[pd.Index(words).get_indexer(rows)])
        rows = rows[np.argsort(by_category, kind="stable")]
        found |= _confusion("word", rows, words, posterior, true)
        found |= _confusion("category", categories, category, posterior, true)
    ranked = xr.Dataset(found)
    for name, variable in ranked.data_vars.items():
        variable.attrs["description"] = MEANINGS[str(name)]
    return ranked


def _blocks(posterior: np.ndarray) -> list[slice]:
    step = max(BLOCK // posterior.shape[1], 1)
    return [slice(first, first + step) for first in range(0, len(posterior), step)]


def _ranks(posterior: np.ndarray) -> np.ndarray:
    """Ties share their mean rank, so a flat posterior is at chance."""
    return ((rankdata(posterior, axis=1) - 1) / (posterior.shape[1] - 1)).astype(np.float32)


def _sums(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Rows of ``values`` added up by their ``group``, which counts from 0."""
    return sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group))))) @ values


def _tests(ranks: np.ndarray, true: np.ndarray, seen: np.ndarray) -> dict[str, Any]:
    """Whole words are exchanged, since the windows of one word are ranked much alike."""
    mean, chance, p = np.full((3, 2), np.nan)
    for place, chosen in enumerate([seen, ~seen]):
        if not chosen.any():
            continue
        present, word = np.unique(true[chosen], return_inverse=True)
        totals = _sums(ranks[np.ix_(chosen, present)], word) / len(word)
        rng, own = np.random.default_rng(0), np.arange(len(present))
        null = np.array([totals[own, rng.permutation(own)].sum() for _ in range(PERMUTATIONS)])
        mean[place], chance[place] = totals.trace(), totals.sum() / len(present)
        p[place] = (1 + (null >= mean[place] - 1e-9).sum()) / (1 + PERMUTATIONS)
    values = {"mean": mean, "chance": chance, "q": q_values(p)}
    exposure = {"exposure": ["seen", "unseen"]}
    return {f"word_rank_{name}": xr.DataArray(one, exposure) for name, one in values.items()}


def _by_correlation(posterior: np.ndarray, true: np.ndarray, vectors: np.ndarray) -> dict[str, Any]:
    bins = len(CORRELATIONS) - 1
    total, pairs = np.zeros(bins + 1), np.zeros(bins + 1, int)  # the last is the true word's
    for rows in _blocks(posterior):
        place = np.digitize(vectors[true[rows]] @ vectors.T, CORRELATIONS[1:-1])
        place[np.arange(len(place)), true[rows]] = bins
        total += np.bincount(place.ravel(), posterior[rows].ravel(), bins + 1)
        pairs += np.bincount(place.ravel(), minlength=bins + 1)
    mean = total / np.where(pairs, pairs, np.nan)
    middles = {"correlation": ((CORRELATIONS[1:] + CORRELATIONS[:-1]) / 2).round(2)}
    return {
        "posterior_by_correlation": xr.DataArray(mean[:-1], middles),
        "posterior_pairs": xr.DataArray(pairs[:-1], middles),
        "posterior_true": mean[-1],
    }


def _neighbours(classes: np.ndarray, true: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The commonest classes of the true words, ordered by their vectors and never by the errors."""
    names, counts = np.unique(classes[true][classes[true] != ""], return_counts=True)
    names = names[np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])]
    if len(names) < 3:
        return names
    centres = unit_rows(np.array([vectors[classes == name].mean(0) for name in names]))
    tree = hierarchy.linkage(centres, "average", optimal_ordering=True)
    return names[hierarchy.leaves_list(tree)]


def _confusion(
    noun: str, names: np.ndarray, classes: np.ndarray, posterior: np.ndarray, true: np.ndarray
) -> dict[str, xr.DataArray]:
    """``classes`` holds each candidate's, and ``names`` those that get a row."""
    if len(names) < 2:
        return {}
    place = pd.Index(names).get_indexer(classes)
    windows, allowed = place[true] >= 0, place >= 0
    decoded = place[allowed][posterior[np.ix_(windows, allowed)].argmax(1)]
    counts = np.zeros((len(names), len(names)), np.int32)
    np.add.at(counts, (place[true[windows]], decoded), 1)
    distance = np.abs(np.subtract(*np.indices(counts.shape))).ravel()
    shares = (counts / counts.sum(1, keepdims=True)).ravel()
    return {
        f"{noun}_confusion": xr.DataArray(counts, {f"{noun}_row": names, f"{noun}_column": names}),
        f"{noun}_confusion_by_distance": xr.DataArray(
            np.bincount(distance, shares) / np.bincount(distance),
            {f"{noun}_distance": np.arange(len(names))},
        ),
    }
