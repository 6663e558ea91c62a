import shutil

import h5py
import numpy as np
import pytest
from scipy.signal import lfilter

import ntm_nwb as ntm
from modalities import CHANNELS, ROIS, UNITS, add_cells, three_modalities
from ntm_nwb.recording.calcium import rises_of
from ntm_words.lfp import band_power
from nwb_files import new_file, write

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
    found = rises_of(trace.reshape(-1, 1, 1), 10, 1.0).ravel()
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


@pytest.mark.parametrize("lone", [0.05, 0.005])
def test_assemblies_imaged_at_two_frames_a_second(tmp_path, lone):
    rng, nwb, member = np.random.default_rng(0), new_file([]), np.eye(4).repeat(10, axis=1)[:3]
    joins = (rng.random((2000, 3)) < 0.02) @ member * (rng.random((2000, 40)) < 0.7)
    traces = lfilter([1], [1, -0.6], joins + (rng.random((2000, 40)) < lone), axis=0)
    holder, rois = add_cells(nwb, 40, rng)
    data = rng.normal(traces, 0.1)
    holder.create_roi_response_series(name="dff", data=data, rois=rois, unit="a.u.", rate=2.0)
    write(nwb, tmp_path / "slow.nwb")
    result = ntm.topics(tmp_path / "slow.nwb", runs=1)
    assert sorted(result.roi_member[result.reliable].values.tolist()) == sorted(member.tolist())


def test_series_that_cover_half_the_spikes_give_no_second_topic(tmp_path):
    three_modalities(tmp_path / "a.nwb", hole=(70, 220))
    result = ntm.topics(tmp_path / "a.nwb", words=ALL, runs=2)
    assert result.reliable.sum() == 1
    assert "windows that have every series" in result.provenance
    assert result.activation[705:2195, 0].std() > 0.5


def edited(spanning, tmp_path, name, change):
    path = shutil.copy(spanning[0], tmp_path / "edited.nwb")
    with h5py.File(path, "r+") as file:
        dataset = file["processing/ecephys/LFP/lfp"][name]
        dataset[...] = change(dataset[...])
    return path


def test_timestamps_on_a_coarse_clock_give_the_same_band(spanning, tmp_path):
    path = edited(spanning, tmp_path, "timestamps", lambda times: times.round(2))
    result = ntm.topics(path, words="lfp", runs=2)
    assert result.channel_membership[0].max("channel").idxmax("band") == "gamma"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda times: times % 100, "restarts after 100"),
        (lambda times: times + 5000, "covers 0 of the 3,000 windows"),
        (lambda times: times * 1000, "may be milliseconds"),
    ],
)
def test_a_series_on_a_wrong_clock_is_named(spanning, tmp_path, change, message):
    with pytest.raises(ntm.NtmError, match=message):
        ntm.topics(edited(spanning, tmp_path, "timestamps", change), words=ALL)


def test_dropouts_filled_with_zeros_are_no_topic(spanning, tmp_path):
    def dropouts(data):
        noise = np.random.default_rng(0).normal(size=data.shape)
        return noise * (np.arange(len(data)) % 12_000 > 1800)[:, None]

    path = edited(spanning, tmp_path, "data", dropouts)
    assert not ntm.topics(path, words="lfp", runs=2).reliable.any()


def test_channels_are_selected_by_a_prefix(spanning):
    result = ntm.topics(spanning[0], words=ALL, where=["channel.region=DG", "id<30"], runs=1)
    assert (result.channel.values.tolist(), result.sizes["unit"]) == ([4, 5, 6, 7], 30)
    assert ntm.transform(result, spanning[0]).activation.equals(result.activation)
    with pytest.raises(ntm.NtmError, match=r"channel\.id<4"):
        ntm.topics(spanning[0], words="lfp", where="id<4")
