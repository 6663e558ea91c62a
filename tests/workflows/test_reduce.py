"""The reducer workflow: what a plugin sees, what is held out, and what is claimed."""

import json
from typing import ClassVar

import numpy as np
import pytest
import xarray as xr
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import ntm_nwb as ntm
from ntm_nwb.simulate.simulation import wander


class Axes(ntm.Reducer):
    """A stranger's reducer."""

    def fit(self, activity, labels, rng):
        x = activity.values[~activity.flank.values]
        axes = np.linalg.svd(x - x.mean(0), full_matrices=False)[2][: self.components]
        return xr.Dataset({"axes": (("component", "unit"), axes)})

    def transform(self, state, activity):
        return activity.values @ state["axes"].values.T


def spy(**variables):
    """A reducer that keeps what it is fitted on and applied to."""
    seen = {"fit": [], "transform": []}

    class Spy(Axes):
        context: ClassVar[float] = variables.get("context", 0.0)
        uses_labels: ClassVar[bool] = False

        def fit(self, activity, labels, rng):
            seen["fit"].append((activity, labels))
            return super().fit(activity, labels, rng)

        def transform(self, state, activity):
            seen["transform"].append(activity)
            return super().transform(state, activity)

    return Spy(components=2), seen


def classes(windows=200, units=20, seed=0):
    rng = np.random.default_rng(seed)
    label = rng.integers(3, size=windows)
    return rng.poisson(rng.gamma(2, 3, (3, units))[label]), np.array(["a", "b", "c"])[label]


def trials(lengths, gap=1.0, units=6, seed=0, **columns):
    rng = np.random.default_rng(seed)
    start = 2 + np.r_[0, np.cumsum(np.add(lengths, gap))[:-1]]
    end = start[-1] + lengths[-1] + 2
    trains = [np.sort(rng.uniform(0, end, int(20 * end))) for _ in range(units)]
    table = {"start_time": start, "stop_time": start + lengths, **columns}
    return ntm.from_spikes(trains, tables={"trials": table}, observed=[[[0, end]]] * units)


def notes(result):
    return " ".join(json.loads(result.provenance)["notes"])


def test_a_strangers_reducer_gets_folds_decoding_and_a_control():
    counts, label = classes()
    result = ntm.reduce(counts, method=Axes(), label={"colour": label})
    assert result.sizes["component"] == 2  # three class means span a plane
    assert result.held_out.all() and np.bincount(result.fold).tolist() == [40] * 5
    assert (result.decoded_colour == label).mean() == result.decoding_score.item() > 0.95
    assert result.decodable.item() and result.decoding_control.item() < 0.6
    assert abs(result.decoding_chance.item() - 1 / 3) < 0.03
    assert sorted(result.control_label_colour.values) == sorted(label)


def test_variance_explained_is_that_of_scikit_learn():
    counts, _ = classes()
    result = ntm.reduce(counts, method=Axes(), components=4)
    expected = PCA(4).fit(counts).explained_variance_ratio_.cumsum()
    np.testing.assert_allclose(result.variance_explained, expected, rtol=1e-4)
    assert not result.held_out.any()


@pytest.mark.parametrize("rank", [1, 3, 7])
def test_the_chosen_dimension_is_the_planted_one(rank):
    rng = np.random.default_rng(rank)
    values = rng.normal(size=(600, rank)) @ rng.normal(size=(rank, 60))
    values += rng.normal(size=values.shape) * rng.uniform(0.5, 2, 60)
    assert ntm.reduce(values, method=Axes()).sizes["component"] == rank


def test_held_out_data_touch_no_fit():
    counts, label = classes()
    counts = np.where(np.random.default_rng(0).random(counts.shape) < 0.05, np.nan, counts)
    angle = np.random.default_rng(1).uniform(0, 360, len(label))

    def run(counts, label, angle):
        return ntm.reduce(counts, label={"colour": label, "direction": angle}, holdout=0.25)

    first = run(counts, label, angle)
    assert first.held_out.values.tolist() == [False] * 150 + [True] * 50
    relabelled = run(counts, np.r_[label[:150], ["new"] * 50], np.r_[angle[:150], [1e4] * 50])
    for name in ("decoded_colour", "decoded_direction", "latent"):
        xr.testing.assert_equal(first[name], relabelled[name])
    assert "only in held-out windows" in notes(relabelled) and "new" in notes(relabelled)
    changed = run(np.r_[counts[:150], counts[150:] * 7], label, angle)
    for name in first.data_vars:
        if name.startswith(("model_", "decoder_", "training_", "dimension_")):
            xr.testing.assert_equal(first[name], changed[name])


def test_context_never_crosses_the_held_out_boundary():
    reducer, seen = spy(context=2.0)
    lengths = np.random.default_rng(0).uniform(0.5, 1.5, 10)
    recording = trials(lengths, side=np.arange(10) % 2)
    options = {"windows": "trials", "bin": 0.1, "label": "side", "holdout": 0.26}
    result = ntm.reduce(recording, method=reducer, **options)
    assert np.unique(result.trial[result.held_out]).tolist() == [7, 8, 9]
    assert len(result.window) == (lengths // 0.1).sum()
    ((training, labels),) = seen["fit"]
    held_out = max(seen["transform"], key=lambda activity: activity.start.max().item())
    assert training.stop.max() <= held_out.start.min() + 0.1  # flanks meet halfway
    assert training.stop.max() < result.start[result.held_out].min()
    middle = training.isel(window=training.trial.values == 3)
    assert middle.flank.sum() == 40 and len(np.unique(middle.stretch)) == 1
    np.testing.assert_allclose(np.diff(middle.start), 0.1)
    assert labels["side"].isnull().values.tolist() == training.flank.values.tolist()
    assert labels["side"].attrs["per_trial"] and result.decoding_count.item() == 3


@pytest.mark.parametrize("gap", [0.3, -0.4])
def test_flanks_and_trials_that_overlap_hold_their_own_spikes(gap):
    reducer, seen = spy(context=1.0)
    recording = trials(np.ones(8), gap)
    ntm.reduce(recording, method=reducer, windows="trials", bin=0.1)
    activity, times = seen["fit"][0][0], recording.trains[0][1].compute()[2]
    expected = np.searchsorted(times, activity.stop) - np.searchsorted(times, activity.start)
    assert (np.diff(activity.start) < 0).any()
    np.testing.assert_array_equal(activity.isel(unit=2), expected)


def test_the_length_of_a_trial_is_not_decoded_from_its_counts():
    long = np.random.default_rng(0).integers(2, size=120)
    result = ntm.reduce(trials(1.0 + long, long=long), windows="trials", label="long", components=3)
    assert not result.decodable.item()


def test_drift_decodes_no_label_however_slow():
    rng, claims = np.random.default_rng(0), 0
    for memory in (0.1, 5, 30, 200) * 5:
        counts = rng.poisson(np.exp(1 + 0.5 * wander((400, 12), 60, rng)))
        slow = wander((400,), memory, rng)
        label = {"speed": slow, "block": np.arange(400) // 25 % 2}
        claims += ntm.reduce(counts, label=label, components=4, folds=3).decodable.any().item()
    assert claims <= 1


def test_no_block_is_cut_by_a_fold_of_time():
    recording = trials(np.full(8, 10.0), gap=0, block=list("abcdefgh"))
    result = ntm.reduce(recording, bin=0.5, label="block", components=2)
    folds = result.fold.groupby("trial").map(lambda own: own.max() - own.min())
    assert not folds.sel(trial=slice(0, None)).any() and len(np.unique(result.fold)) == 5
    assert result.decoding_score == 0  # each value occurs once, so only a leak could decode it


@pytest.mark.parametrize("values", [[7, -2, 0], [True, False, True], ["01", "1", "10"]])
def test_labels_come_back_as_they_were_given(values, tmp_path):
    counts, label = classes()
    given = np.array(values)[np.unique(label, return_inverse=True)[1]]
    ntm.save(ntm.reduce(counts, label={"y": given}, holdout=0.2), tmp_path / "out.nwb")
    stored = ntm.load(tmp_path / "out.nwb")["latents"]
    estimator = ntm.estimator("pca").fit(counts, given)
    applied = ntm.transform(stored, counts)
    for found in stored.true_y, stored.decoded_y, applied.decoded_y, estimator.predict(counts):
        assert found.dtype.kind == given.dtype.kind and np.mean(found == given) > 0.9
    assert estimator.score(counts, given) > 0.9


def test_angles_wrap_and_joint_labels_get_a_distance():
    rng = np.random.default_rng(0)
    angle, x, y = rng.uniform(-np.pi, np.pi, 500), *rng.random((2, 500))
    values = np.c_[np.cos(angle), np.sin(angle), x, y] @ rng.normal(size=(4, 30))
    start = np.arange(500.0)
    counts = rng.poisson(20 * (values - values.min()))
    trains = [start.repeat(unit) + 0.5 * np.sort(rng.random(unit.sum())) for unit in counts.T]
    table = {"start_time": start, "stop_time": start + 1, "heading": angle, "x": x, "step": y}
    recording = ntm.from_spikes(trains, tables={"trials": table}, observed=[[[0, 500]]] * 30)
    result = ntm.reduce(recording, windows="trials", label=["heading", "x,step"], components=4)
    assert result.label.values.tolist() == ["heading", "x", "step", "x_step"]
    assert result.decodable.all() and result.decoding_score.sel(label="heading") < 0.2
    distance = np.hypot(result.decoded_x - x, result.decoded_step - y)
    assert result.decoding_score.sel(label="x_step") == pytest.approx(np.median(distance))


def test_a_label_of_two_columns_is_a_joint_one():
    counts, _ = classes()
    result = ntm.reduce(counts, label={"place": counts[:, :2] + 0.1 * counts[:, 2:4]}, holdout=0.2)
    assert result.label.values.tolist() == ["place_x", "place_y", "place_x_place_y"]


def test_a_stored_model_gives_the_same_latents(tmp_path):
    recording = trials(np.ones(30), side=np.arange(30) % 2)
    options = {"windows": "trials", "bin": 0.25, "label": "side"}
    result = ntm.reduce(recording, holdout=0.2, components=2, **options)
    ntm.save(result, tmp_path / "out.nwb")
    assert ntm.load(tmp_path / "out.nwb")["latents"].identical(result)
    again = ntm.transform(tmp_path / "out.nwb", recording, **options)
    np.testing.assert_allclose(again.latent, result.latent, atol=1e-5)
    for name in ("held_out", "decoded_side", "decoding_score"):
        xr.testing.assert_equal(again[name], result[name])
    assert ntm.transform(result, recording, windows="trials").latent.equals(again.latent)
    assert "not shown to decode side" in notes(again)
    assert "decoded_side" in ntm.transform(result, np.ones((7, 6)))
    with pytest.raises(ntm.NtmError, match="fitted on 6 units, and array has 5"):
        ntm.transform(result, np.ones((7, 5)))


def test_a_fit_that_diverges_is_an_error():
    class Diverging(Axes):
        def fit(self, activity, labels, rng):
            return super().fit(activity, labels, rng) * np.nan

    with pytest.raises(ntm.NtmError, match="diverged"):
        ntm.reduce(classes()[0], method=Diverging(components=2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": 0.2, "folds": 3}, "Give one of them"),
        ({"holdout": 0.001}, "nothing to test on"),
        ({"components": 21}, "21 components cannot be found in 20 units"),
        ({"label": {"same": np.ones(200)}}, '"same" has one value'),
        ({"label": {"none": np.full(200, np.nan)}}, '"none" is missing'),
        ({"axis": "roi"}, "has no rois"),
        ({"step": -1}, "step cannot be"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ntm.NtmError, match=message):
        ntm.reduce(classes()[0], **options)


@pytest.mark.parametrize("method", ["pca", Axes()])
def test_any_reducer_stands_in_a_pipeline(method):
    counts, label = classes()
    estimator = ntm.estimator(method, components=1)
    search = GridSearchCV(
        make_pipeline(estimator, LogisticRegression()), {"estimator__components": [1, 2]}, cv=2
    )
    assert search.fit(counts, label).best_score_ > 0.95
    fitted = clone(estimator).set_params(components=2).fit(counts, label)
    assert fitted.score(counts, label) > 0.95
    np.testing.assert_allclose(fitted.transform(counts[:1]), fitted.transform(counts)[:1], 1e-4)


@pytest.mark.parametrize(
    ("method", "given"), [("fa", {}), ("network", {}), ("tlsa", {"positions": np.arange(20)})]
)
def test_methods_that_need_time_or_space_stand_in_a_pipeline_too(method, given):
    counts, label = classes()
    pipeline = make_pipeline(ntm.estimator(method, components=5, **given), LogisticRegression())
    assert clone(pipeline).fit(counts, label).score(counts, label) > 0.9


@pytest.mark.parametrize(("step", "stretches"), [(None, 200), (0.1, 1)])
def test_an_estimators_rows_are_context_only_with_a_step(step, stretches):
    reducer, seen = spy()
    ntm.estimator(reducer, step=step).fit(classes()[0])
    assert len(np.unique(seen["fit"][0][0].stretch)) == stretches
