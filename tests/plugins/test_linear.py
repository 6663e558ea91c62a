import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from sklearn import decomposition

import ntm_nwb as ntm
from ntm_linear import PCA, FactorAnalysis


def counts(windows, units, seed=0):
    rng = np.random.default_rng(seed)
    drive = rng.standard_normal((windows, 3)) * [0.4, 0.3, 0.2] @ rng.standard_normal((3, units))
    return rng.poisson(rng.lognormal(1, 0.4, units) * (1 + drive).clip(0)).astype(np.float32)


def run(model, values, chunks=(-1, 128), whole=True):
    activity = xr.DataArray(
        da.from_array(values, chunks), dims=("window", "unit"), attrs={"counts": whole}
    )
    (state,) = dask.compute(model.fit(activity, xr.Dataset(), np.random.default_rng(0)))
    return state, model.transform(state, activity).compute()


SHAPES = [(1500, 40), (300, 200), (200, 1100)]  # the last is past the exact fit


@pytest.mark.parametrize("shape", SHAPES)
def test_pca_agrees_with_scikit_learn(shape):
    values = counts(*shape)
    values[::7, 3] += 0.25  # neither fits in a byte
    values[5, 4] = 300
    state, latent = run(PCA(components=5), values)
    peer = decomposition.PCA(5, svd_solver="full").fit(values.astype(float))
    np.testing.assert_allclose(state.loading, peer.components_, atol=1e-3)
    np.testing.assert_allclose(latent, peer.transform(values), atol=2e-2)


@pytest.mark.parametrize("shape", SHAPES)
def test_factor_analysis_agrees_with_scikit_learn(shape):
    values = counts(*shape)
    state, latent = run(FactorAnalysis(components=3), values)
    peer = decomposition.FactorAnalysis(3, tol=1e-6, svd_method="lapack").fit(values.astype(float))
    sign = np.sign((peer.components_ * state.loading.values).sum(1))
    np.testing.assert_allclose(state.private_variance, peer.noise_variance_, rtol=2e-3)
    np.testing.assert_allclose(state.loading, peer.components_ * sign[:, None], atol=5e-3)
    np.testing.assert_allclose(latent, peer.transform(values) * sign, atol=5e-3)


def test_square_root_and_standardising():
    values = counts(500, 30)
    _, latent = run(PCA(components=2, sqrt=True, standardize=True), values)
    root = np.sqrt(values)
    expected = decomposition.PCA(2).fit_transform((root - root.mean(0)) / root.std(0))
    np.testing.assert_allclose(latent, expected, atol=1e-3)


@pytest.mark.parametrize("model", [PCA(components=3), FactorAnalysis(components=3)])
@pytest.mark.parametrize("shape", [(1100, 150), (100, 1100)])
def test_chunks_silent_units_and_offsets_change_nothing(model, shape):
    values = counts(*shape)
    _, latent = run(model, values)
    np.testing.assert_array_equal(run(model, values, chunks=(70, 90))[1], latent)
    padded = np.hstack([values + 10_000, np.full((len(values), 2), [0, 0.1], np.float32)])
    state, again = run(model, padded, whole=False)
    np.testing.assert_allclose(again, latent, atol=1e-2)
    np.testing.assert_allclose(state.loading[:, -2:], 0, atol=1e-9)


@pytest.mark.parametrize("kind", [PCA, FactorAnalysis])
@pytest.mark.parametrize("units", [4, 1100])
def test_more_components_than_the_activity_has(kind, units):
    values = np.outer(np.arange(20) % 5, np.arange(units) % 3).astype(np.float32)
    state, latent = run(kind(components=4), values)
    rebuilt = latent @ state.loading.values + state["mean"].values
    np.testing.assert_allclose(rebuilt, values, atol=1e-2)
    with pytest.raises(ntm.NtmError, match="cannot give 21 components"):
        run(kind(components=21), values)
