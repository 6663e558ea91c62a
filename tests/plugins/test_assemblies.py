import numpy as np
import pytest

import ntm_nwb as ntm
from assemblies import pca_ica
from ntm_assemblies import NMF, PcaIca
from ntm_nwb.recording.activity import with_axis
from ntm_nwb.simulate import independent_units, match_groups
from ntm_nwb.testing.signals import with_signal


@pytest.mark.parametrize("model", [PcaIca(), NMF(), NMF(loss="kullback-leibler", iterations=30)])
def test_the_models_own_weights_name_the_planted_members(three_groups, model):
    result = ntm.topics(three_groups.recording, method=model, runs=3)
    rising = result.topic_word.isel(word=result.word_sign.values > 0)
    assert match_groups(three_groups.truth.member, rising).precision.min() > 0.85
    assert result.reliable.sum() >= 3


@pytest.mark.parametrize("method", ["pca-ica", "nmf"])
def test_noise_gives_no_reliable_topic(method):
    noise = independent_units(units=30, windows=1500, drift=0.4, bursts=0.1)
    assert not ntm.topics(noise.recording, method=method, runs=2).reliable.any()


def test_pca_ica_gives_what_its_paper_gives(three_groups):
    counts = three_groups.recording.counts().values
    result, peer = ntm.topics(three_groups.recording, method="pca-ica"), pca_ica(counts)
    weights, z = result.topic_word.values, (counts - counts.mean(0)) / counts.std(0)
    assert weights.shape == peer.shape
    cosines = weights @ peer.T / np.linalg.norm(peer, axis=1)
    assert np.sort(cosines.max(1))[-3:].min() > 0.99
    projector = np.outer(weights[0], weights[0]) * (1 - np.eye(60))
    strength = np.einsum("wi,ij,wj->w", z, projector, z)
    np.testing.assert_allclose(result.activation[:, 0], strength, atol=0.01)


@pytest.mark.parametrize("method", ["assemblies", "pca-ica", "nmf"])
def test_more_topics_than_words_and_a_silent_unit_are_harmless(method):
    counts = np.random.default_rng(0).poisson([2, 3, 0], (300, 3))
    result = ntm.topics(counts, method=method, topics=8, runs=2)
    assert result.sizes["topic"] == 8
    assert np.isfinite(result.topic_word).all()


def test_pca_ica_reads_calcium_where_there_are_no_spikes():
    simulation = ntm.simulate.overlapping_groups(units=20, windows=1500, groups=1, size=6, boost=5)
    imaged = with_axis(with_signal(simulation, simulation.recording, "roi"), "roi")[0]
    result = ntm.topics(imaged, method="pca-ica", runs=2)
    assert match_groups(simulation.truth.member, result.roi_membership).precision.min() > 0.9
