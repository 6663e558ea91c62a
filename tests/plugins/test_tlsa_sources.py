"""Centres, widths, weights and their intervals, against planted sources."""

import numpy as np
import pytest
import xarray as xr
from scipy.ndimage import gaussian_filter
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import ntm_nwb as ntm
from ntm_tlsa.field import Field
from ntm_tlsa.point import by_worth
from ntm_tlsa.space import condensed


def lattice(*shape):
    return np.indices(shape).reshape(len(shape), -1).T.astype(float)


def maps(center, width, points):
    return np.exp(-cdist(center, points, "sqeuclidean") / np.asarray(width)[:, None])


def array(values, points, axes="xyz"):
    coords = {axis: ("unit", own) for axis, own in zip(axes, points.T, strict=True)}
    return xr.DataArray(values, coords, ("window", "unit"))


def plant(points, count, width, images=80, noise=0.2, seed=0):
    rng = np.random.default_rng(seed)
    center = points[rng.choice(len(points), count, replace=False)]
    width = width * rng.uniform(0.6, 1.6, count)
    signal = rng.normal(1, 1, (images, count)) @ maps(center, width, points)
    return center, width, signal, signal + rng.normal(0, noise, signal.shape)


def matched(result, center):
    return result.isel(component=linear_sum_assignment(cdist(center, result["center"]))[1])


def covered(result, name, truth):
    return ((result[f"{name}_low"] <= truth) & (truth <= result[f"{name}_high"])).values.mean()


TURN = Rotation.from_euler("xyz", [20, 35, 50], degrees=True).as_matrix()
GEOMETRIES = {
    "sheared": (lattice(14, 12, 8) @ [[3, 0.8, 0], [0, -2, 0.5], [0, 0, 4]] + 100, "xyz", 50),
    "oblique slice": (lattice(30, 24, 1) @ TURN * 2, "xyz", 30),
    "scattered": (np.random.default_rng(1).uniform(0, 5e-4, (700, 2)), "xy", 2e-9),
    "probe with ties": (lattice(150).repeat(2, 0) * 20, ["depth"], 8000),
}


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_finds_planted_sources_in_any_geometry(geometry):
    points, axes, width = GEOMETRIES[geometry]
    center, width, signal, values = plant(points, 6, width)
    result = matched(ntm.reduce(array(values, points, axes), method="tlsa", components=6), center)
    assert list(result["axis"].values) == list(axes)
    assert (np.linalg.norm(result["center"] - center, axis=1) < 0.1 * np.sqrt(width)).all()
    np.testing.assert_allclose(result["width"], width, rtol=0.1)
    rebuilt = result["latent"].values @ maps(result["center"], result["width"], points)
    assert ((rebuilt - signal) ** 2).sum() < 0.01 * (signal**2).sum()


def test_separates_sources_that_lie_almost_on_each_other():
    points, rng = lattice(24, 24), np.random.default_rng(0)
    center = np.array([[8, 8], [8.8, 8.5], [0, 20], [18, 16], [18, 16]])
    values = rng.normal(size=(150, 5)) @ maps(center, [14, 14, 9, 6, 20], points)
    values += rng.normal(0, 0.05, values.shape)
    result = ntm.reduce(array(values, points, "xy"), method="tlsa", components=5)
    assert np.abs(matched(result, center)["center"] - center).max() < 0.15


@pytest.mark.parametrize("blur", [0, 0.8])
def test_intervals_cover_the_truth_also_in_smooth_noise(blur):
    points = lattice(30, 26, 20)
    center, width, signal, _ = plant(points, 30, 7, images=120)
    noise = np.random.default_rng(5).standard_normal((120, 30, 26, 20))
    noise = gaussian_filter(noise, (0, blur, blur, blur), mode="wrap").reshape(120, -1)
    values = array(signal + 0.1 * noise / noise.std(), points)
    result = matched(ntm.reduce(values, method="tlsa", components=30), center)
    assert 0.8 <= covered(result, "center", center) <= 0.97
    assert covered(result, "width", width) >= 0.7


def test_intervals_can_be_turned_off_and_change_nothing_else():
    points = lattice(12, 12)
    values = array(plant(points, 3, 6)[-1], points, "xy")
    full = ntm.reduce(values, method="tlsa", components=3)
    plain = ntm.reduce(values, method="tlsa", components=3, tlsa_intervals=False)
    assert "center_low" not in plain
    xr.testing.assert_equal(plain, full[list(plain)])


def test_baselines_scale_and_dead_or_unplaced_signals_do_not_move_the_sources():
    points = lattice(20, 20)
    center, _, signal, values = plant(points, 4, 8, noise=0.05)
    baseline = np.random.default_rng(2).uniform(500, 1000, len(points))
    values, places = 1e-6 * (values + baseline), points.copy()
    values[:, ::7], places[3::11] = 0, np.nan
    result = ntm.reduce(array(values, places, "xy"), method="tlsa", components=4)
    assert np.abs(matched(result, center)["center"] - center).max() < 0.1
    fitted = result["model_used"].values
    error = 1e6 * result["reconstruction"].values[0] - baseline - signal[0]
    assert np.abs(error[fitted]).max() < 0.1


@pytest.mark.parametrize(
    "labels", [{}, {"label": {"parity": ["even", "odd"] * 75}, "holdout": 0.1}]
)
@pytest.mark.parametrize(("planted", "most"), [(0, 1), (5, 5), (26, 28)])
def test_chooses_the_number_of_sources(planted, most, labels):
    points = lattice(40, 40)
    values = array(plant(points, planted, 6, images=150)[-1], points, "xy")
    result = ntm.reduce(values, method="tlsa", tlsa_intervals=False, **labels)
    assert max(planted, 1) <= result.sizes["component"] <= most
    assert (result["dimension_score"].max() > 0.01) == bool(planted)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_slope_and_curvature_are_those_of_the_loss(dimensions):
    rng = np.random.default_rng(dimensions)
    points = rng.uniform(0, 12, (2000, dimensions))
    center, width, signal, _ = plant(points, 3, 5, images=10)
    field, sources = Field(points, signal), np.c_[center, np.log(width)]
    step = 0.01 * rng.standard_normal(sources.shape)
    exact, off = field.solve(sources), field.solve(sources + step)
    rise = step.ravel() @ field.curvature(exact) @ step.ravel()
    assert off.loss - exact.loss == pytest.approx(rise, rel=0.1)
    assert -(off.slope * step).sum() == pytest.approx(rise, rel=0.1)


@pytest.mark.parametrize("side", [12, 26])
def test_condensed_images_keep_the_loss_and_the_noise(side):
    points = lattice(side, side)
    center, width, _, values = plant(points, 3, 6, images=900)
    values, sources = values.astype(np.float32), np.c_[center, np.log(width)]
    few = condensed(points, values, np.random.default_rng(0))
    assert few.values.shape[1] < 900
    whole = Field(points, values).solve(sources)
    assert few.solve(sources).noise == pytest.approx(whole.noise, rel=0.01)


def test_a_duplicate_source_is_worth_least():
    points = lattice(20, 20)
    center, width, _, values = plant(points, 3, 6)
    fit = Field(points, values).solve(np.c_[center, np.log(width)][[0, 1, 1, 2]])
    assert by_worth(fit.gram, fit.weights)[-1] in (1, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values: values.values, "have no positions"),
        (lambda values: values.assign_coords(x=0 * values.x, y=0 * values.y), "the same"),
        (lambda values: 0 * values, "lie at 0 different positions"),
        (lambda values: values.where(values.x + values.y < 2, 0), "Use --components 3 or fewer"),
    ],
)
def test_says_why_sources_cannot_be_placed(change, message):
    points = lattice(6, 6)
    values = change(array(plant(points, 2, 4)[-1], points, "xy"))
    with pytest.raises(ntm.NtmError, match=message):
        ntm.reduce(values, method="tlsa", components=4)
