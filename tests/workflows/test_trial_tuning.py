"""A label of whole trials has the trial as its sample, whatever the bin."""

import numpy as np
import pytest

import ntm_nwb as ntm
from populations import population, recording

TRIALS, STEPS, EACH = 360, 5, 10


@pytest.fixture(scope="module")
def session():
    """Two groups that are on for whole trials; only the first follows a label."""
    rng = np.random.default_rng(0)
    cue = rng.permutation(TRIALS) % 3
    on = np.column_stack([cue == 0, rng.random(TRIALS) < 0.3])
    states = np.repeat(np.stack([on, 0 * on], 1).reshape(-1, 2), STEPS, axis=0)
    trains = recording(rng, population(rng, 20, states, [range(6), range(6, 12)]))
    start = np.arange(TRIALS) * 2 * STEPS / 10
    trials = {"start_time": start, "stop_time": start + STEPS / 10, "cue": cue}
    trials["turn"] = np.arange(TRIALS) % 4
    trials["half"] = np.where(np.arange(TRIALS) < TRIALS / 2, "early", "late")
    for classes in (2, 8, 30, 120):
        for one in range(EACH):
            trials[f"of{classes}_{one}"] = [f"c{n % classes}" for n in rng.permutation(TRIALS)]
    spikes = [one for _, block in trains.trains for one in block.compute()]
    return ntm.from_spikes(spikes, tables={"trials": trials}), [*trials][5:]


@pytest.mark.parametrize("bin", [None, 0.1])
def test_random_labels_are_not_tuned_and_a_true_one_is(session, bin):
    source, labels = session
    result = ntm.topics(source, windows="trials", bin=bin, label=["cue", *labels], runs=1)
    result = result.isel(topic=result.reliable.values)
    assert (result.tuning_cue_q < 0.05).values.tolist() == (result.member[:, 0] > 0).values.tolist()
    q = np.array([result[f"tuning_{label}_q"] for label in labels])
    assert q.shape == (4 * EACH, 2) and np.isfinite(q).all()
    assert (q < 0.05).any(1).sum() <= 2


def test_the_standard_error_is_that_of_the_trials(session):
    result = ntm.topics(session[0], windows="trials", bin=0.1, label="cue", runs=1)
    means = result.activation.values.reshape(TRIALS, STEPS, -1).mean(1)
    own = means[session[0].table("trials")["cue"] == 1]
    wanted = own.std(0, ddof=1) / np.sqrt(len(own))
    np.testing.assert_allclose(result.tuning_cue_sem[:, 1], wanted, rtol=1e-3)


def test_only_a_label_in_a_fixed_order_is_said_to_be(session):
    result = ntm.topics(session[0], windows="trials", bin=0.1, label=["turn", "cue"], runs=1)
    assert "turn repeat in a fixed order" in result.provenance
    assert "cue repeat" not in result.provenance


def test_a_label_that_changes_once_is_untestable(session):
    result = ntm.topics(session[0], windows="trials", bin=0.1, label="half", runs=1)
    assert result.tuning_half_q.isnull().all()
    assert "half is untestable" in result.provenance
