"""That the figures about latents put each number in its place."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import ntm_nwb as ntm
import reductions
from ntm_nwb.report.canvas import styled
from ntm_nwb.report.contents import chapter
from ntm_nwb.report.latents.figures.slices import read_stack
from ntm_nwb.report.latents.view import Latents

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def figure(result, name):
    (picture,) = [one for one in chapter(result).pictures if one.name == name]
    with styled():
        return picture.draw()


def test_confusions_count_each_held_out_trial_once():
    # Trials 32 to 39 are held out, and 35, a "right", is taken for an "up".
    axes = figure(reductions.labelled(), "decoding_target").axes[0]
    expected = np.eye(4)
    expected[2, 2:] = 0.5
    np.testing.assert_allclose(axes.images[0].get_array(), expected)
    assert sum(int(text.get_text()) for text in axes.texts) == 8


def test_only_held_out_windows_are_drawn_against_the_truth():
    result = reductions.labelled()
    points = figure(result, "decoding_position").axes[0].collections[0].get_offsets()
    held = result["decoded_position"][result["held_out"]]
    np.testing.assert_allclose(np.sort(points[:, 1]), np.sort(held))


def test_the_latents_that_follow_a_label_are_found_among_many():
    result = reductions.labelled(components=30).roll(component=20)
    axes = figure(result, "latents_position").axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Latent 20", "Latent 21")


def test_trajectories_are_means_that_end_where_half_the_trials_have():
    result = reductions.labelled()
    result = result.isel(window=(result["trial_step"] < 30) | (result["trial"] < 8))
    line = figure(result, "trajectories").axes[1].lines[0]
    down = result["latent"][result["true_target"] == "down", 0]
    np.testing.assert_allclose(line.get_ydata()[:30], down.groupby("trial_step").mean()[:30], 1e-4)
    assert np.isnan(line.get_ydata()[30:]).all()


def affine(steps):
    return np.block([[np.asarray(steps, float), np.array([[40], [-7], [11]])], [0, 0, 0, 1]])


TILT = Rotation.from_euler("xz", [20, 15], degrees=True).as_matrix()
GRIDS = {
    "flipped": ((9, 8, 7), affine(np.diag([-2, 3, 4])), "xyz"),
    "stored sideways": ((9, 8, 7), affine([[0, 0, 2], [-3, 0, 0], [0, -4, 0]]), "xyz"),
    "oblique": ((9, 8, 7), affine(TILT * [2, -3, 4]), "xyz"),
    "one coronal slice": ((9, 1, 7), affine(np.diag([2, 3, -4])), "xzy"),
    "a plane without thickness": ((9, 8, 1), affine(np.diag([2, 3, 0])), "xyz"),
}


@pytest.mark.parametrize("case", GRIDS)
def test_slices_are_upright_and_outlines_lie_on_the_spheres(case):
    shape, matrix, names = GRIDS[case]
    result = reductions.sources(shape, affine=matrix)
    stack = read_stack(Latents(result))
    world = np.stack([result[f"voxel_{axis}"] for axis in "xyz"], 1)
    assert stack.names == names
    np.testing.assert_allclose(stack.place(world), stack.cells, atol=1e-9)
    assert all(stack.steps["xyz".index(name), axis] > 0 for axis, name in enumerate(names))
    level = stack.shape[2] // 2
    centre = stack.middle(level) + 1
    (ring,) = stack.rings(centre[None], np.array([4.0]), level)
    points = stack.corner + np.c_[ring, np.full(len(ring), level)] @ stack.steps.T
    np.testing.assert_allclose(np.linalg.norm(points - centre, axis=1), 4)


def test_a_centre_is_marked_on_its_voxel():
    result = reductions.sources((9, 8, 7), 1, GRIDS["stored sideways"][1])
    own = np.all([result[f"voxel_{a}"] == result["center"].sel(axis=a)[0] for a in "xyz"], axis=0)
    axes = figure(result.assign(mean_image=("voxel", 1.0 * own)), "sources").axes[0]
    ((row, column),) = np.argwhere(axes.images[0].get_array() == 1)
    np.testing.assert_allclose(axes.collections[0].get_offsets(), [[column, row]], atol=1e-9)


@pytest.mark.parametrize(("axes", "panels"), [("x", 1), ("xy", 1), ("xyz", 3)])
def test_scattered_positions_get_a_picture_of_their_dimension(axes, panels):
    result = reductions.sources((9, 8, 7)).drop_attrs().sel(axis=list(axes))
    result = result.rename({n: n.replace("voxel", "roi") for n in result.coords if "voxel" in n})
    drawn = figure(result, "sources").axes
    assert len(drawn) == panels
    marks = drawn[0].collections[-1].get_offsets()
    np.testing.assert_allclose(marks[:, 0], result["center"][:, 0])
    assert len(ntm.plot(result)["reconstruction"].axes) == (4 if axes == "x" else 8)


def test_angles_around_zero_are_drawn_in_one_piece():
    result = reductions.labelled()
    tilt = np.sin(np.arange(result.sizes["window"])) / 4
    for role in ("true", "decoded"):
        attrs = {"kind": "circular", "period": 2 * np.pi}
        result[f"{role}_position"] = "window", tilt % (2 * np.pi), attrs
    points = figure(result, "decoding_position").axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(np.sort(points[:, 1]), np.sort(tilt[result["held_out"]]), atol=1e-6)
