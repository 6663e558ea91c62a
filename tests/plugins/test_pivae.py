import json
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from scipy.stats import norm, poisson

import ntm_nwb as ntm
from ntm_nwb.simulate.latents import continuous_latents, five_colours
from ntm_nwb.simulate.simulation import wander
from ntm_pivae import PiVAE, model, networks, objective
from ntm_pivae.isomap import unfold
from ntm_pivae.problem import Problem, first_weights
from ntm_pivae.warp import fit_warp

jax = pytest.importorskip("jax")


def affine_r2(found, true, held=slice(None)):
    found = np.c_[found, np.ones(len(found))]
    error = found @ np.linalg.lstsq(found, true)[0] - true
    return np.mean(1 - (error[held] ** 2).mean(0) / true[held].var(0))


def activity(values, counts=True, **coords):
    coords = {name: ("window", value) for name, value in coords.items()}
    attrs = {"counts": counts, "width": 0.1}
    return xr.DataArray(np.float32(values), coords, ("window", "unit"), attrs=attrs)


def labels(values, kind="category", **attrs):
    return xr.Dataset({"u": ("window", values, {"kind": kind, **attrs})})


def fit(values, known, seed=0, **options):
    reducer = PiVAE(**{"components": 2, "steps": 300} | options)
    return reducer, reducer.fit(values, known, np.random.default_rng(seed))


@pytest.fixture(scope="module")
def small():
    """Tests that use these shapes share one compiled program."""
    simulation = five_colours(units=40, trials=800)
    return simulation.truth.counts.values, simulation.tables["trials"]["colour"].astype(object)


@pytest.mark.parametrize("simulate", [five_colours, continuous_latents])
def test_two_components_recover_the_latents_that_pca_cannot(simulate):
    simulation = simulate(trials=3000)
    truth, (*_, (name, values)) = simulation.truth, simulation.tables["trials"].items()
    result = ntm.reduce(truth.counts.values, method="pivae", label={name: values}, holdout=0.2)
    linear = ntm.reduce(truth.counts.values, method="pca", components=2)
    assert result.sizes["component"] == 2
    assert affine_r2(result.latent, truth.latent.values, result.held_out.values) > 0.95
    assert affine_r2(linear.latent, truth.latent.values) < 0.8
    assert result.decodable.all()


def test_simulated_counts_are_those_of_the_recording():
    simulation = continuous_latents(units=5, trials=50)
    counts = simulation.recording.counts(windows="trials")
    np.testing.assert_array_equal(counts, simulation.truth.counts)


def test_a_stored_model_transforms_without_jax_and_held_out_labels_change_nothing(small, tmp_path):
    counts, colour = small
    options = {"method": "pivae", "components": 2, "holdout": 0.2}
    result = ntm.reduce(counts, label={"colour": colour}, **options)
    changed = np.r_[colour[:640], ["mauve"] * 80, [None] * 80]
    again = ntm.reduce(counts, label={"colour": changed}, **options)
    np.testing.assert_array_equal(result.decoded_colour, again.decoded_colour)
    np.testing.assert_array_equal(result.latent, again.latent)
    ntm.save(result, tmp_path / "model.nwb")
    np.savez(tmp_path / "data.npz", counts=counts, latent=result.latent)
    script = (
        "import sys; sys.modules['jax'] = None; import numpy as np, ntm_nwb as ntm;"
        "data = np.load('data.npz');"
        "new = ntm.transform(ntm.load('model.nwb')['latents'], data['counts']);"
        "np.testing.assert_allclose(new.latent, data['latent'], atol=1e-4)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_noise_is_not_decodable(small):
    noise = np.random.default_rng(0).poisson(2, small[0].shape)
    result = ntm.reduce(noise, method="pivae", components=2, label={"u": small[1]}, holdout=0.3)
    assert not result.decodable.any()


def test_context_is_used_only_where_it_helps_and_never_across_a_gap():
    rng = np.random.default_rng(0)
    angle = wander((3000,), 300, rng) * 4 % (2 * np.pi)
    counts = rng.poisson(0.1 * np.exp(2 * np.cos(angle[:, None] - np.arange(12) / 2)))
    slow = activity(counts, stretch=np.arange(3000) // 500)
    known = labels(np.where(rng.random(3000) < 0.3, np.nan, angle), "circular", period=2 * np.pi)
    known = known.assign_coords(slow.coords)
    reducer, state = fit(slow[:2500], known.isel(window=slice(2500)))
    error = np.angle(np.exp(1j * (reducer.decode(state, slow[2500:]).u.values - angle[2500:])))
    assert state.sizes["part"] == 3
    assert np.median(abs(error)) < 0.25
    np.testing.assert_allclose(
        reducer.transform(state, slow)[2500:], reducer.transform(state, slow[2500:]), atol=1e-4
    )
    order = rng.permutation(3000)
    mixed = slow.copy(data=slow.values[order]), known.copy(data={"u": known.u.values[order]})
    assert not len(Problem.of(*mixed, True, "auto").inputs.scales)


def test_silent_units_missing_labels_and_too_few_values(small):
    counts, colour = small[0].copy(), small[1]
    counts[:, 0] = 0
    red = np.where(np.arange(800) % 3, colour == "red", np.nan)
    reducer, state = fit(activity(counts), labels(red))
    assert "cannot identify 2 components" in state.attrs["notes"][0]
    assert (reducer.decode(state, activity(counts)).u == (colour == "red")).mean() > 0.9
    quiet = reducer.transform(state, activity(counts))
    counts[:, 0] = 50
    np.testing.assert_array_equal(reducer.transform(state, activity(counts)), quiet)
    assert not fit(activity(small[0]), labels(colour))[1].attrs["notes"]


def test_without_labels_it_is_a_plain_vae_and_other_values_are_gaussian():
    truth = five_colours(units=40, trials=800).truth
    signed = (np.sqrt(truth.counts.values) - 1.5) * 1e-6
    result = ntm.reduce(signed, method="pivae", components=2)
    notes = " ".join(json.loads(result.attrs["provenance"])["notes"])
    assert "plain VAE" in notes and "Gaussian" in notes
    assert affine_r2(result.latent, truth.latent.values) > 0.8


def test_the_papers_recipe_leaves_decoding_to_the_core(small):
    result = ntm.reduce(
        small[0], method=PiVAE(paper=True, decoder="flow"), components=2, label={"u": small[1]},
        holdout=0.2,
    )  # fmt: skip
    assert result.decoding_score[0] > 0.6


def test_bad_input_gets_a_message(small, monkeypatch):
    counts, known = activity(small[0]), labels(small[1])
    with pytest.raises(ntm.NtmError, match="diverged"):
        fit(counts, known, learning_rate=1e3)
    with pytest.raises(ntm.NtmError, match="negative values, such as -1"):
        fit(activity(small[0] - 1, counts=False), known, noise="poisson")
    halves = fit(activity(small[0] / 2, counts=False), known, noise="poisson")[1]
    assert "fractional" in halves.attrs["notes"][0]
    with pytest.raises(ntm.NtmError, match="same in all"):
        fit(activity(small[0] * 0), known)
    with pytest.raises(ntm.NtmError, match="needs 8 training windows"):
        fit(counts[:5], known.isel(window=slice(5)))
    monkeypatch.setattr(model, "find_spec", lambda name: None)
    with pytest.raises(ntm.NtmError, match=r'pip install "\.\[pivae\]"'):
        fit(counts, known)


def test_the_loss_is_minus_the_elbo_of_the_product_posterior(small):
    rng = np.random.default_rng(0)
    data = Problem.of(activity(small[0]), labels(small[1]), True, "off").data(1)
    weights = first_weights(data, False, rng)
    weights["encoder_bias2"][1] = 0
    z = np.linspace(-10, 10, 4001)

    def density(output):
        mean, log_variance = networks.gaussian(output, np)
        return norm.pdf(z, mean, np.exp(log_variance / 2))

    label = data.labels[0]
    prior = density(label.basis[label.cell[0]] @ weights["prior0"])
    posterior = prior * density(networks.run(weights, "encoder", data.inputs[0], np)[0])
    posterior /= np.trapezoid(posterior, z)
    mean = np.trapezoid(z * posterior, z)
    found = objective.parts(weights, data, objective.Batch([0], 0, 1), 1, True, np)
    divergence = np.trapezoid(posterior * np.log(posterior / prior + 1e-300), z)
    assert found.divergence == pytest.approx(divergence, rel=1e-3)
    usual = np.exp(data.level)
    rate = usual * np.exp(networks.generate(weights, np.array([[mean]]), 40, np)[0])
    gain = (poisson.logpmf(small[0][0], rate) - poisson.logpmf(small[0][0], usual)).sum()
    assert found.misfit == pytest.approx(usual.sum() - gain, rel=1e-4)


def test_the_flow_keeps_every_direction_of_the_latents():
    rng = np.random.default_rng(0)
    weights = networks.decoder_weights(True, 3, 10, rng)
    # With all its networks silent a flow only moves columns, where a perceptron would forget z.
    silent = {name: 0 * values for name, values in weights.items()}
    z = rng.normal(size=(1, 3))
    moved = networks.generate(silent, z, 10, np)
    np.testing.assert_allclose(np.sort(moved[moved != 0]), np.sort(z[0]))
    steps = networks.generate(weights, z + 1e-5 * np.eye(4, 3), 10, np)
    assert np.linalg.svd((steps[:3] - steps[3]) / 1e-5)[1].min() > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_the_warp_undoes_most_of_a_bend(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(7, size=3000)
    true = rng.normal(rng.normal(0, 1, (7, 2))[group], rng.uniform(0.5, 1.2, (7, 2))[group])
    bent = np.c_[true[:, 0], true[:, 1] + 1.8 * np.cos(true[:, 0])]
    straight = fit_warp(bent, np.eye(7)[group], bent)(bent)
    assert 1 - affine_r2(straight, true) < (1 - affine_r2(bent, true)) / 2


def test_stray_points_do_not_fold_the_first_guess():
    rng = np.random.default_rng(0)
    turn, height = rng.uniform(0, 5, 2000), rng.uniform(0, 1, 2000)
    turn[:5] = np.linspace(5.2, 6.1, 5)  # stepping stones from one end of the band to the other
    placed = unfold(np.c_[np.cos(turn), np.sin(turn), height], 2)
    assert affine_r2(placed[5:], np.c_[turn, height][5:]) > 0.95


def test_position_on_the_linear_track(data):
    result = ntm.reduce(
        data / "spikes/achilles_linear_track.nwb", method="pivae", bin=0.02, windows="trials",
        label=["position", "direction"], holdout=0.19,
    )  # fmt: skip
    assert result.decoding_score.sel(label="position") <= 0.045
    assert result.decoding_control.sel(label="position") > 0.2
