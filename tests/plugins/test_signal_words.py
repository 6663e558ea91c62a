import numpy as np
import pytest

import ntm_nwb as ntm
from modalities import CHANNELS, ROIS, UNITS, three_modalities
from ntm_words.calcium import rises
from ntm_words.lfp import band_power

ALL = ["rate", "lfp", "calcium"]


@pytest.fixture(scope="module")
def spanning(tmp_path_factory):
    path = tmp_path_factory.mktemp("modalities") / "a.nwb"
    return path, three_modalities(path), ntm.topics(path, words=ALL, runs=4)


def test_the_power_of_a_sine_is_its_squared_amplitude_in_its_own_band():
    wave = 3 * np.sin(2 * np.pi * 8 * np.arange(20_000) / 1000, dtype=np.float32)
    power = band_power(wave.reshape(-1, 25, 1), 1000, ((5, 11), (30, 90)))[100:-100, 0]
    assert power[:, 0] == pytest.approx(9, rel=0.02)
    assert power[:, 1].max() < 1e-3


def test_a_transient_rises_once():
    trace = 7 + np.where(np.arange(900) >= 400, np.exp(-(np.arange(900) - 400) / 10), 0)
    found = rises(trace.reshape(-1, 1, 1), 10, 1.0).ravel()
    assert found[400] == pytest.approx(1, abs=0.01)
    assert np.nanmax(np.abs(np.delete(found, 400))) < 0.01


def test_a_group_that_spans_spikes_a_band_and_rois_is_one_topic(spanning):
    _, on, result = spanning
    assert result.reliable.sum() == 1
    topic = result.isel(topic=0)
    assert np.corrcoef(topic.activation, on)[0, 1] > 0.85
    assert np.flatnonzero(topic.member > 0).tolist() == list(UNITS)
    assert np.flatnonzero(topic.roi_member > 0).tolist() == list(ROIS)
    assert np.flatnonzero(topic.channel_member.sel(band="gamma") > 0).tolist() == list(CHANNELS)
    assert not topic.channel_member.sel(band="theta").any()


def test_no_modality_drowns_the_others(spanning):
    result = spanning[2]
    share = result.word_frequency.groupby("word_axis").sum() / result.word_frequency.sum()
    assert share.min() > 0.2
    assert (result.topic_word[0].groupby("word_axis").sum() > 0.1).all()


def test_such_topics_are_stored_and_applied(spanning, tmp_path):
    path, _, result = spanning
    stored = ntm.load(ntm.save(result, tmp_path / "r.nwb"))["topics"]
    assert stored.identical(result)
    assert ntm.transform(stored, path).activation.equals(result.activation)


@pytest.mark.parametrize("words", [[], ["lfp"]])
def test_a_source_without_units(tmp_path, words):
    three_modalities(tmp_path / "a.nwb", spikes=False)
    result = ntm.topics(tmp_path / "a.nwb", words=words, runs=2)
    assert result.reliable.sum() == 1
    assert (result.sizes["unit"], "roi" in result.dims) == (0, not words)
    assert ntm.transform(result, tmp_path / "a.nwb").activation.equals(result.activation)
    with pytest.raises(ntm.NtmError, match="needs sorted units"):
        ntm.topics(tmp_path / "a.nwb", words="rate")


@pytest.mark.parametrize("options", [{}, {"bin": 0.04}, {"words": "calcium", "bin": 0.04}])
def test_independent_signals_with_gaps_and_unequal_rates_make_no_topic(tmp_path, options):
    for seed in range(3):
        path = tmp_path / f"{seed}.nwb"
        three_modalities(path, seed, 1500, planted=False, hole=(40, 65.3))
        assert not ntm.topics(path, **{"words": ALL, "runs": 2, **options}).reliable.any()
