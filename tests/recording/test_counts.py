import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ntm_nwb as ntm
from nwb_files import new_file, write


def table(start, stop, **columns):
    return {"trials": {"start_time": start, "stop_time": stop, **columns}}


@given(st.integers(0, 10_000))
def test_counts_equal_a_brute_force_count_in_overlapping_windows(seed):
    rng = np.random.default_rng(seed)
    trains = [rng.uniform(0, 10, rng.integers(1, 9)) for _ in range(3)]
    start = rng.uniform(0, 8, 12)
    tables = table(start, start + rng.uniform(0.5, 2, 12))
    counts = ntm.from_spikes(trains, tables=tables, observed=[[[0, 10]]] * 3).counts("trials")
    assert isinstance(counts.data, da.Array)
    assert counts.values.tolist() == [
        [((train >= low) & (train < high)).sum() for train in trains]
        for low, high in zip(counts.start.values, counts.stop.values, strict=True)
    ]


@pytest.mark.parametrize("origin", [0, -0.37, 18_000, 1.7e9])
def test_spikes_on_a_grid_do_not_alias_on_any_clock(origin):
    recording = ntm.from_spikes([origin + np.arange(5001) * 0.01])
    assert recording.counts(bin=0.02).values.ravel().tolist() == [2] * 2500


def test_each_distinct_interval_is_tiled_from_its_start_and_partial_windows_are_dropped():
    tables = table([1, 1, 5, np.nan], [2.2, 2.2, 5.5, 9])
    windows = ntm.from_spikes([[1.0]], tables=tables).windows("trials", bin=0.5)
    assert windows.edges.tolist() == [[1, 1.5], [1.5, 2], [5, 5.5]]
    assert "usable times: 1" in windows.notes[0]


def test_windows_align_to_a_column_with_a_delay_and_a_length():
    recording = ntm.from_spikes([[1.0]], tables=table([0, 10], [9, 19], cue=[3, 14]))
    windows = recording.windows("TRIALS", align="cue", delay=-0.5, length=2)
    assert windows.edges.tolist() == [[2.5, 4.5], [13.5, 15.5]]


def test_a_row_far_longer_than_the_rest_is_no_trial():
    recording = ntm.from_spikes([[1.0]], tables=table([0, 1, 2, 3], [1, 2, 3, 300]))
    assert len(recording.windows("trials")) == 3


def test_unobserved_time_is_nan_and_gives_no_word():
    rng = np.random.default_rng(0)
    trains = [rng.uniform(0, 20, 2000), rng.uniform(0, 20, 2000)]
    recording = ntm.from_spikes(trains, observed=[[[0, 20]], [[0, 6], [4, 10]]])
    assert np.isnan(recording.counts().values).sum(0).tolist() == [0, 100]
    for options in ({}, {"rate_binary": True}, {"words": "count"}):
        words = ntm.words(recording, **options)
        second = words.values[:, words.word_origin == 1]
        assert second[:100].any()
        assert not second[100:].any()


def test_silences_too_long_to_believe_are_unobserved():
    rng = np.random.default_rng(0)
    busy = [rng.uniform(0, 300, 6000) for _ in range(3)]
    trains = [train[(train < 100) | (train > 150)] for train in busy]
    trains[2] = trains[2][trains[2] < 60]
    counts = ntm.from_spikes([*trains, [5.0, 7.0]]).counts(bin=1).compute()
    assert not ((counts.start > 100) & (counts.start < 149)).any()
    assert counts.isnull().sum("window").values[[0, 1, 3]].tolist() == [0, 0, 0]
    assert counts.where(counts.start > 61)[:, 2].isnull().all()


def test_repairs_are_made_and_counted(tmp_path):
    clean = np.arange(100) * 0.1
    untidy = np.r_[clean[[1, 0]], clean[2:], np.nan, np.nan]
    recording = ntm.open(write(new_file([clean, untidy]), tmp_path / "a.nwb"))
    assert (recording.counts().diff("unit") == 0).all()
    assert recording.survey.notes == [
        "NaN spike times dropped: 2.",
        "Spike times out of order, sorted: 1.",
    ]


def test_a_clock_that_restarts_is_refused_unless_the_unit_is_left_out(tmp_path):
    ramp = np.linspace(0, 10, 100)
    recording = ntm.open(write(new_file([ramp, np.r_[ramp, ramp]], [7, 8]), tmp_path / "a.nwb"))
    with pytest.raises(ntm.NtmError, match=r"unit 8 .* clock restarts"):
        recording.counts()
    assert recording.select("id!=8").counts().sizes["unit"] == 1


def test_selection_changes_neither_windows_nor_counts():
    rng = np.random.default_rng(1)
    recording = ntm.from_spikes([np.sort(rng.uniform(0, 10, 30)) for _ in range(300)])
    rows = [0, 127, 128, 299]
    chosen = recording.select("id=" + ",".join(map(str, rows)))
    assert chosen.counts().equals(recording.counts().isel(unit=rows))


def test_the_null_rolls_each_unit_through_its_own_observed_windows():
    rng = np.random.default_rng(2)
    start = 18_000 + np.arange(40) * 3.0
    trains = [18_000 + np.sort(rng.integers(12_000, size=900)) * 0.01 for _ in range(4)]
    observed = [[[18_000, 18_120]]] * 3 + [[[18_000, 18_060]]]
    recording = ntm.from_spikes(trains, tables=table(start, start + 1), observed=observed)
    windows = recording.windows("trials", bin=0.1)
    real, null = (
        one.counts(windows).values for one in (recording, recording.shifted(windows, rng))
    )
    assert (np.isnan(real) == np.isnan(null)).all()
    for before, after in zip(real.T, null.T, strict=True):
        before, after = before[~np.isnan(before)], after[~np.isnan(after)]
        lags = [lag for lag in range(len(before)) if (np.roll(before, lag) == after).all()]
        assert len(lags) == 1
        assert lags != [0]


def test_rows_are_selected_by_their_columns_and_by_any_of_their_tags():
    tables = table(
        [0, 1, 2], [1, 2, 3], hit=[True, False, True], tags=["sleep,rem", "wake", "sleep"]
    )
    recording = ntm.from_spikes([[1.0]], tables=tables)
    assert recording.windows("trials", trials="tags=sleep").start.tolist() == [0, 2]
    assert recording.windows("trials", trials=["hit=true", "tags!=rem"]).start.tolist() == [2]
    with pytest.raises(ntm.NtmError, match="leaves no row of trials"):
        recording.windows("trials", trials="tags=run")
