import numpy as np
import pytest

import ntm_nwb as ntm


def in_seconds(*trains, seconds=4, **options):
    trials = {"start_time": np.arange(seconds + 0.0), "stop_time": np.arange(seconds) + 1.0}
    observed = [[[0, seconds]]] * len(trains)
    recording = ntm.from_spikes(trains, tables={"trials": trials}, observed=observed)
    return ntm.words(recording, windows="trials", **options)


def test_onset_and_silence():
    words = in_seconds([0.01, 0.02, 1.06, 3.049], words=["onset", "silence"])
    assert words.values.T.tolist() == [[1, 0, 0, 1], [0, 0, 1, 0]]
    assert words.word.values.tolist() == ["0 fires at onset", "0 is silent"]


def test_a_burst_counts_once_where_it_begins():
    train = [0.1, 0.105, 0.11, 0.5, 0.504, 1.5, 1.999, 2.003]
    assert in_seconds(train, words="burst").values.ravel().tolist() == [2, 1, 0, 0]


def test_a_pause_lies_in_the_middle_of_its_interval_and_a_gap_is_none():
    train = np.r_[0:1.2:0.05, 1.9:4:0.05]
    assert in_seconds(train, words="interval").values.ravel().tolist() == [0, 1, 0, 0]
    gapped = ntm.from_spikes([train], observed=[[[0, 1.19], [1.89, 4]]])
    assert not ntm.words(gapped, words="interval").values.any()


def test_only_pairs_beyond_chance_become_words_and_their_counts_are_exact():
    rng = np.random.default_rng(0)
    trains = [np.sort(rng.uniform(0, 200, 1500)) for _ in range(140)]
    planted = [(first, 139 - first) for first in range(12)]
    for first, second in planted:
        trains[second] = np.sort(np.r_[trains[second], trains[first][::10] + 0.001])
    words = in_seconds(*trains, seconds=200, words="synchrony").compute()
    pairs = list(zip(words.word_origin.values, words.word_partner.values, strict=True))
    assert set(planted) <= set(pairs)
    assert len(pairs) <= 14
    first, second = (trains[unit] for unit in pairs[0])
    near = np.abs(first[:, None] - second).min(1) <= 0.002
    assert words[:, 0].values.tolist() == np.histogram(first[near], np.arange(201))[0].tolist()


def test_spike_times_that_are_too_coarse_are_named():
    rng = np.random.default_rng(0)
    recording = ntm.from_spikes([rng.integers(20_000, size=2000) * 0.01 for _ in range(5)])
    with pytest.raises(ntm.NtmError, match="grid of 10 ms"):
        ntm.topics(recording, words="synchrony")
    with pytest.raises(ntm.NtmError, match="beat against"):
        ntm.topics(recording, bin=0.025)


def test_synchrony_finds_a_group_whose_rates_do_not_change():
    rng = np.random.default_rng(1)
    on = rng.random(3000) < 0.15
    moments = 0.1 * (np.arange(3000) + rng.random(3000))
    trains = []
    for unit in range(25):
        window = rng.integers(3000, size=2500)
        window = np.unique(window) if unit < 6 else window
        own = 0.1 * (window + rng.random(len(window)))
        trains.append(np.where(on[window] & (unit < 6), moments[window] + unit * 1e-4, own))
    result = ntm.topics(
        ntm.from_spikes(trains, observed=[[[0, 300]]] * 25), words="synchrony", runs=2
    )
    assert result.reliable[0]
    assert np.flatnonzero(result.member[0]).tolist() == list(range(6))


def test_a_unit_is_no_member_for_pairing_with_one_by_chance(three_groups, three_topics):
    result = ntm.topics(three_groups.recording, words=["rate", "synchrony"], runs=2)
    members = [np.count_nonzero(one.member[one.reliable]) for one in (result, three_topics)]
    assert members[0] <= members[1] + 1


def test_words_that_cannot_work_are_refused(three_groups):
    with pytest.raises(ntm.NtmError, match="grid of 100 ms"):
        ntm.topics(three_groups.recording.counts().values, words="onset")
    with pytest.raises(ntm.NtmError, match="Add --words burst"):
        ntm.topics(three_groups.recording, burst_seconds=0.02)
    result = ntm.topics(three_groups.recording, words="silence", runs=1)
    with pytest.raises(ntm.NtmError, match="do not carry over"):
        ntm.transform(result, three_groups.recording, bin=0.5)
