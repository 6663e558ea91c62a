"""Counts with their bursts discounted, against the negative binomial that defines them."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import digamma

import ntm_nwb as ntm
from ntm_nwb.recording._kernels import discounted, expected_discounted

COUNTS = np.arange(2000)


def all_discounted(burstiness):
    return np.array([discounted(float(count), burstiness) for count in COUNTS])


def fitted(counts):
    source = ntm.open(counts, step=0.1)
    windows = source.windows(gain=False)
    return source, windows, ntm.rates(source, windows).compute()


@pytest.mark.parametrize("shape", [0.1, 1.0, 10.0])
def test_discounted_counts_are_the_digamma_form_and_have_its_mean(shape):
    found = all_discounted(1 / shape)
    np.testing.assert_allclose(found, shape * (digamma(COUNTS + shape) - digamma(shape)), rtol=0.01)
    for mean in (0.05, 1.0, 8.0):
        closed = shape * np.log1p(mean / shape)
        chance = stats.nbinom.pmf(COUNTS, shape, shape / (shape + mean))
        assert chance @ found == pytest.approx(closed, rel=0.01)
        assert expected_discounted(mean, 1 / shape) == pytest.approx(closed)


def test_the_counts_of_a_poisson_unit_stay_as_they_are():
    assert (all_discounted(0.0) == COUNTS).all()
    assert expected_discounted(2.5, 0.0) == 2.5
    counts = np.random.default_rng(0).poisson(2, (4000, 6))
    source, windows, rates = fitted(counts)
    assert rates.burstiness.max() < 0.03
    z = ntm.residuals(rates, source, windows).values
    plain = ntm.residuals(rates.drop_vars("burstiness"), source, windows).values
    assert np.abs(z - plain).mean() < 0.02


def test_burstiness_is_learned_and_leaves_centred_residuals_with_shorter_tails():
    shape = np.repeat([0.25, 1.0], 4)
    counts = np.random.default_rng(1).negative_binomial(shape, shape / (shape + 1), (8000, 8))
    source, windows, rates = fitted(counts)
    np.testing.assert_allclose(rates.burstiness, 1 / shape, rtol=0.2)
    z = ntm.residuals(rates, source, windows).values
    assert np.abs(z.mean(0)).max() < 0.05
    np.testing.assert_allclose(z.std(0), 1, atol=0.15)
    assert (stats.skew(z) < 0.5 * stats.skew(counts)).all()
