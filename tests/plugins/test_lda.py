import json

import numpy as np
import pytest
from scipy import sparse

import ntm_nwb as ntm
from ntm_lda import LDA


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.full(80, 0.08), 5)
    return topics, rng.multinomial(60, rng.dirichlet(np.full(5, 0.2), 1500) @ topics)


def corpus(documents, blocks=1):
    parts = [
        sparse.csr_array(part.astype(np.float32)) for part in np.array_split(documents, blocks)
    ]
    return ntm.Corpus(parts, np.ones(documents.shape[1]), np.arange(documents.shape[1]))


def fit(corpus, topics=5):
    return LDA(start="random").fit(corpus, topics, np.random.default_rng(1))


def distance(truth, found):
    return np.abs(truth[:, None] - found / found.sum(1, keepdims=True)).sum(-1).min(1).mean() / 2


def test_planted_topics_are_recovered(planted):
    truth, documents = planted
    assert distance(truth, fit(corpus(documents))) < 0.08


def test_one_topic_is_the_word_frequency(planted):
    smoothed = planted[1].sum(0) + LDA().beta
    assert fit(corpus(planted[1]), 1)[0] == pytest.approx(smoothed / smoothed.sum(), rel=1e-3)


def test_blocks_change_nothing(planted):
    assert fit(corpus(planted[1], 7)) == pytest.approx(fit(corpus(planted[1])), abs=1e-4)


def test_a_document_of_weight_zero_is_not_seen(planted):
    weights = (np.arange(1500) < 700).astype(np.float32)
    documents = np.hstack([planted[1], 9 * (1 - weights[:, None])])
    assert fit(corpus(documents).changed(weights=weights))[:, -1].max() < 1e-4


@pytest.mark.parametrize("options", [{"method": "lda"}, {"lda_alpha": 0.2}])
def test_its_own_topics_are_the_planted_groups(three_groups, options):
    result = ntm.topics(three_groups.recording, runs=10, **options)
    assert json.loads(result.provenance)["plugins"][-1]["name"] == "lda"
    np.testing.assert_allclose(result.topic_word.sum("word"), 1, rtol=1e-3)
    reliable = result.sel(topic=result.reliable)
    found = ntm.simulate.match_groups(three_groups.truth.member, reliable.membership)
    assert reliable.sizes["topic"] == 3
    assert found.precision.min() > 0.95
    for member, topic in zip(three_groups.truth.member.values, found.topic.values, strict=True):
        weights = reliable.topic_word.values[topic] * (result.word_sign.values > 0)
        assert member[result.word_origin.values[np.argsort(-weights)[:5]]].all()
