import numpy as np
import pytest

import ntm_nwb as ntm


def test_images_are_the_planted_sources_at_the_recordings_places():
    simulation = ntm.simulate.planted_sources((9, 8, 7), images=30, sources=3, noise=0.1)
    truth, recording = simulation.truth, simulation.open(detrend="off")
    places = np.column_stack([recording.axis("voxel")[f"voxel_{one}"] for one in "xyz"])
    squared = np.square(places - truth["center"].values[:, None]).sum(2)
    signal = truth["weight"].values @ np.exp(-squared / truth["width"].values[:, None])
    assert (recording.signals["bold"].read(0, 30) - signal).std() == pytest.approx(0.1, rel=0.05)


@pytest.fixture(scope="module")
def experiment():
    return ntm.simulate.free_recall((5, 4, 3), sources=4, drift=0.3, reinstatement=0.6)


def test_context_drifts_and_is_reinstated(experiment):
    truth = experiment.truth
    for _, run in truth[["context", "image_word", "phase"]].groupby("run"):
        context, studied = np.zeros(10), {}
        for word, phase, found in zip(
            *(run[name].values for name in ("image_word", "phase", "context")), strict=True
        ):
            drive = truth["vector"].sel(word=word).values
            drive = drive if phase == "study" else 0.4 * drive + 0.6 * studied[word]
            context = studied[word] = 0.7 * context + 0.3 * drive
            np.testing.assert_allclose(found, context)
    left = truth["weight"] - truth["context"] @ truth["coefficient"]
    assert left.std() == pytest.approx(0.3, rel=0.1)


def test_recall_is_contiguous_and_some_words_come_late(experiment):
    truth = experiment.truth
    lags = np.diff(truth["position"][truth["phase"] == "recall"])
    assert (abs(lags) == 1).mean() > 0.25  # 0.08 by chance
    assert (lags == 1).sum() > (lags == -1).sum()
    unseen = truth["unseen"].sel(word=truth["image_word"]).values
    assert set(truth["run"].values[unseen]) == {8, 9}


def test_saved_runs_open_alike_and_the_default_delay_pairs_events_with_images(experiment, tmp_path):
    saved, held = ntm.open(experiment.save(tmp_path)), experiment.recording
    for column in held.table("events").readers:
        np.testing.assert_array_equal(saved.table("events")[column], held.table("events")[column])
    signal, images = saved.signals["bold"], experiment.truth.sizes["image"]
    np.testing.assert_array_equal(signal.read(0, images), held.signals["bold"].read(0, images))
    windows = saved.windows("events", delay=signal.delay)
    np.testing.assert_array_equal(windows.start, signal.times(0, images))
    assert not saved.notes
