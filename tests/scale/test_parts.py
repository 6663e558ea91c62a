"""Parts, shelves and samples change how a recording is held, and not what is found."""

import pickle
import tracemalloc

import dask
import numpy as np
import pytest

import ntm_nwb as ntm
from ntm_lda import model as lda
from ntm_nwb.recording import shelf, tally
from ntm_nwb.recording.rate_fit import fit_rates
from ntm_nwb.sources import phy_trains
from ntm_nwb.stats import consensus
from ntm_nwb.stats.residuals import Residuals
from ntm_nwb.workflows import corpus, pairing


def patchy(groups):
    """Every third unit misses a stretch of its own."""
    observed = [
        [[0, 250]] if unit % 3 else [[0, unit / 2 + 1], [unit / 2 + 30, 250]] for unit in range(260)
    ]
    return ntm.from_spikes(groups.trains, observed=observed)


def residuals(recording):
    return Residuals(dask.compute(*fit_rates(recording.tally(recording.windows()), 20).parts))


def test_parts_on_a_shelf_give_the_residuals_of_the_whole(groups, monkeypatch):
    whole = np.vstack(list(residuals(patchy(groups))))
    monkeypatch.setattr(tally, "PART", (100, 1))
    monkeypatch.setattr(shelf, "MOST_HELD", 0)
    recording = patchy(groups)
    parts = dask.compute(*recording.tally(recording.windows()).parts)
    assert len(parts) == 3 and isinstance(parts[0].counts, shelf.Shelved)
    assert isinstance(recording.spikes.loaded[0][0].compute().times, shelf.Shelved)
    np.testing.assert_allclose(np.vstack(list(residuals(recording))), whole, atol=3e-3)


def test_a_shift_rolls_each_signal_through_its_observed_windows(groups, in_parts):
    recording, origin = patchy(groups), np.arange(260)
    stored, seen = residuals(recording), recording.exposure(recording.windows()).values > 0
    wanted = np.vstack(list(stored))
    for column, turn in enumerate(np.random.default_rng(0).random(260)):
        own = seen[:, column]
        wanted[own, column] = np.roll(wanted[own, column], int(turn * own.sum()))
    shifted = stored.shifted(origin, np.random.default_rng(0))
    np.testing.assert_array_equal(np.vstack(list(shifted)), wanted)


def test_what_is_shelved_can_be_sent_and_a_full_disk_leaves_it_in_memory(monkeypatch):
    array = np.arange(60_000.0).reshape(-1, 3)
    away = shelf.Shelf(1e12).put(array)
    np.testing.assert_array_equal(away[7:19], array[7:19])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(away)), array)

    def full(**options):
        raise OSError("No space left on device")

    monkeypatch.setattr(shelf, "TemporaryFile", full)
    assert shelf.Shelf(1e12).put(array) is array


@pytest.mark.parametrize("options", [{}, {"method": "lda", "runs": 10}])
def test_groups_are_found_by_all_the_shortcuts(groups, in_parts, monkeypatch, options):
    monkeypatch.setattr(corpus, "SAMPLE", (1000, 0))
    monkeypatch.setattr(corpus, "NULL_VALUES", 0)
    for module in (corpus, pairing):
        monkeypatch.setattr(module, "MOST_PAIRED", 48)
    monkeypatch.setattr(consensus, "SKETCH", 128)
    monkeypatch.setattr(lda, "WORK", 50_000)
    result = ntm.topics(groups.recording, **options)
    found = result.membership[result.reliable]
    assert len(found) == 3
    assert ntm.simulate.match_groups(groups.truth.member, found).precision.min() > 0.95


def test_memory_grows_in_step_with_duration():
    def peak(hours):
        trains = np.random.default_rng(0).uniform(0, 3600 * hours, (4, 500 * hours))
        source = ntm.from_spikes(np.sort(trains))
        tracemalloc.start()
        with dask.config.set(scheduler="synchronous"):
            ntm.topics(source, bin=1.0, runs=1)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(1)  # loads compiled code
    assert peak(24)[0] < 5 * peak(6)[0]


def test_phy_clusters_are_read_in_chunks(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    samples, clusters = np.sort(rng.integers(10**6, size=5000)), 7 * rng.integers(150, size=5000)
    np.save(tmp_path / "spike_times.npy", samples[:, None].astype(np.uint64))
    np.save(tmp_path / "spike_clusters.npy", clusters.astype(np.uint32))
    np.save(tmp_path / "spike_positions.npy", np.column_stack([clusters, 2.0 * clusters]))
    (tmp_path / "params.py").write_text("sample_rate = 20000")
    monkeypatch.setattr(phy_trains, "CHUNK", 999)
    recording = ntm.open(tmp_path)
    np.testing.assert_allclose(recording.units.unit_depth, 14 * np.arange(150))
    for place, block in recording.trains:
        for row, train in zip(range(place.start, place.stop), block.compute(), strict=False):
            np.testing.assert_array_equal(train, samples[clusters == 7 * row] / 20_000)
