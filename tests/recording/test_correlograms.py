import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ntm_nwb as ntm
from ntm_nwb.recording.correlograms import pair_correlograms


def brute_force(ticks, half, width):
    """Correlograms of whole ticks, in bins of ``width`` ticks, free of any rounding."""
    counts = np.zeros((len(ticks), len(ticks), 2 * half), int)
    for i, source in enumerate(ticks):
        for j, target in enumerate(ticks):
            lags = (target - source[:, None]) // width + half
            if i == j:
                np.fill_diagonal(lags, -1)
            counts[i, j] = np.bincount(lags[(lags >= 0) & (lags < 2 * half)], minlength=2 * half)
    return counts


@pytest.mark.parametrize(("rate", "start"), [(1000, 0), (10_000, -3), (30_000, 86_400), (10**8, 0)])
def test_correlograms_equal_a_brute_force_count_on_any_grid(rate, start):
    rng = np.random.default_rng(0)
    ticks = [np.sort(rng.integers(5 * rate, size=size)) for size in (400, 0, 1, 250, 600)]
    recording = ntm.from_spikes([start + own / rate for own in ticks])
    found = ntm.correlograms(recording)
    np.testing.assert_array_equal(found, brute_force(ticks, 25, rate // 1000))
    np.testing.assert_allclose(found.lag[[0, 25]], [-0.0245, 0.0005])


def test_pairs_and_windows_agree_with_all_pairs_across_blocks_of_units():
    rng = np.random.default_rng(1)
    ticks = [np.sort(rng.integers(40_000, size=40)) for _ in range(135)]
    trials = {"start_time": [0.0, 2.0], "stop_time": [1.0, 3.0]}
    recording = ntm.from_spikes([own / 10_000 for own in ticks], tables={"trials": trials})
    source, target = np.array([0, 134, 130]), np.array([134, 0, 130])
    inside = [ticks[unit][ticks[unit] // 10_000 % 2 == 0] for unit in (0, 134, 130)]
    expected = brute_force(inside, 10, 100)[[0, 1, 2], [1, 0, 2]]
    everything = ntm.correlograms(recording, "trials", window=0.2, bin=0.01).values
    np.testing.assert_array_equal(everything[source, target], expected)
    few = pair_correlograms(recording, "trials", source, target, 0.2, 0.01)
    np.testing.assert_array_equal(few, expected)


@given(
    st.lists(st.lists(st.integers(-50, 50), max_size=150), min_size=1, max_size=6), st.booleans()
)
def test_the_vector_is_a_stable_sort(ticks, outlier):
    trains = [np.sort(np.array(own, float)) for own in [*ticks, [1e7] * outlier]]
    vector = ntm.SpikeVector([ntm.Trains(trains[:1]), ntm.Trains(trains[1:])])
    times = np.concatenate(trains)
    order = np.argsort(times, kind="stable")
    np.testing.assert_array_equal(vector.times, times[order])
    units = np.repeat(np.arange(len(trains)), list(map(len, trains)))
    np.testing.assert_array_equal(vector.units, units[order])
    near = [np.sum((own >= -3) & (own < 7)) for own in trains]
    np.testing.assert_array_equal(vector.around(np.array([2.0]), -5, 2, 5).sum(1), near)


@pytest.mark.parametrize(("window", "bin"), [(50, 0.001), (0.001, 0.05), (0.05, 0), (np.nan, 1)])
def test_impossible_bins_are_refused(window, bin):
    with pytest.raises(ntm.NtmError, match="in seconds"):
        ntm.correlograms(ntm.from_spikes([[1.0, 2.0]]), window=window, bin=bin)
