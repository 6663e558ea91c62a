import json

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import block_diag, expm
from scipy.optimize import approx_fprime

import ntm_nwb as ntm
from ntm_network import Network, free_run
from ntm_network.dynamics import FreeRun

TRIALS = {"windows": "trials", "bin": 0.1, "label": "frequency", "holdout": 0.1}
PLANTED = block_diag(-1.0, [[-2.0, -9.0], [9.0, -2.0]])  # per second


def network(source, **options):
    return ntm.reduce(source, method="network", **options)


def notes(result):
    return " ".join(json.loads(result.attrs["provenance"])["notes"])


def modes(result):
    return (result.eigenvalue_real + 1j * result.eigenvalue_imag - 1).values / float(result.tau)


def planted_rates():
    rng = np.random.default_rng(0)
    flow = expm(np.arange(30)[:, None, None] * 0.02 * PLANTED)
    latent = np.einsum("sij,cj->csi", flow, rng.normal(size=(4, 3))) + rng.normal(size=(4, 1, 3))
    return 10 + latent @ rng.normal(size=(3, 20))


def with_trials(simulation, **columns):
    trials = simulation.tables["trials"] | columns
    return ntm.from_spikes(simulation.trains, tables={"trials": trials})


@pytest.fixture(scope="module")
def memory():
    return ntm.simulate.memory_task(units=140)


@pytest.fixture(scope="module")
def fitted(memory):
    return network(memory.recording, **TRIALS)


def test_the_memory_task_gives_its_rank_rates_and_modes(memory, fitted):
    assert fitted.sizes["component"] == fitted.supported_rank == 5
    np.testing.assert_array_equal(fitted.condition, memory.truth.condition)
    true = memory.truth.rate.coarsen(step=10).mean().values
    error, noise = (np.square(fitted[name] - true).sum() for name in ("simulated", "recorded"))
    assert error < 0.1 * np.square(true - true.mean((0, 1))).sum()
    assert error < 0.3 * noise
    assert float(fitted.frequency.max()) == pytest.approx(3 / (2 * np.pi), rel=0.05)
    assert float(fitted.time_constant[-1]) == pytest.approx(1 / 3, rel=0.25)


@pytest.mark.parametrize(
    "task",
    [{"trials": 60}, {"trials": 600, "depth": 0.6}, {"gain_noise": 0.5, "seed": 1}],
    ids=["few trials", "rates that reach zero", "shared noise"],
)
def test_the_rank_is_five(task):
    assert (
        network(ntm.simulate.memory_task(units=100, **task).recording, **TRIALS).sizes["component"]
        == 5
    )


@pytest.mark.parametrize("refine", [True, False])
def test_a_linear_network_is_recovered_from_its_averages(refine):
    result = network(planted_rates(), step=0.02, network_refine=refine)
    np.testing.assert_allclose(modes(result), [-1, -2 + 9j, -2 - 9j], atol=0.06)
    np.testing.assert_allclose(result.simulated, planted_rates(), atol=0.1)
    np.testing.assert_allclose(result.time_constant, [1, 0.5, 0.5], rtol=0.03)


def test_a_network_is_recovered_from_ongoing_activity():
    rng, step = np.random.default_rng(0), expm(0.05 * PLANTED)
    latent = rng.normal(size=(20_000, 3))
    for now in range(1, len(latent)):
        latent[now] += step @ latent[now - 1]
    result = network(
        latent @ rng.normal(size=(3, 30)) + 5 * rng.normal(size=(20_000, 30)), step=0.05
    )
    np.testing.assert_allclose(modes(result), [-1, -2 + 9j, -2 - 9j], atol=0.5)
    assert "not the steps of short trials" in notes(result)


@pytest.mark.parametrize("kind", ["trials", "tiled", "averages"])
def test_noise_is_called_noise(kind):
    if kind == "averages":
        result = network(np.random.default_rng(0).normal(size=(4, 30, 40)), step=0.05)
    else:
        gain, options = (0.3, TRIALS) if kind == "trials" else (0, {})
        result = network(
            ntm.simulate.memory_task(units=40, depth=0, gain_noise=gain).recording, **options
        )
    assert result.supported_rank == 0
    assert "fitted to noise" in notes(result)


def test_the_stored_weights_run_freely(fitted, tmp_path):
    ntm.save(fitted, tmp_path / "network.nwb")
    (result,) = ntm.load(tmp_path / "network.nwb").values()
    np.testing.assert_allclose(free_run(result), fitted.simulated, atol=1e-4)

    weights = result.weight_left.values @ result.weight_right.values
    start, drive = np.random.default_rng(0).normal(size=(2, len(weights)))

    def change(_, rates, given):
        return (weights @ rates - rates + np.asarray(given)) / float(result.tau)

    for initial, given in [(start, drive), (result.initial_state[2], result.input[2])]:
        times = np.arange(10) * 0.1
        solved = solve_ivp(
            change, (0, 1), initial, t_eval=times, args=(given,), rtol=1e-9, atol=1e-9
        )
        np.testing.assert_allclose(free_run(result, initial, given, 10)[0], solved.y.T, atol=1e-4)

    pulse = np.outer(np.arange(10) < 4, drive)[None]
    run = free_run(result, start, pulse)[0]
    np.testing.assert_allclose(run[4:], free_run(result, run[4], 0 * drive, 6)[0], atol=1e-9)
    with pytest.raises(ntm.NtmError, match="140 units"):
        free_run(result, start[1:])


def test_transform_repeats_the_latents(memory, fitted):
    again = ntm.transform(fitted, memory.recording, windows="trials", bin=0.1)
    np.testing.assert_allclose(again.latent, fitted.latent, atol=1e-4)


def test_unequal_trials_and_silent_units(memory):
    table = memory.tables["trials"]
    cut = np.where(table["frequency"] == 10, 1.0, 0.0) + (np.arange(180) % 7 == 0) * 0.5
    recording = ntm.from_spikes(
        [*memory.trains, []],
        tables={"trials": table | {"stop_time": table["stop_time"] - cut}},
        observed=[[[0, memory.duration]]] * 141,
    )
    result = network(recording, components=5, **TRIALS)
    assert result.recorded[..., 0].count("step").values.tolist() == [20, 30, 30, 30, 30, 30]
    assert result.free_run_r2 > 0.95 * result.pca_r2
    assert abs(result.simulated[..., -1]).max() < 1e-6


def test_labels_combine_into_conditions_if_their_values_repeat(memory):
    recording = with_trials(memory, side=["left", "right"] * 90, speed=np.arange(180) / 7)
    result = network(recording, components=2, **TRIALS | {"label": ["frequency", "side", "speed"]})
    assert result.condition.values[:3].tolist() == ["10, left", "10, right", "14, left"]
    assert 'ignore "speed"' in notes(result)


def test_what_cannot_be_fitted_names_its_cause(memory):
    with pytest.raises(ntm.NtmError, match="into steps with --bin"):
        network(memory.recording, windows="trials")
    with pytest.raises(ntm.NtmError, match="cannot give rank 9"):
        network(planted_rates()[:2, :4], step=0.02, components=9)
    with pytest.raises(ntm.NtmError, match="needs 100 windows"):
        network(planted_rates()[0])
    for components in (None, 2):
        with pytest.raises(ntm.NtmError, match="no dynamics"):
            network(np.ones((3, 10, 5)), step=0.02, components=components)


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    seen = np.arange(11) < np.array([[11], [7], [11]])
    fit = FreeRun(rng.normal(size=(3, 11, 5)) * seen[..., None], seen, 3)
    vector = rng.normal(size=15) * 0.2
    expected = approx_fprime(vector, lambda vector: fit.loss(vector)[0], 1e-7)
    np.testing.assert_allclose(fit.loss(vector)[1], expected, atol=1e-5)


@pytest.mark.parametrize("rank", [5, 12])
@pytest.mark.parametrize("name", ["motor_cortex", "pfc_memory"])
def test_real_rates_run_nearly_as_well_as_pca_fits_them(data, name, rank):
    stored = np.load(data / "rates" / f"{name}.npz")
    rates, step = stored["rates"], float(np.diff(stored["time"]).mean())
    if name == "pfc_memory":
        rates = rates.mean(0)[:, stored["time"] > -step / 2]
    result = ntm.reduce(rates, step=step, method=Network(components=rank))
    variances = np.linalg.svdvals((rates - rates.mean((0, 1))).reshape(-1, rates.shape[2])) ** 2
    explained = variances.sum() - np.square(result.simulated.values - rates).sum()
    assert explained / variances[:rank].sum() > 0.9
    assert float(result.free_run_r2) == pytest.approx(explained / variances.sum(), abs=1e-4)
    assert float(result.pca_r2) == pytest.approx(variances[:rank].sum() / variances.sum(), abs=1e-4)
