import dask
import numpy as np
import pytest
from scipy import sparse, stats

from ntm_nwb.recording.rate_fit import fit_rates
from ntm_nwb.stats import anatomy
from ntm_nwb.stats.consensus import consensus
from ntm_nwb.stats.fields import find_field
from ntm_nwb.stats.residuals import Residuals
from ntm_nwb.stats.significance import surrogate_p
from ntm_nwb.stats.spectrum import spectrum
from ntm_nwb.stats.tuning import tuning, tuning_tests
from populations import population, recording


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_continued_tail_is_no_smaller_than_the_true_one(rng):
    p = surrogate_p(np.array([5.0, 40.0, 60.0]), rng.chisquare(7, (1000, 3)))
    assert p[0] == pytest.approx(stats.chi2.sf(5, 7), abs=0.05)
    assert (p[1:] > stats.chi2.sf([40, 60], 7)).all()
    assert (p[1:] < 1e-3).all()


def test_the_krylov_spectrum_agrees_with_the_exact_one(rng):
    groups = [range(first, first + 30) for first in (0, 100, 200)]
    source = recording(rng, population(rng, 500, rng.random((800, 3)) < 0.1, groups))
    residuals = Residuals(dask.compute(*fit_rates(source.tally(source.windows()), 20).parts))
    dense = np.vstack(list(residuals))
    exact = np.linalg.eigvalsh(dense.T @ dense / len(dense))[::-1][:6]
    assert spectrum(residuals, 6, rng).values == pytest.approx(exact, rel=0.02)


def test_consensus_averages_out_the_noise_of_runs(rng):
    truth = rng.dirichlet(np.full(40, 0.2), 4)
    runs = np.array(
        [[rng.dirichlet(80 * row + 0.01) for row in rng.permutation(truth)] for _ in range(50)]
    )
    found = consensus(np.split(runs, 2), truth.sum(0))
    assert np.abs(found[:, None] - truth).sum(-1).min(0).max() < 0.1


def test_tuning_is_the_mean_under_each_value():
    share = sparse.csr_array([[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0.0]])
    np.testing.assert_allclose(tuning(np.array([[3.0], [6], [9]]), share)[0], [[4, 8, np.nan]])


def test_a_label_that_cycles_in_a_fixed_order_can_still_be_significant(rng):
    value = np.arange(800) % 4
    series = (rng.normal(size=800) + (value == 1))[:, None]
    assert tuning_tests(series, sparse.csr_array(np.eye(4)[value]), [0]).compute().p[0] < 0.005


def test_following_the_number_of_squares_is_no_preference_for_a_shade(rng):
    squares = rng.poisson([1, 0.5], (3000, 2)).astype(float)
    series = squares.sum(1, keepdims=True) + rng.normal(size=(3000, 100))
    assert (tuning_tests(series, sparse.csr_array(squares), [0]).compute().p < 0.05).mean() < 0.12


@pytest.mark.parametrize("direction", [1, -1])
def test_a_field_is_a_peak_or_a_dip(direction):
    x, y = np.indices((12, 9))
    values = 0.4 + direction * 0.3 * np.exp(-((x - 7.5) ** 2 + (y - 3) ** 2) / 4)
    field = find_field(values, np.full(values.shape, 50))
    assert field.direction == direction
    assert field.centre == pytest.approx((7.5, 3), abs=0.05)
    if direction > 0:
        assert (field.mask == (values >= 0.8 * values.max())).all()
    else:
        assert np.argwhere(field.mask).tolist() == [[7, 3], [8, 3]]


def test_a_long_rest_does_not_outweigh_a_field():
    x, y = np.indices((12, 9))
    values, windows = 0.1 + 0.15 * np.exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4), np.full(x.shape, 20)
    values[1:3, 1:3], windows[1:3, 1:3] = 0.04, 1000
    assert find_field(values, windows).direction == 1


def test_a_region_must_hold_more_members_than_its_size_and_rates_explain(rng):
    region = np.repeat(["big", "busy", "small"], [200, 50, 30])
    rate = rng.lognormal(size=280) * np.where(region == "busy", 30, 1)
    member = np.zeros((21, 280), bool)
    member[0, 255:270] = True
    for row in member[1:]:  # groups from anywhere, of which only the busy units were detected
        row[rng.choice(np.argsort(rate)[-70:], 15, replace=False)] = True
    found = anatomy.regions(member, region, rate, np.ones(21, bool), 0.05, rng)
    assert found["region"].values.tolist() == ["small"] + [""] * 20


def test_depths_compare_only_within_a_probe(rng):
    depth, probe = np.tile(np.arange(100.0), 2), np.repeat(["a", "b"], 100)
    member = np.zeros((2, 200), bool)
    member[0, [*range(140, 151), 0, 99]] = True
    member[1, 0:100:9] = True
    found = anatomy.depths(member, depth, probe, rng.random(200), np.ones(2, bool), rng)
    assert (found.probe[0], found.depth[0], found.depth_span[0]) == ("b", 45, 8)
    assert found.depth_q[0] < 0.01 < 0.5 < found.depth_q[1]
