import pickle
import shutil

import numpy as np
import pytest
import spikeinterface.core as si
from nwbinspector import Importance, inspect_nwbfile
from probeinterface import generate_linear_probe

import ntm_nwb as ntm
from nwb_files import new_file, write

RATE = 30_000.0
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def samples(seed=0, units=12, seconds=60):
    """Spikes as sample numbers. The first four units often fire together."""
    rng = np.random.default_rng(seed)
    rates = np.full((10 * seconds, units), 0.8)
    rates[rng.random(len(rates)) < 0.1, :4] = 6
    steps = (np.repeat(np.arange(len(rates)), counts) for counts in rng.poisson(rates).T)
    return [np.sort(step * 3000 + rng.integers(3000, size=len(step))) for step in steps]


def phy(folder, trains, ids=None, **files):
    folder.mkdir(parents=True)
    times = np.concatenate(trains)
    clusters = np.repeat(ids or range(len(trains)), list(map(len, trains)))
    order = np.argsort(times, kind="stable")
    np.save(folder / "spike_times.npy", times[order, None].astype(np.uint64))
    np.save(folder / "spike_clusters.npy", clusters[order].astype(np.int32))
    (folder / "params.py").write_text("dat_path = 'C:\\Users\\x.bin'\nsample_rate = 30000.\n")
    for name, content in files.items():
        if isinstance(content, str):
            (folder / f"{name}.tsv").write_text(content)
        else:
            np.save(folder / f"{name}.npy", content)
    return folder


def sorting(*segments, ids=None):
    ids = ids or range(len(segments[0]))
    units = [dict(zip(ids, trains, strict=True)) for trains in segments]
    return si.NumpySorting.from_unit_dict(units, RATE)


def trains_of(recording):
    return recording.spikes.read(0, recording.unit_table.rows)[0]


def test_every_form_gives_the_same_counts_and_topics(tmp_path):
    trains = samples()
    forms = [
        write(new_file([train / RATE for train in trains]), tmp_path / "a.nwb"),
        phy(tmp_path / "phy", trains),
        sorting(trains),
        tmp_path / "numpy",
        tmp_path / "s.zarr",
        tmp_path / "s.npz",
    ]
    sorting(trains).save(folder=forms[3])
    sorting(trains).save(folder=forms[4], format="zarr")
    si.NpzSortingExtractor.write_sorting(sorting(trains), forms[5])
    events = tmp_path / "events.csv"
    events.write_text("start,stop\n" + "".join(f"{at},{at + 0.5}\n" for at in range(60)))
    first, *others = map(ntm.open, forms)
    for other in others:
        for windows in (None, events):
            np.testing.assert_array_equal(other.counts(windows), first.counts(windows))
    assert len({other.source["identifier"] for other in others}) == 1
    found = [ntm.topics(form, runs=2, topics=2)["topic_word"] for form in forms[:3]]
    np.testing.assert_array_equal(found[1:], [found[0]] * 2)


def test_curation_overrides_kilosort_and_no_cluster_is_dropped(tmp_path):
    folder = phy(
        tmp_path / "phy",
        samples(units=5, seconds=2),
        [0, 1, 2, 7, 9],
        cluster_KSLabel="cluster_id\tKSLabel\n0\tgood\n1\tgood\n2\tmua\n3\tgood\n",
        cluster_group="cluster_id\tgroup\n1\tnoise\n2\tgood\n0\tunsorted\n",
        cluster_info="id\tgroup\tdepth\n1\tgood\t80\n9\t\t20.5\n",
        cluster_ContamPct="cluster_id\tContamPct\n0\t0.0\n2\tinf\n7\t3.5\n",
    )
    recording = ntm.open(folder)
    assert recording.units["unit_row"].values.tolist() == [0, 2, 3, 4]
    assert recording.units["unit_quality"].values.tolist() == ["good"] * 2 + ["unsorted"] * 2
    assert set(recording.units["unit_probe"].values) == {"phy"}
    assert recording.units["unit_depth"][-1] == 20.5
    assert "1 of 5; --keep-noise" in recording.notes[0]
    assert recording.select("contampct<10").units["unit"].values.tolist() == [0, 7]
    for kept in ntm.open(folder, keep_noise=True), ntm.open(recording, keep_noise=True):
        assert (len(kept.rows), kept.notes) == (5, ())


def test_noise_is_left_out_of_nwb_and_of_spikes_in_memory(tmp_path):
    trains, quality = [[1.0], [2.0], [3.0]], ["good", "Noise", "mua"]
    nwb = write(new_file(trains, quality=quality), tmp_path / "a.nwb")
    assert ntm.open(nwb).rows.tolist() == [0, 2]
    assert ntm.from_spikes(trains, units={"quality": quality}).rows.tolist() == [0, 2]


def test_depth_follows_the_spikes_through_merges(tmp_path):
    templates = np.zeros((3, 4, 3))
    templates[[0, 1, 2], 1, [2, 0, 1]] = -1
    folder = phy(
        tmp_path / "phy",
        [np.array([1, 2]), np.array([3])],
        [5, 6],
        spike_templates=np.array([0, 1, 2]),
        templates=templates,
        channel_positions=np.array([[0, 100], [0, 400], [0, 200]]),
    )
    assert ntm.open(folder).unit_table["depth"].tolist() == [150, 400]
    np.save(folder / "spike_positions.npy", [[0, 10.0], [0, 30], [0, 50]])
    assert ntm.open(folder).unit_table["depth"].tolist() == [20, 50]
    (folder / "spike_clusters.npy").unlink()
    assert ntm.open(folder).unit_table["depth"].tolist() == [10, 30, 50]


def test_a_damaged_folder_is_named_and_nothing_is_run(tmp_path):
    folder = phy(tmp_path / "phy", samples(units=2, seconds=1))
    np.save(folder / "spike_clusters.npy", np.array([{}, {}], object))
    with pytest.raises(ntm.NtmError, match="pickled"):
        ntm.open(folder)
    np.save(folder / "spike_clusters.npy", [1, 2])
    with pytest.raises(ntm.NtmError, match=r"2 entries in spike_clusters\.npy"):
        ntm.open(folder)
    (folder / "spike_times.npy").write_bytes((folder / "spike_times.npy").read_bytes()[:-9])
    with pytest.raises(ntm.NtmError, match="cut short"):
        ntm.open(folder)
    (folder / "params.py").write_text("sample_rate = 3 * 10_000\n")
    with pytest.raises(ntm.NtmError, match="never run"):
        ntm.open(folder)


def test_public_phy_folders(data):
    assert ntm.open(data / "phy/phase3_subset").counts().sizes["unit"] == 295
    assert ntm.open(data / "phy/partly_curated").counts().sizes["unit"] == 62


def test_probes_are_told_apart_and_synchronised(tmp_path, monkeypatch):
    trains = samples(units=3, seconds=20)
    late = [(train * 1.0001 + 6 * RATE).round().astype(int) for train in trains]
    folders = [phy(tmp_path / "imec0/ks", trains), phy(tmp_path / "imec1/ks", late)]
    pulses = tmp_path / "pulses.csv"
    pulses.write_text("imec1,imec0\n" + "".join(f"{t * 1.0001 + 6},{t}\n" for t in range(20)))
    recording = ntm.open(folders, sync=pulses)
    assert recording.name == "imec0+imec1"
    assert recording.units["unit"].values.tolist()[2:4] == ["imec0:2", "imec1:0"]
    assert recording.units["unit_probe"].values.tolist() == ["imec0"] * 3 + ["imec1"] * 3
    np.testing.assert_allclose(trains_of(recording)[3], trains[0] / RATE, atol=1 / RATE)
    assert "residual" in recording.notes[0]
    assert str(tmp_path) not in str(recording.source)
    with pytest.raises(ntm.NtmError, match="twice"):
        ntm.open([folders[0]] * 2)
    pulses.write_text("imec0,other\n0,1\n5,6\n9,10\n")
    with pytest.raises(ntm.NtmError, match="events or of imec1"):
        ntm.open(folders, sync=pulses)
    monkeypatch.chdir(folders[0])
    assert ntm.open(".").name == "ks"


def test_a_probe_that_ends_early_is_unobserved_after(tmp_path):
    probes = [sorting(samples(seed, 2, seconds)) for seed, seconds in [(0, 30), (1, 10)]]
    counts = ntm.open(probes).counts(bin=1).compute()
    assert counts[11:, 2:].isnull().all()
    assert counts[:, :2].notnull().all()


def test_a_saved_result_passes_nwbinspector_and_transforms(tmp_path):
    folders = [phy(tmp_path / name, samples(seed, 6)) for seed, name in enumerate("ab")]
    subject = ["subject_id=m1", "species=Mus musculus", "sex=female", "age=P90D", "weight=24g"]
    result = ntm.topics(folders, runs=2, subject=subject, session_start="2024-03-01T14:30+01:00")
    saved = ntm.save(result, tmp_path / "out.nwb")
    assert list(inspect_nwbfile(saved, importance_threshold=Importance.CRITICAL)) == []
    again = ntm.transform(result, folders[::-1])
    np.testing.assert_allclose(again["activation"], result["activation"], atol=1e-4)


def test_segments_that_restart_keep_their_own_clocks(tmp_path):
    segments = [samples(seed, 2, 5) for seed in (0, 1)]
    recording = ntm.open(sorting(*segments, ids=["a", "b"]))
    events = tmp_path / "events.csv"
    events.write_text("start,stop,segment\n1,2,1\n1,2,0\n")
    counts = recording.counts(events)
    assert (counts.start.values.tolist(), counts.segment.values.tolist()) == ([1, 1], [0, 1])
    expected = [[(train // RATE == 1).sum() for train in trains] for trains in segments]
    np.testing.assert_array_equal(counts, expected)
    events.write_text("start,stop\n1,2\n")
    with pytest.raises(ntm.NtmError, match='column "segment"'):
        recording.counts(events)


@pytest.fixture
def raw():
    """Two segments of four channels, wired out of order: from 60 s, and at stated times."""
    rng = np.random.default_rng(0)
    traces = [rng.integers(-99, 99, (30_000, 4), np.int16) for _ in range(2)]
    recording = si.NumpyRecording(traces, RATE, t_starts=[60.0, 0.0])
    probe = generate_linear_probe(4)
    probe.set_device_channel_indices([2, 0, 3, 1])
    recording = recording.set_probe(probe) or recording
    recording.set_times(100 + np.arange(30_000) / 20_000, 1)
    recording.set_channel_gains(0.5)
    recording.set_channel_offsets(1.0)
    recording.set_property("brain_area", ["CA1", "CA1", "DG", "DG"])
    return recording


@pytest.mark.parametrize("form", ["memory", "binary_folder", "zarr"])
def test_an_analyzer_brings_its_times_metrics_and_locations(raw, tmp_path, form):
    segments = [samples(seed, 3, 1) for seed in (0, 1)]
    units = sorting(*segments, ids=["007", "b", "c"])
    folder = {"memory": None, "binary_folder": tmp_path / "an", "zarr": tmp_path / "an.zarr"}[form]
    saved = raw.save(folder=tmp_path / "raw", progress_bar=False)
    analyzer = si.create_sorting_analyzer(units, saved, format=form, folder=folder, sparse=False)
    analyzer.compute(["random_spikes", "templates"], progress_bar=False)
    depth = analyzer.compute("unit_locations", method="center_of_mass").get_data()[:, 1]
    metrics = analyzer.compute("quality_metrics", metric_names=["firing_rate"]).get_data()
    recording = ntm.open(folder or analyzer)
    np.testing.assert_allclose(recording.unit_table["depth"], depth)
    np.testing.assert_allclose(recording.unit_table["firing_rate"], metrics["firing_rate"])
    assert set(recording.unit_table["region"]) <= {"CA1", "DG"}
    times = np.r_[60 + segments[0][0] / RATE, 100 + segments[1][0] / 20_000]
    np.testing.assert_allclose(trains_of(pickle.loads(pickle.dumps(recording)))[0], times)
    np.testing.assert_allclose(recording.observed, [[60, 61], [100, 101.5]], atol=1e-4)
    if folder:
        shutil.rmtree(tmp_path / "raw")
        assert "start time" in ntm.open(folder).notes[0]


@pytest.mark.parametrize("form", ["live", "binary", "zarr"])
def test_a_recording_is_lfp_in_microvolts(raw, tmp_path, form):
    source = raw if form == "live" else tmp_path / f"lfp.{form}"
    if form != "live":
        raw.save(folder=source, format=form, progress_bar=False)
    spikes = ntm.from_spikes([[60.5]])
    for recording in ntm.open(source), ntm.open(spikes, lfp=source), ntm.open([source, spikes]):
        (name,) = recording.chosen
        signals = pickle.loads(pickle.dumps(recording.signals[name]))
        stored = np.r_[raw.get_traces(0)[-1:], raw.get_traces(1)[:2]]
        np.testing.assert_array_equal(signals.read(29_999, 30_002), stored * 0.5 + 1)
        np.testing.assert_allclose(signals.times(29_999, 30_002), [61 - 1 / RATE, 100, 100.00005])
        np.testing.assert_array_equal(signals.table["depth"], raw.get_channel_locations()[:, 1])
        assert signals.table["region"].tolist() == ["CA1", "CA1", "DG", "DG"]


def test_what_a_saved_sorting_names_or_pickles_is_never_loaded(tmp_path):
    folder = tmp_path / "sorting"
    sorting(samples(units=2, seconds=1)).save(folder=folder)
    (folder / "si_folder.json").write_text('{"class": "no.such.Module"}')
    np.save(folder / "properties/odd.npy", np.array([{}, {}], object))
    assert ntm.open(folder).notes == ("Pickled or damaged properties, not read: odd.",)
    (dump := tmp_path / "sorting.pkl").write_bytes(b"")
    with pytest.raises(ntm.NtmError, match="without running code"):
        ntm.open(dump)


@pytest.mark.parametrize("option", [{"units_table": "a"}, {"spike_unit": "ms"}, {"lfp": "a"}])
def test_an_option_that_cannot_apply_is_refused(option):
    for source in sorting(samples(units=2, seconds=1)), ntm.from_spikes([[1.0]]), np.ones((5, 2)):
        with pytest.raises(ntm.NtmError, match=r"--units-table|--spike-unit|--lfp|no signal"):
            ntm.open(source, **option)
