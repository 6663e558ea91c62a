import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.optimize import linear_sum_assignment

import ntm_nwb as ntm
from ntm_nwb.workflows.word_vectors import MOST_CANDIDATES, with_vectors


class Axes(ntm.TopicModel):
    """Signed loadings: each principal axis, and its opposite."""

    def fit(self, corpus, topics, rng):
        return np.array([corpus.components[:, 0], -corpus.components[:, 0]])


def labels(**columns):
    return xr.Dataset({name: ("window", np.array(own, object)) for name, own in columns.items()})


def vectors_of(words):
    return ntm.word_vectors(pd.DataFrame(np.arange(len(words))[:, None] * [1.0, 2.0], words))


def test_texts_give_back_the_planted_vectors(tmp_path):
    simulation = ntm.simulate.free_recall((3, 3, 3), sources=1, topics=6, lists=1, seed=4)
    simulation.save(tmp_path)
    truth = simulation.vectors
    assert ntm.word_vectors(tmp_path / "vectors.csv").equals(truth)
    assert ntm.word_vectors(truth.T).equals(truth)
    found = ntm.word_vectors(tmp_path / "texts")
    assert found.sizes["feature"] == 6
    assert found.equals(ntm.word_vectors(tmp_path / "texts"))
    found = found.sel(word=truth["word"]).values
    order = linear_sum_assignment(-truth.values.T @ found)[1]
    assert abs(found[:, order] - truth.values).mean() < 0.03
    np.testing.assert_allclose(found.sum(1), 1)


def test_a_model_of_one_fit_gives_vectors_and_one_of_pairs_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    themes = [[f"{theme}{letter}" for letter in "abcdefgh"] for theme in ("cat", "coal", "rose")]
    for number in range(150):  # a theme's own words stand out from a background of all
        words = [*rng.choice(np.ravel(themes), 60), *rng.choice(themes[number % 3], 30)]
        (tmp_path / f"{number}.txt").write_text(" ".join(words))
    found = ntm.word_vectors(tmp_path, method="pca-ica")
    assert found.sizes["feature"] == 3
    np.testing.assert_allclose(found.sum("feature"), 1)
    alike = np.corrcoef(found.sel(word=np.ravel(themes)))
    together = np.kron(np.eye(3), np.ones((8, 8))) == 1
    assert alike[together].mean() > alike[~together].mean() + 0.5
    with pytest.raises(ntm.NtmError, match="For texts, choose a model of word counts"):
        ntm.word_vectors(tmp_path, method="assemblies")


def test_a_long_text_is_cut_and_words_left_out_of_the_fit_get_vectors(tmp_path):
    rng = np.random.default_rng(0)
    themes = ["Cat dog horse", "Fire coal smoke"]  # "fire" is on scikit-learn's stop list
    text = " ".join(" ".join(rng.choice(one.split(), 900)) for one in themes * 4)
    (tmp_path / "book.txt").write_text(text, encoding="utf-16")
    found = ntm.word_vectors(tmp_path, topics=2)
    assert found.sel(word="fire") @ found.sel(word="coal") > 0.95
    assert found.sel(word="fire") @ found.sel(word="cat") < 0.1
    assert ntm.word_vectors(tmp_path, method=Axes(), topics=2).min() >= 0
    with pytest.raises(ntm.NtmError, match="too few for 9 topics"):
        ntm.word_vectors(tmp_path, topics=9)
    with pytest.raises(ntm.NtmError, match="--lda-alpha cannot be"):
        ntm.word_vectors(tmp_path, lda_alpha=-1)


@pytest.mark.parametrize(
    "text",
    [
        ",0,1\nnull,0.5,1\nname,2,3\n",
        ",word,a,b\n0,null,0.5,1\n1,name,2,3\n",
        "My vectors\n\nid;a;Word;remark;b\n1;0,5;null;fine;1\n2;2;name;;3\n3;2;name;again;3\n",
        "Wort\ta\tb\nnull\t0.5\t1\nname\t2\t3\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "v.csv").write_text(text)
    found = ntm.word_vectors(tmp_path / "v.csv")
    assert found["word"].values.tolist() == ["null", "name"]
    assert found.values.tolist() == [[0.5, 1], [2, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,a\ncat,1\ncat,2\n", '"cat" comes again.*line 3'),
        ("word,a,b\ncat,1,\ndog,2,3\n", 'line 2 .* no value in column "b"'),
        ("word,a\ncat,1\ndog,two\n", '"two".*not a number'),
        ("word,category\ncat,animal\n", "no word vectors"),
        ("cat,1,2\ndog,2,3\n", "no header"),
    ],
)
def test_a_bad_table_is_named(tmp_path, text, message):
    (tmp_path / "v.csv").write_text(text)
    with pytest.raises(ntm.NtmError, match=message):
        ntm.word_vectors(tmp_path / "v.csv")
    with pytest.raises(ntm.NtmError, match="holds no texts"):
        ntm.word_vectors(tmp_path)


def test_words_match_whatever_their_case_and_spacing():
    given = labels(
        category=["animal"] * 5, word=["DOG", "dog", "Ice Cream", None, "gnu"]
    )  # fmt: skip
    vectors = vectors_of(["animal", "ice_cream", "dog"]).assign_coords(category=("word", [*"abc"]))
    found = with_vectors(given, vectors)
    assert found["vector"].attrs["label"] == "word"
    assert found["word"].values.tolist() == ["DOG", "DOG", "Ice Cream", None, None]
    assert found["vector"].sel(candidate="DOG").values.tolist() == [2, 4]
    assert found["candidate_category"].sel(candidate="Ice Cream") == "b"
    assert given["word"].values[-1] == "gnu"
    assert '"gnu"' in found.attrs["notes"][0]
    with pytest.raises(ntm.NtmError, match=r'missing from the corpus.*"gnu", "yak"'):
        with_vectors(labels(word=["dog", "gnu", "yak"]), vectors)
    with pytest.raises(ntm.NtmError, match="--label"):
        with_vectors(xr.Dataset({"speed": ("window", [1.0])}), vectors)


def test_labels_add_only_the_candidates_that_they_must():
    words = [f"w{number}" for number in range(2 * MOST_CANDIDATES)]
    found = with_vectors(labels(word=[words[-1], words[5]]), vectors_of(words))
    assert found["candidate"].values.tolist() == [*words[:MOST_CANDIDATES], words[-1]]
