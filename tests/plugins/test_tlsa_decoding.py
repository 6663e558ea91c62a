"""The supervised, study and recall models."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import xarray as xr

import ntm_nwb as ntm
from ntm_tlsa.encoding import regress

SMALL = {"shape": (14, 14, 6), "sources": 14}
OPTIONS = {"method": "tlsa", "components": 14, "tlsa_intervals": False}


@cache
def experiment(**changes):
    return ntm.simulate.free_recall(**SMALL, **changes)


def reduce(simulation, **options):
    given = {"label": ["word", "phase"], "vectors": simulation.vectors, "holdout": 0.2}
    return ntm.reduce(simulation.recording, **OPTIONS | given | options)


@cache
def fitted(model):
    return reduce(experiment(), tlsa_model=model)


def evidence(result):
    """Mean log posterior of the true word in held-out images."""
    held_out = result.isel(window=result["held_out"].values)
    return np.log(held_out["posterior"].sel(candidate=held_out["true_word"]) + 1e-9).mean()


def test_ranks_words_that_it_never_saw():
    assert fitted("auto")["word_rank_mean"].sel(exposure="unseen") > 0.95
    np.testing.assert_allclose(fitted("auto")["posterior"].sum("candidate"), 1, atol=1e-5)


def test_each_richer_model_reads_held_out_words_better():
    assert evidence(fitted("supervised")) + 0.5 < evidence(fitted("study"))
    assert evidence(fitted("study")) + 0.1 < evidence(fitted("auto"))
    assert "drift_rate" not in fitted("supervised")
    assert "reinstatement" not in fitted("study")


@pytest.mark.parametrize(("drift", "reinstatement"), [(0.15, 0.7), (0.75, 0.2)])
def test_learns_drift_and_reinstatement(drift, reinstatement):
    result = reduce(experiment(drift=drift, reinstatement=reinstatement, seed=1))
    assert result["drift_rate"] == pytest.approx(drift, abs=0.03)
    assert result["reinstatement"] == pytest.approx(reinstatement, abs=0.1)


def test_the_posterior_over_contexts_is_calibrated():
    result, truth = fitted("auto"), experiment().truth["context"].values
    held_out = result["held_out"].values
    error = (result["decoded_context"].values - truth)[held_out]
    assert error.std() < 0.7 * truth.std()
    assert 0.75 < (error / result["decoded_context_sd"].values[held_out]).std() < 1.3


def test_recall_shows_the_contiguity_effect():
    result = fitted("auto")
    for name in ("contiguity", "recall_transition"):
        assert result[name].sel(lag=[-1, 1]).min() > result[name].sel(lag=[-5, -4, 4, 5]).max()
    assert result["contiguity_p"] < 0.01


def test_images_that_follow_no_word_give_no_finding():
    mixed = replace(experiment(), volumes=experiment(seed=7).volumes)
    result = reduce(mixed, holdout=None, folds=2)
    assert abs(result["word_rank"].mean() - 0.5) < 0.07
    assert not result["decodable"].sel(label="word")
    assert result["contiguity_p"] > 0.05
    assert "no evidence" in str(result.attrs)
    assert "no evidence" not in str(fitted("auto").attrs)


def test_one_run_is_cut_into_folds_with_gaps_in_the_context():
    result = reduce(experiment(lists=1, length=64, topics=4), holdout=None, folds=4)
    assert result["drift_rate"] == pytest.approx(0.4, abs=0.05)
    assert result["word_rank"].mean() > 0.85


def test_categories_stand_in_for_vectors():
    result = reduce(experiment(), label="category", vectors=None, tlsa_model="study")
    assert result["drift_rate"] == pytest.approx(0.4, abs=0.1)
    assert result["decoding_score"].item() > 0.8


def test_a_stored_model_decodes_as_the_fresh_one(tmp_path):
    ntm.save(fitted("auto"), tmp_path / "out.nwb")
    (stored,) = ntm.load(tmp_path / "out.nwb").values()
    again = ntm.transform(stored, experiment().recording)
    for name in ("latent", "posterior"):
        np.testing.assert_allclose(again[name], fitted("auto")[name], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tlsa_model": "recall", "label": "word"}, 'needs a label "phase"'),
        ({"tlsa_model": "study", "label": [], "vectors": None}, "no label holds any"),
        ({"tlsa_model": "supervised", "label": [], "vectors": None}, "needs a label"),
    ],
)
def test_says_which_label_a_model_lacks(options, message):
    with pytest.raises(ntm.NtmError, match=message):
        reduce(experiment(), **options)


def test_decodes_categories_numbers_and_angles():
    rng, x = np.random.default_rng(0), np.arange(120.0)
    side, speed, angle = rng.integers(2, size=600), rng.random(600), rng.uniform(0, 360, 600)
    weights = np.c_[side, 2 * speed, np.cos(np.radians(angle)), np.sin(np.radians(angle))]
    maps = np.exp(-((x - np.array([[15], [45], [75], [105]])) ** 2) / 60)
    values = xr.DataArray(
        weights @ maps + rng.normal(0, 0.3, (600, 120)), {"x": ("unit", x)}, ("window", "unit")
    )
    labels = {"side": np.array(["left", "right"])[side], "speed": speed, "angle": angle}
    options = {"components": 4, "label": labels, "period": {"angle": 360}, "holdout": 0.3}
    score = ntm.reduce(values, **OPTIONS | options)["decoding_score"].to_series()
    assert score["side"] > 0.98
    assert score["speed"] < 0.05
    assert score["angle"] < 8


def test_errors_are_those_of_leaving_each_row_out():
    rng = np.random.default_rng(0)
    design = rng.standard_normal((12, 3))
    weights = design @ rng.standard_normal((3, 2)) + rng.normal(5, 0.01, (12, 2))
    whole = np.c_[design, np.ones(12)]
    by_others = weights[0] - whole[0] @ np.linalg.lstsq(whole[1:], weights[1:])[0]
    np.testing.assert_allclose(regress(design, weights).error[0], by_others, atol=2e-3)


def test_decodes_the_blocks_of_haxby_runs(data):
    runs = sorted((data / "fmri").glob("*.nii.gz"))
    options = {"components": 100, "label": "trial_type", "windows": "events", "delay": 0}
    result = ntm.reduce(runs, **OPTIONS | options, holdout=0.25)
    assert result["decoding_score"].item() > 0.85
    assert result["decoding_control"].item() < 0.4
