import numpy as np
import pytest
import xarray as xr
from scipy.special import softmax

import ntm_nwb as ntm
from ntm_nwb.workflows import word_ranks as module
from ntm_nwb.workflows.word_ranks import word_ranks
from reductions import decoded_words


def by_hand(posterior, true, held_out=True):
    words = list("abcd")
    return xr.Dataset(
        {
            "posterior": (("window", "candidate"), posterior),
            "true_noun": ("window", true),
            "held_out": ("window", np.broadcast_to(held_out, len(true))),
            "vector": (("candidate", "feature"), np.eye(4), {"label": "noun"}),
        },
        {"candidate": words},
    )


def test_ranks_run_from_worst_to_best_and_ties_share_theirs():
    falling, flat = [0.4, 0.3, 0.2, 0.1], [0.25] * 4
    true = ["a", "b", "d", "c", "a", "", "other"]
    result = by_hand([falling] * 3 + [flat] + [falling] * 3, true, [True] * 4 + [False, True, True])
    ranks = word_ranks(result, np.array([1, 1, 0, 0, 1, 0, 0]))
    np.testing.assert_allclose(ranks["word_rank"], [1, 2 / 3, 0, 0.5, *[np.nan] * 3], atol=1e-6)
    np.testing.assert_allclose(ranks["word_rank_mean"], [5 / 6, 0.25], atol=1e-6)
    assert ranks["posterior_true"] == pytest.approx((0.4 + 0.3 + 0.1 + 0.25) / 4)
    # The other words all correlate at -1/3.
    assert ranks["posterior_pairs"].sel(correlation=-0.35) == ranks["posterior_pairs"].sum() == 12
    assert ranks["word_confusion"].sel(word_column="a").sum() == 4
    assert ranks["word_confusion_by_distance"][0] == 0.25
    assert "category_confusion" not in ranks


def test_without_a_held_out_word_nothing_is_scored():
    ranks = word_ranks(by_hand(np.eye(4), list("abcd"), False), np.ones(4, bool))
    assert set(ranks) == {"word_rank", "word_seen"}
    assert ranks["word_rank"].isnull().all()


def test_errors_fall_on_similar_words_and_the_numbers_can_be_stored(tmp_path):
    result, seen = decoded_words()
    ranks = word_ranks(result, seen)
    assert (ranks["word_rank_mean"] > 0.85).all()
    assert (ranks["word_rank_q"] < 0.01).all()
    for noun in ("word", "category"):
        curve = ranks[f"{noun}_confusion_by_distance"].values
        assert curve[0] > curve[1] > curve[len(curve) // 2 :].mean()
        assert ranks[f"{noun}_confusion"].sum() == result["held_out"].sum()
    categories = result["category"].sel(candidate=ranks["word_row"].values).values
    assert (categories[1:] != categories[:-1]).sum() == ranks.sizes["category_row"] - 1
    curve = ranks["posterior_by_correlation"].dropna("correlation")
    assert curve[-3:].mean() > 10 * curve[:3].mean()
    assert all(one.attrs["description"] for one in ranks.values())
    merged = result.merge(ranks)
    xr.testing.assert_identical(*ntm.load(ntm.save(merged, tmp_path / "r.nwb")).values(), merged)


def test_words_that_are_ranked_alike_each_time_but_at_random_are_no_finding(monkeypatch):
    monkeypatch.setattr(module, "PERMUTATIONS", 199)
    result, seen = decoded_words()
    true = np.unique(result["true_word"], return_inverse=True)[1]
    claims = 0
    for seed in range(40):
        habits = np.random.default_rng(seed).normal(size=(result.sizes["candidate"],) * 2)
        result["posterior"].values = softmax(habits[true], axis=1)
        claims += (word_ranks(result, seen)["word_rank_q"] < 0.05).any()
    assert claims <= 4


def test_blocks_change_nothing_and_matrices_are_capped(monkeypatch):
    result, seen = decoded_words()
    whole = word_ranks(result, seen)
    monkeypatch.setattr(module, "BLOCK", 500)
    xr.testing.assert_allclose(word_ranks(result, seen), whole)
    monkeypatch.setattr(module, "MOST_CLASSES", 7)
    assert word_ranks(result, seen)["word_confusion"].shape == (7, 7)
