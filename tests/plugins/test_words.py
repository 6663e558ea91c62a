import dask.array as da
import numpy as np

import ntm_nwb as ntm

COUNTS = np.random.default_rng(0).poisson([0.1, 2, 20], (1000, 3))


def test_graded_words_have_a_token_for_each_whole_sd():
    counts = COUNTS.copy()
    counts[[100, 200], 2] = 36, 8
    words = ntm.words(counts)
    assert isinstance(words.data, da.Array)
    assert words.sel(word="2 fires more")[[100, 200]].values.tolist() == [3, 0]
    assert words.sel(word="2 fires less")[[100, 200]].values.tolist() == [0, 2]


def test_binary_words_lie_strictly_beyond_the_percentiles():
    low, high = np.percentile(COUNTS, [20, 80], axis=0, method="nearest")
    expected = np.hstack([high < COUNTS, low > COUNTS])
    np.testing.assert_array_equal(ntm.words(COUNTS, rate_binary=True), expected)


def test_count_words_are_the_counts_and_combine_with_others():
    words = ntm.words(COUNTS, words=["count", "rate"])
    np.testing.assert_array_equal(words[:, :3], COUNTS)
    assert words.word_sign.values.tolist() == [1] * 6 + [-1] * 3


def test_a_longer_window_does_not_fire_more():
    rng = np.random.default_rng(1)
    edges = np.r_[0, np.tile([0.5, 2.0], 200).cumsum()]
    trials = {"trials": {"start_time": edges[:-1], "stop_time": edges[1:]}}
    recording = ntm.from_spikes([rng.uniform(0, 500, 10_000)], tables=trials)
    for binary in (False, True):
        words = ntm.words(recording, windows="trials", rate_binary=binary).values
        net = words[:, 0] - words[:, 1]
        assert abs(net[::2].mean() - net[1::2].mean()) < 0.25  # about 1 for unscaled counts
