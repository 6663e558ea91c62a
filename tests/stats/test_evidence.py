"""The covariances of pairs, and the evidence in them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ntm_nwb.recording.shelf import Shelf
from ntm_nwb.recording.tally import Exposure, Tally
from ntm_nwb.stats.evidence import evidence
from ntm_nwb.stats.fluctuations import fluctuations, scales_up_to
from ntm_nwb.stats.pairs import Population
from ntm_nwb.stats.significance import predictive_p

UNITS, WINDOWS = 40, 4000
EACH = np.arange(UNITS)


def pairs_of(counts):
    exposure = Exposure(np.ones((len(counts), 1), np.float32), np.zeros(UNITS, int))
    series = fluctuations(Tally(counts, exposure, Shelf(0)), scales_up_to(200, 1))
    return Population.of([series], EACH, EACH, np.zeros((2, 0), int), EACH >= 0, 0).pairs()


def planted(*groups, together=0.0):
    """The pairs of units of which each group adds spikes to its own, and the groups as rows."""
    rng = np.random.default_rng(0)
    rows = np.array([np.isin(EACH, group) for group in groups], float)
    on = (rng.random((WINDOWS, len(rows))) < 0.05) | (rng.random((WINDOWS, 1)) < together)
    return pairs_of(rng.poisson(0.5 + on @ rows)), rows


@pytest.mark.parametrize("memory", [1, 10])
def test_the_z_of_independent_units_is_standard_normal(memory):
    rng = np.random.default_rng(1)
    rates = rng.gamma(2, 0.4, (WINDOWS // memory, UNITS)).repeat(memory, axis=0)
    pairs, (first, second) = pairs_of(rng.poisson(rates)), np.triu_indices(UNITS, 1)
    z = pairs.score[:, first, second] / np.sqrt(pairs.precision[:, first, second])
    assert np.abs(z.mean(1)).max() < 0.15
    assert z.std(1) == pytest.approx(1, abs=0.13)


@given(st.integers(2, UNITS), st.integers(0, 99))
def test_explaining_a_group_leaves_none_of_it(size, seed):
    pairs, loadings = STRONG[0].copy(), np.zeros(UNITS)
    loadings[:size] = np.random.default_rng(seed).uniform(0.5, 1, size)
    products = np.outer(loadings, loadings)
    least_squares = (pairs.score * products).sum((1, 2)) / (pairs.precision * products**2).sum(
        (1, 2)
    )
    strength = pairs.fit(loadings)[0]
    assert strength == pytest.approx(least_squares.clip(0), rel=1e-3, abs=1e-6)
    pairs.explain(loadings, strength)
    assert pairs.fit(loadings)[1].max() < 1e-2


STRONG = planted(range(10), range(6, 16))


def test_only_a_group_has_evidence_and_only_once():
    pairs, (first, second) = STRONG
    topics = np.array([first, second, first, first * second, np.isin(EACH, range(20, 30))])
    assert (evidence(pairs, topics, EACH, UNITS)[0] > 0).tolist() == [1, 1, 0, 0, 0]


def test_groups_that_are_often_on_together_do_not_make_a_third():
    pairs, (first, second) = planted(range(8), range(8, 16), together=0.015)
    both = np.isin(EACH, [0, 1, 2, 8, 9, 10])
    assert evidence(pairs, both[None] * 1.0, EACH, UNITS)[0] > 0
    assert (evidence(pairs, np.array([first, second, both]), EACH, UNITS)[0] > 0).tolist() == [
        1,
        1,
        0,
    ]


def test_one_pair_is_no_group():
    counts = np.random.default_rng(2).poisson(0.5, (WINDOWS, UNITS))
    counts[:, 1] += counts[:, 0]
    weights = np.r_[1, 1, 0.2, 0.2, np.zeros(UNITS - 4)]
    assert evidence(pairs_of(counts), weights[None], EACH, UNITS)[0] < 0


@pytest.mark.parametrize("copies", [4, 19])
@pytest.mark.parametrize("law", [stats.expon, stats.gumbel_r, stats.norm])
def test_p_from_a_few_copies_holds_its_level(law, copies):
    draws = law.rvs(size=(4000, 1 + copies), random_state=0)
    p = np.array([predictive_p(one[:1], one[1:])[0] for one in draws])
    assert 0.005 < np.mean(p < 0.05) < 0.06
    assert np.mean(p < 0.01) < 0.015
