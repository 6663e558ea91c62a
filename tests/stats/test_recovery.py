import numpy as np
import pytest
from scipy.stats import expon, false_discovery_control
from sklearn import metrics

from ntm_nwb.stats import significance
from ntm_nwb.stats.recovery import edge_recovery
from ntm_nwb.stats.significance import pooled_p, sparse_q_values


@pytest.mark.parametrize("seed", range(5))
def test_figures_equal_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    true = rng.choice([-1, 0, 1], (25, 25), p=[0.05, 0.85, 0.1])
    score = (2 * np.abs(true) + rng.normal(size=true.shape)).round(1).clip(0)  # with ties
    edge = (score > 1.5) * rng.choice([-1, 1], true.shape)
    found, apart = edge_recovery(true, edge, score), ~np.eye(25, dtype=bool)
    real, called = true[apart] != 0, edge[apart] != 0
    expected = {
        "precision": metrics.precision_score(real, called),
        "recall": metrics.recall_score(real, called),
        "f1": metrics.f1_score(real, called),
        "mcc": metrics.matthews_corrcoef(real, called),
        "average_precision": metrics.average_precision_score(real, score[apart]),
        "sign_agreement": (true == edge)[apart][real & called].mean(),
    }
    assert {name: float(found[name]) for name in expected} == pytest.approx(expected)
    curve = np.column_stack(metrics.precision_recall_curve(real, score[apart])[:2])
    for point in np.column_stack([found.curve_precision, found.curve_recall]):
        assert np.isclose(curve, point).all(1).any()


def test_without_edges_the_shares_are_unknown():
    nothing = np.zeros((3, 3))
    found = edge_recovery(nothing, nothing, nothing)
    assert np.isnan([found.precision, found.recall, found.average_precision]).all()
    assert found.mcc == 0


def test_q_is_benjamini_hochberg_once_one_finding_is_clear(monkeypatch):
    p = np.r_[np.geomspace(1e-20, 1e-2, 30), np.random.default_rng(0).random(1000)]
    exact = false_discovery_control(p)
    assert sparse_q_values(p)[1:] == pytest.approx(exact[1:], rel=1e-6)
    monkeypatch.setattr(significance, "MOST_RANKED", 200)
    assert np.array_equal(sparse_q_values(p) <= 0.05, exact <= 0.05)


def test_noise_gives_a_first_finding_once_in_a_hundred():
    noise = np.random.default_rng(0).random((2000, 50))
    assert 8 <= sum(sparse_q_values(p).min() <= 0.05 for p in noise) <= 35


def test_a_pooled_p_goes_on_beyond_the_null():
    null = expon.ppf(np.linspace(0, 1, 5000, endpoint=False))
    observed = np.array([0.5, 3.0, 7.0, 20.0])
    assert np.log(pooled_p(observed, null)) == pytest.approx(-observed, rel=0.08)
    assert pooled_p(np.zeros(2), np.zeros(120)).tolist() == [1, 1]
