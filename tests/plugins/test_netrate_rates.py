"""The convex problem, against cvxpy on a likelihood that is written out spike by spike."""

import cvxpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ntm_nwb as ntm
from ntm_netrate._solver import assemble, solve
from ntm_netrate.activity import Activity, inside
from ntm_netrate.cascades import ongoing
from ntm_netrate.lags import Lags
from ntm_netrate.transmission import Kernel

HORIZON, CUT_OFF = 0.02, 0.0002
KERNELS = {
    "exponential": (lambda delay: 1.0, lambda delay: delay),
    "rayleigh": (lambda delay: delay, lambda delay: delay**2 / 2),
    "power-law": (
        lambda delay: (delay > CUT_OFF) / delay,
        lambda delay: np.log(max(delay / CUT_OFF, 1)),
    ),
}


@pytest.fixture(scope="module")
def network():
    return ntm.simulate.izhikevich_network(cells=5, density=0.4, strongest=18, seed=2)


def optimum(trains, starts, target, kernel, background):
    hazard, survival = KERNELS[kernel]
    exposure, rows = np.zeros(len(trains) + 1), []
    for start in starts:
        first = [
            min(one[(one >= start) & (one < start + HORIZON)], default=np.inf) for one in trains
        ]
        end = min(first[target], start + HORIZON, 4 * len(trains))
        delays = [end - time for time in first]
        exposure += [*(survival(one) if one > 0 else 0 for one in delays), end - start]
        if start < first[target] < np.inf:
            rows.append([*(hazard(one) if one > 0 else 0 for one in delays), background])
    rows, exposure = np.array([row for row in rows if any(row)]), exposure.clip(1e-12)
    x = cvxpy.Variable(len(exposure), nonneg=True)
    cvxpy.Problem(cvxpy.Minimize(cvxpy.sum(x) - cvxpy.sum(cvxpy.log(rows / exposure @ x)))).solve()
    return x.value * rows.any(0) / exposure


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_papers_recipe_agrees_with_cvxpy(network, kernel, background):
    result = ntm.connectivity(
        network.recording, method="netrate", windows="trials", netrate_driver="driver",
        netrate_kernel=kernel, netrate_cascades="driver", netrate_background=background,
    )  # fmt: skip
    starts = np.concatenate([one[one // 4 == cell] for cell, one in enumerate(network.trains)])
    for target in (0, 3):
        # A driver's own cascades have a background of their own; without one, they count too.
        used = starts[starts // 4 != target] if background else starts
        expected = optimum(network.trains, used, target, kernel, background)
        found = result["weight"].fillna(0).values[:, target].astype(float)
        assert found.max() > 0
        assert found == pytest.approx(expected[:-1], rel=2e-3, abs=1e-3 * found.max())
    assert (result["duality_gap"] < 1e-4).all()


def test_cascades_from_trials_recover_the_rates_that_made_them():
    rng, starts = np.random.default_rng(0), np.arange(3000.0)
    first = starts + rng.uniform(0, 0.005, len(starts))
    second = np.minimum(
        first + rng.exponential(1 / 80, 3000), starts + rng.exponential(1 / 10, 3000)
    )
    recording = ntm.from_spikes(
        [first, second], tables={"trials": {"start_time": starts, "stop_time": starts + 0.03}}
    )
    result = ntm.connectivity(
        recording, method="netrate", windows="trials", netrate_cascades="trials",
        netrate_kernel="exponential",
    )  # fmt: skip
    assert result["weight"][0, 1] == pytest.approx(80, rel=0.1)
    assert result["background"][1] == pytest.approx(10, rel=0.3)


@pytest.mark.parametrize("name", ["mixed", *KERNELS])
def test_exposure_is_the_integral_of_the_hazard_over_the_time_at_risk(name):
    rng, lags = np.random.default_rng(1), Lags(HORIZON, 0.0)
    trains = [np.sort(rng.uniform(0, 2, 60)) for _ in range(2)]
    spans, kernel = np.array([[0.1, 0.9], [1.2, 1.8]]), Kernel(name, lags)
    activity = Activity.of([ntm.Trains(trains)], [spans] * 2, [np.empty((0, 2))] * 2, lags)
    problem = ongoing(activity, 1, np.array([True, False]), kernel.exposure)
    delay = np.arange(5e-6, HORIZON, 1e-5)
    at_risk = inside(trains[0][:, None] + delay, activity.at_risk(1)[0]).sum(0)
    assert problem.exposure[0] == pytest.approx(1e-5 * at_risk @ kernel.hazard(delay), rel=2e-3)


@given(st.integers(1, 60), st.integers(1, 30), st.floats(0, 4), st.integers(0, 1000))
def test_the_gap_certifies_the_optimum_however_the_problem_is_scaled(rows, columns, spread, seed):
    rng = np.random.default_rng(seed)
    dense = rng.lognormal(0, spread, (rows, columns)) * (rng.random((rows, columns)) < 0.4)
    dense[:, 0] += 1e-3
    dense[:, -1] = dense[:, 0]  # twins, as of units that always fire together
    row, column = np.nonzero(dense)
    x, gap = solve(assemble(row, column, dense[row, column, None], np.ones((columns, 1))), 1e-6)

    def objective(point):
        return point.sum() - np.log(dense @ point).sum()

    other = np.ones(columns)
    for _ in range(300):
        other *= (1 / (dense @ other)) @ dense
    assert gap <= 1e-6
    assert x.min() >= 0
    assert objective(x) <= objective(other) + gap + 1e-9
