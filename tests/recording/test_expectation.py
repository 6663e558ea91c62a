import numpy as np

import ntm_nwb as ntm
from populations import population, recording


def residuals(rng, expected):
    source = recording(rng, expected)
    windows = source.windows()
    rates = ntm.rates(source, windows).compute()
    return rates, ntm.residuals(rates, source, windows).values


def test_gain_and_drift_leave_white_residuals():
    rng = np.random.default_rng(0)
    rates, z = residuals(rng, 4 * population(rng, 80, np.empty((4000, 0)), [], gain=0.4))
    assert abs(rates.coupling.mean() - 1) < 0.1
    assert abs(z.std() - 1) < 0.05
    assert np.linalg.eigvalsh(np.corrcoef(z.T))[-1] < 1.5


def test_a_large_group_is_not_taken_for_the_gain():
    rng = np.random.default_rng(1)
    on = rng.random((4000, 1)) < 0.25
    _, z = residuals(rng, population(rng, 100, on, [range(25)], gain=0.3))
    change = z[on[:, 0]].mean(0) - z[~on[:, 0]].mean(0)
    assert change[:25].min() > 0.5
    assert abs(change[25:].mean()) < 0.06


def test_groups_that_fill_the_population_are_no_gain():
    rng = np.random.default_rng(2)
    states = rng.random((3000, 2)) < 0.2
    rates, _ = residuals(rng, population(rng, 60, states, [range(30), range(30, 60)]))
    assert not rates.coupling.any()


def test_a_gain_that_some_units_ignore_is_still_taken_out():
    rng = np.random.default_rng(3)
    coupling = rng.uniform(0, 2, 150)
    expected = population(rng, 150, np.empty((4000, 0)), [])
    rates, _ = residuals(rng, expected * np.exp(0.3 * rng.normal(size=(4000, 1)) * coupling))
    assert np.corrcoef(rates.coupling, coupling)[0, 1] > 0.9
