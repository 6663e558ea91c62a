import numpy as np
import pytest
import xarray as xr

from ntm_nwb import LabelGrid, NtmError
from ntm_nwb.simulate.simulation import wander
from ntm_nwb.stats import label_grid
from ntm_nwb.stats.latent_decoder import decode_latents, fit_decoder


def label(values, kind="continuous", **attrs):
    return xr.DataArray(values, dims="window", attrs={"kind": kind, **attrs})


def labelled(stretch=0, trial=-1, **labels):
    count = len(next(iter(labels.values())))
    coords = {"stretch": stretch, "trial": trial}
    return xr.Dataset(labels, {k: ("window", np.broadcast_to(v, count)) for k, v in coords.items()})


def held_out(points, labels):
    """The decoded and the true labels of the last quarter."""
    latent = xr.DataArray(points, labels.coords, ("window", "component"))
    train, test = slice(len(points) * 3 // 4), slice(len(points) * 3 // 4, None)
    decoder = fit_decoder(latent[train], labels.isel(window=train))
    assert all(np.isfinite(v).all() for v in decoder.values() if v.dtype.kind == "f")
    return decode_latents(decoder, latent[test]), labels.isel(window=test)


def error(decoded, true, name):
    return np.nanmedian(np.abs(decoded[name].values - true[name].values))


def test_independent_windows_are_decoded_as_well_as_bayes_allows_and_not_smoothed():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=4000)
    labels = labelled(side=label(np.array(["left", "right"], object)[side], "category"))
    decoded, true = held_out(2.0 * side[:, None] + rng.normal(size=(4000, 1)), labels)
    assert (decoded.side.values == true.side.values).mean() == pytest.approx(0.841, abs=0.03)
    assert not LabelGrid.cover(labels)[0].chain.move.any()


def test_smoothing_helps_a_slow_label_but_only_within_stretches():
    rng = np.random.default_rng(0)
    x = wander((4000,), 100, rng)
    points = (x + rng.normal(size=4000))[:, None]
    smooth = error(*held_out(points, labelled(x=label(x))), "x")
    apart = error(*held_out(points, labelled(np.arange(4000), x=label(x))), "x")
    assert smooth < 0.22 < 0.4 < apart


def test_posterior_is_the_sum_over_all_paths_in_each_stretch():
    rng = np.random.default_rng(0)
    grid = LabelGrid.cover(labelled(c=label(rng.integers(3, size=50).repeat(6), "category")))[0]
    evidence = rng.normal(size=(4, 3))
    step = grid.chain.move + np.outer(grid.chain.leave, grid.chain.land)
    like = np.exp(evidence)
    paths = np.einsum("a,a,ab,b,bc,c->abc", grid.prior, like[0], step, like[1], step, like[2])
    expected = np.array(
        [paths.sum((1, 2)), paths.sum((0, 2)), paths.sum((0, 1)), like[3] * grid.prior]
    )
    found = grid.posterior(evidence, labelled([0, 0, 0, 1], c=label(np.zeros(4))))
    assert grid.chain.move.any()
    np.testing.assert_allclose(found, expected / expected.sum(1, keepdims=True))


def test_the_place_in_a_lap_is_no_evidence():
    lap = np.arange(3000) // 100
    labels = labelled(lap, lap, x=label(np.tile(np.linspace(0, 1, 100), 30)))
    grid = LabelGrid.cover(labels)[0]
    assert np.ptp(grid.read(np.zeros((3000, len(grid.prior))), labels).x.values) < 0.01


def test_angles_wrap_and_keep_their_range_and_may_be_missing():
    rng = np.random.default_rng(0)
    angle = rng.uniform(-180, 180, 2000)
    points = np.c_[np.cos(np.radians(angle)), np.sin(np.radians(angle))]
    seen = np.where(rng.random(2000) < 0.5, angle, np.nan)
    labels = labelled(a=label(seen, "circular", period=360), none=label(seen * np.nan))
    decoded, _ = held_out(points + rng.normal(0, 0.1, points.shape), labels)
    assert np.abs((decoded.a - angle[1500:] + 180) % 360 - 180).max() < 25
    assert np.abs(decoded.a).max() <= 180
    assert decoded.none.isnull().all()


def test_a_joint_label_and_many_others_need_few_cells():
    rng = np.random.default_rng(0)
    points = rng.random((2000, 8))
    labels = labelled(
        x=label(points[:, 0], joint="place"),
        y=label(points[:, 1], joint="place"),
        **{f"c{k}": label(np.floor(points[:, k] * 3), "category") for k in range(2, 8)},
    )
    assert sum(len(grid.prior) for grid in LabelGrid.cover(labels)) < 600
    decoded, true = held_out(points, labels)
    assert max(error(decoded, true, name) for name in "xy") < 0.02
    assert (decoded.c7.values == true.c7.values).mean() > 0.9


def test_a_trials_windows_are_pooled():
    rng = np.random.default_rng(0)
    trial = np.arange(200).repeat(rng.integers(20, 40, 200))
    target = rng.integers(2, size=200)[trial].astype(float)
    labels = labelled(trial, trial, t=label(target, "category", per_trial=True))
    decoded, true = held_out(target[:, None] + rng.normal(size=(len(trial), 1)), labels)
    assert (decoded.t.values == true.t.values).mean() > 0.95
    assert not np.diff(decoded.t.values)[np.diff(true.trial.values) == 0].any()


@pytest.mark.parametrize(("signal", "low", "high"), [(0.5, 0.95, 1), (0, 0.3, 0.7)])
def test_twenty_windows_of_three_hundred_latents(signal, low, high):
    rng = np.random.default_rng(0)
    side = rng.permutation(np.arange(220) % 2)
    points = signal * np.outer(side, rng.choice([-1, 1], 300)) + rng.normal(size=(220, 300))
    points[:, 0] = 3
    latent = xr.DataArray(points, dims=("window", "component"))
    decoder = fit_decoder(latent[:20], labelled(s=label(side[:20], "category")))
    assert low <= (decode_latents(decoder, latent[20:]).s == side[20:]).mean() <= high


def test_blocks_change_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    labels = labelled(x=label(wander((3000,), 20, rng)))
    grid = LabelGrid.cover(labels)[0]
    evidence = -((labels.x.values[:, None] - grid.values["x"]) ** 2)
    whole = grid.read(evidence, labels)
    monkeypatch.setattr(label_grid, "BLOCK", 700)
    xr.testing.assert_allclose(grid.read(evidence.__getitem__, labels), whole)


def test_too_many_categories_are_refused():
    with pytest.raises(NtmError, match="5,000 categories"):
        LabelGrid.cover(labelled(id=label(np.arange(5000.0), "category")))
