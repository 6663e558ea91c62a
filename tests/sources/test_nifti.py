import pickle

import nibabel as nib
import numpy as np
import pytest

import ntm_nwb as ntm
from ntm_nwb.sources import nifti, nifti_files, nifti_runs

OBLIQUE = np.array([[0, -2, 0.3, 10], [1.5, 0, 0, -4], [0, 0.2, 3, 7], [0, 0, 0, 1]])


def noise(shape=(4, 3, 2, 20), seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def image(values=None, affine=OBLIQUE, tr=2.0, units=("mm", "sec"), kind=nib.Nifti1Image):
    made = kind(noise() if values is None else values, affine)
    made.header.set_xyzt_units(*units)
    made.header["pixdim"][4] = tr
    return made


def save(path, *arguments, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image(*arguments, **options).to_filename(path)
    return path


def values_of(recording):
    signal = recording.signals["bold"]
    return signal.read(0, signal.samples)


def said(recording):
    return " ".join(recording.notes)


@pytest.mark.parametrize(
    ("name", "kind"), [("a.nii", nib.Nifti1Image), ("a.NII.GZ", nib.Nifti2Image)]
)
def test_values_and_places_follow_the_affine(tmp_path, name, kind):
    path = save(tmp_path / name, units=("micron", "msec"), tr=720, kind=kind)
    for source in path, nib.load(path), image(units=("micron", "msec"), tr=720):
        recording = ntm.open(source, detrend=False)
        axis = recording.axis("voxel")
        i, j, k, *place = (axis[f"voxel_{one}"].values for one in "ijkxyz")
        np.testing.assert_array_equal(values_of(recording), noise()[i, j, k].T)
        expected = nib.affines.apply_affine(OBLIQUE, np.column_stack([i, j, k])) / 1000
        np.testing.assert_allclose(np.column_stack(place), expected, atol=1e-8)
        assert len(i) == 24
        assert recording.signals["bold"].step == 0.72
        assert len(recording.windows(bin=0.72)) == 20
    assert ntm.open(path).name == "a"


def test_runs_keep_their_order_and_lose_their_own_trends(tmp_path):
    time = np.linspace(-1, 1, 120)
    runs = [noise((3, 2, 2, 120), seed) for seed in (1, 2)]
    runs[0][0, 0, 0, :30] = np.nan
    paths = [
        save(tmp_path / f"sub-1_run-{9 - at}_bold.nii.gz", run + 900 * at + (at + 2) * 20 * time**2)
        for at, run in enumerate(runs)
    ]
    recording = ntm.open(paths)
    for run, found in zip(runs, np.split(values_of(recording), 2), strict=True):
        for voxel, column in zip(run.reshape(12, -1), found.T, strict=True):
            known = np.isfinite(voxel)
            trend = np.polyval(np.polyfit(time[known], voxel[known], 2), time)
            np.testing.assert_allclose(column, voxel - trend, atol=1e-3)
    coords = recording.windows(bin=2).coords
    assert coords["segment"][1].tolist() == [0] * 120 + [1] * 120
    assert coords["start"][1][[119, 120]].tolist() == [238, 0]
    assert recording.name == "sub-1_bold"
    assert "unobserved: 30" in said(recording)
    short = [image(noise((2, 2, 2, volumes)) + np.arange(volumes)) for volumes in (20, 60)]
    assert ntm.open(short).source["detrend"] == [0, 1]
    steady = image(1e4 + noise((4, 4, 4, 200)))
    assert ntm.open(steady).source["detrend"] == [0]


def test_a_file_is_unpacked_once_if_it_fits_and_workers_get_no_values(tmp_path, monkeypatch):
    paths = [save(tmp_path / f"{run}.nii.gz", noise((9, 9, 9, 30), run)) for run in range(3)]
    passes, blocks = [], nifti_files.Image.blocks
    monkeypatch.setattr(nifti_files, "VALUES_PER_READ", 5000)
    monkeypatch.setattr(nifti_files.Image, "blocks", lambda one: passes.append(one) or blocks(one))
    recording = ntm.open(paths)
    whole = values_of(recording)
    assert len(passes) == 3
    sent = pickle.dumps(recording.signals["bold"].read)
    assert len(sent) < whole.nbytes / 10
    np.testing.assert_array_equal(pickle.loads(sent)(25, 70), whole[25:70])
    for module in nifti, nifti_runs:
        monkeypatch.setattr(module, "HELD_BYTES", 0)
    passes.clear()
    read = ntm.open(paths).signals["bold"].read
    np.testing.assert_array_equal(np.vstack([read(at, at + 7) for at in range(0, 90, 7)]), whole)
    assert len(passes) == 6


def test_the_automatic_mask_drops_only_air_and_dead_voxels():
    head = np.linalg.norm(np.indices((14, 14, 14)) - 6.5, axis=0)[..., None] < 5
    wobble = noise((14, 14, 14, 12))
    shaded = np.linspace(30, 1000, 14)[:, None, None, None]

    def kept(values):
        inside = np.zeros(14**3, bool)
        inside[ntm.open(image(values.astype(np.float32))).axis("voxel")["voxel"]] = True
        return inside.reshape(head.shape)

    assert (kept(np.where(head, 1000 + 10 * wobble, 20 * abs(wobble))) == head).all()
    assert (kept(np.where(head, shaded + wobble, 0)) == head).all()
    assert (kept(np.where(head, wobble, np.nan)) == head).all()
    assert kept(wobble).all()
    assert kept(head * (2 + noise(12)) + 0.1 * wobble).all()


def test_a_mask_may_lie_another_way_round(tmp_path):
    inside, values = noise((4, 3, 2), 5) > 0, noise()
    dead = tuple(np.argwhere(inside)[0])
    values[dead] = 7
    mask = image(inside.astype(np.uint8))
    turned = mask.as_reoriented([[1, -1], [2, 1], [0, -1]])
    turned.to_filename(tmp_path / "mask.nii.gz")
    for given in mask, inside, str(tmp_path / "mask.nii.gz"):
        recording = ntm.open(image(values), mask=given)
        assert recording.axis("voxel")["voxel"].values.tolist() == [*np.flatnonzero(inside)[1:]]
        assert "constant or NaN throughout a run: 1." in said(recording)


def test_events_are_found_by_their_names_and_put_on_one_clock(tmp_path):
    raw, derived = tmp_path / "sub-1/func", tmp_path / "derivatives/prep/sub-1/func"
    name = "sub-1_task-a_run-{}_space-MNI_desc-preproc_bold.nii.gz"
    paths = [save(derived / name.format(run), tr=1) for run in (1, 2, 10)]
    raw.mkdir(parents=True)
    (tmp_path / "task-a_bold.json").write_text('{"RepetitionTime": 2.0}')
    (tmp_path / "task-b_events.tsv").write_text("onset\tduration\n1\t1\n")
    (tmp_path / "task-a_events.tsv").write_text("onset\tduration\tkind\n4\t2\t7\n")
    (raw / "sub-1_task-a_run-01_events.tsv").write_text(
        "onset\tduration\tkind\trt\n0\t0\tface\t0.5\n6\tn/a\tn/a\tn/a\n38\t9\tcat\t1\n"
        "1045\t2\tlate\t1\n"
    )
    (derived / "sub-1_task-a_run-10_events.tsv").write_text("onset\tduration\tkind\n2\t4\thouse\n")
    recording = ntm.open(paths)
    events, coords = recording.table("events"), recording.windows("events", delay=0).coords
    assert events["kind"].tolist() == ["face", "n/a", "cat", "7", "house"]
    assert events["run"].tolist() == [1, 1, 1, 2, 3]
    np.testing.assert_array_equal(events["rt"], [0.5, np.nan, 1, np.nan, np.nan])
    assert coords["segment"][1].tolist() == [0, 0, 0, 1, 2]
    assert coords["start"][1].tolist() == [0, 6, 38, 4, 2]
    assert coords["stop"][1].tolist() == [2, 8, 40, 6, 6]
    for words in "past the end of the run (40 s)", "cut at the end", "one volume: 2", "sidecars":
        assert words in said(recording)


def test_events_in_milliseconds_or_of_several_runs_are_not_misread(tmp_path):
    paths = [save(tmp_path / f"run-{run}_bold.nii") for run in (1, 2)]
    (tmp_path / "events.tsv").write_text("onset\tduration\trun\n2\t2\t1\n4\t2\t2\n")
    assert not ntm.open(paths).tables
    assert "holds several runs" in said(ntm.open(paths))
    (tmp_path / "events.tsv").write_text("")
    assert not ntm.open(paths).tables
    (tmp_path / "events.tsv").write_text("onset\tduration\n2000\t500\n9000\t500\n30000\t500\n")
    with pytest.raises(ntm.NtmError, match="look like milliseconds"):
        ntm.open(paths)


def test_a_repetition_time_in_milliseconds_is_taken_as_such():
    recording = ntm.open(image(tr=2500))
    assert recording.signals["bold"].step == 2.5
    assert "milliseconds" in said(recording)
    assert ntm.open([image(tr=0), image(tr=3)], tr=1.5).signals["bold"].step == 1.5


SHIFTED = OBLIQUE + np.outer([1, 0, 0, 0], [0, 0, 0, 1])


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([image(), image(noise((4, 3, 3, 20)))], {}, "different grids.*4 × 3 × 3"),
        ([image(), image(affine=SHIFTED)], {}, "different grids.*1 mm apart"),
        ([image(), image(tr=3)], {}, "repetition time: 2 s in image_1, 3 s in image_2"),
        ([image(), "a.nwb"], {}, "together with something else"),
        (image(tr=0), {}, "--tr"),
        (image(units=("mm", "msec")), {}, "milliseconds are mixed up"),
        (image(), {"tr": 2000}, "--tr 2"),
        (image(noise((4, 3, 2))), {}, "single 3-D volume"),
        (image(noise((4, 3, 2, 5, 2))), {}, "no plain volume"),
        (image(noise() * np.nan), {}, "constant or NaN"),
        (image(), {"mask": image(noise((4, 3, 3)))}, "mask does not fit"),
        (image(), {"mask": image(noise((4, 3, 2)), SHIFTED)}, "mask does not fit.*affines"),
        (image(), {"mask": np.zeros((4, 3, 2))}, "mask is empty"),
        (image(), {"mask": image()}, "one volume"),
        (image(), {"mask": "mask.csv"}, "cannot be mask.csv"),
        (image(noise((2, 2, 2, 3))), {"detrend": 2}, "would leave nothing"),
        (image(), {"detrend": "yes"}, 'from 0 to 10, or "off"'),
        (image(), {"rois": "a"}, "only to NWB"),
        ("a.nwb", {"detrend": 0}, "only to NIfTI"),
        ("absent.nii.gz", {}, "does not exist"),
    ],
)
def test_bad_input_is_named(source, options, message):
    with pytest.raises(ntm.NtmError, match=message):
        ntm.open(source, **options)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("kept", [0, 100, -200])
def test_a_truncated_file_is_named(tmp_path, name, kept):
    path = save(tmp_path / name)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ntm.NtmError, match=f"{name} is truncated"):
        ntm.open(path)


@pytest.mark.parametrize("verb", ["topics", "connectivity"])
def test_other_analyses_say_what_to_use(verb):
    with pytest.raises(ntm.NtmError, match=r"ntm (reduce|inspect)"):
        getattr(ntm, verb)(image())


def test_a_stored_model_brings_its_voxels_and_its_detrending():
    values = noise((4, 3, 2, 40)) + 50
    result = ntm.reduce(image(values), components=2, detrend="off", mask=noise((4, 3, 2)) > 0)
    again = ntm.transform(result, image(values))
    np.testing.assert_allclose(again["latent"], result["latent"], atol=1e-3)
    values[np.unravel_index(int(result["voxel"][0]), (4, 3, 2))] = np.nan
    assert np.isfinite(ntm.transform(result, image(values))["latent"]).all()
    with pytest.raises(ntm.NtmError, match="different grids"):
        ntm.transform(result, image(values, SHIFTED))


def test_the_haxby_runs(data):
    recording = ntm.open(sorted((data / "fmri").glob("*.nii.gz")))
    assert values_of(recording).shape == (12 * 121, 530)
    assert np.unique(recording.table("events")["trial_type"], return_counts=True)[1].min() == 12


def test_a_run_is_refused_if_it_outgrows_the_container(monkeypatch):
    monkeypatch.setattr(nifti, "TRIFLE", 0)
    monkeypatch.setattr("distributed.system.memory_limit", lambda: 8 * noise().size - 1)
    with pytest.raises(ntm.NtmError, match=r"20 volumes of 24 voxels.*\nGive a smaller --mask"):
        ntm.open(image())
    assert ntm.open(image(), mask=noise()[..., 0] > 0).axis("voxel").sizes["voxel"] < 24
