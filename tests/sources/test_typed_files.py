import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ntm_nwb as ntm
from ntm_nwb.recording.labels import read_label

RECORDING = ntm.from_spikes([np.arange(0, 600, 0.25)] * 2)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(content, name="events.csv", encoding="utf-8"):
        path = tmp_path_factory.mktemp("typed") / name
        path.write_bytes(content.encode(encoding))
        return path

    return save


@given(
    starts=st.lists(st.integers(0, 59_000), min_size=1, max_size=6, unique=True),
    labels=st.lists(st.sampled_from(["left", "café noir", "a, b", "a; b"]), min_size=6),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from([[], [["Session 3"], []], [["Mouse", "m1", ""], ["", "", ""]]]),
    header=st.sampled_from([("start_time", "stop_time"), (" Onset (s) ", "OFFSET"), ("t", "end")]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_dialect_gives_the_same_events(
    saved, starts, labels, separator, mark, encoding, title, header, newline
):
    times = np.array(starts)[:, None] / 100 + [0, 0.5]
    cells = [[f"{time:.2f}".replace(".", mark) for time in row] for row in times]
    rows = [[*row, label] for row, label in zip(cells, labels, strict=False)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline)
    writer.writerows([*title, [*header, "Stimulus"], *rows, []])
    table = RECORDING.table(saved(text.getvalue(), encoding=encoding))
    np.testing.assert_allclose(np.c_[table["start_time"], table["stop_time"]], times)
    assert table["stimulus"].tolist() == labels[: len(starts)]


@given(st.text('start,op;\t\n"0159.-e#(ms) ', max_size=40), st.sampled_from(["", "time,end\n"]))
def test_any_text_gives_sound_values_or_a_message(saved, text, header):
    path = saved(header + text)
    with suppress(ntm.NtmError):
        assert (np.diff(RECORDING.windows(path).edges) > 0).all()
    with suppress(ntm.NtmError):
        assert all(one.shape[0] for one in ntm.open(RECORDING, series=path).series.values())
    with suppress(ntm.NtmError):
        assert abs(ntm.open(RECORDING, sync=path).source["sync"][0]["slope"] - 1) < 0.01
    for suffix in ("json", "toml", "yaml"):
        with pytest.raises(ntm.NtmError):
            ntm.open(RECORDING, metadata=saved(text, f"meta.{suffix}"))


@pytest.mark.parametrize(
    "text",
    [
        "onset\tduration\n1.5\t1\n",
        "start_ms,stop_ms\n1500,2500\n",
        "Start Time [ms];Duration\n1.500,0;1000\n",
        "start,stop\n(ms),(s)\n1500,2.5\n",
        "# startTime,t_end\n# a remark\n1.500,2.500\n",
        "start;stop\n1,500;2,500\n",
        ",start_sample,start_s,stop_s\n0,45000,1.5,2.5\n",
    ],
)
def test_spellings_and_units(saved, text):
    assert RECORDING.windows(saved(text)).edges.tolist() == [[1.5, 2.5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start\tstop\n1,500\t2,500\n", "line 2 .* is ambiguous"),
        ("start;stop\n1.500;2.500\n", "ambiguous"),
        ("start;stop;version\n1,500;2,500;1.5\n", "ambiguous"),
        ("start,stop\n1,2\n\n3,4\n5,6\nlate,8\n", '"late" in column "start", line 6'),
        ("start,stop\n1,5,2,5\n", "line 2 .* 4 cells"),
        ("1.5,2.5\n3.5,4.5\n", "no header"),
        ("when,what\n1,a\n", "no column of start times"),
        ("time,what\n1,a\n", "--length"),
        ("start_sample,stop_sample\n1,2\n", "sampling rate"),
        ("start,stop\n" + "".join(f"{t},{t + 90}\n" for t in range(0, 500_000, 100)), "millisec"),
        ("start,stop\n0,9000\n9000000,9009000\n17000000,17009000\n", "samples"),
        ("start,stop\n0,590000\n", "millisec"),
        ("onset,duration\n1,500\n2,500\n3,500\n4,500\n", "durations look like"),
        ("start,stop\n18000,18001\n18005,18006\n", "look like|miss"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(saved, text, cause):
    with pytest.raises(ntm.NtmError, match=cause):
        RECORDING.windows(saved(text))


def test_a_table_may_outlast_the_recording(saved):
    path = saved("time\n" + "".join(f"{time}\n" for time in range(0, 36_000, 10)))
    assert len(RECORDING.windows(path, length=1)) == 3600


def test_the_same_argument_gives_the_same_table(saved):
    path, frame = saved("start,stop\n1,2\n"), pd.DataFrame({"start": [1.0], "stop": [2.0]})
    assert RECORDING.table(path) is RECORDING.table(str(path))
    assert RECORDING.table(frame) is RECORDING.table(frame)
    frame["start"] = 1.5
    assert RECORDING.table(frame)["start_time"] == [1.5]
    with pytest.raises(ntm.NtmError, match="No such file"):
        RECORDING.table("absent.csv")


def pulses(recording, behaviour, header="recording,behaviour"):
    rows = pd.DataFrame({0: pd.Series(recording), 1: pd.Series(behaviour)})
    return header + "\n" + rows.to_csv(index=False, header=False)


@given(st.floats(-1e4, 1.7e9), st.floats(-1e-3, 1e-3))
def test_events_and_series_are_mapped_from_any_clock(saved, offset, drift):
    def own(times):
        return np.asarray(times) * (1 + drift) + offset

    true = np.arange(0.0, 600, 50)
    series = pd.DataFrame({"time": own([10, 20]), "speed (cm/s)": [1, 2]})
    recording = ntm.open(RECORDING, sync=saved(pulses(true, own(true))), series=series)
    table = recording.table(pd.DataFrame({"start": own([5]), "go_ms": own([6]) * 1e3}))
    np.testing.assert_allclose([table["start_time"], table.times("go")], [[5], [6]], atol=1e-5)
    np.testing.assert_allclose(recording.series["series/speed"].read()[0], [10, 20], atol=1e-5)


UNEVEN = np.cumsum(np.random.default_rng(0).uniform(1, 9, 20))
EVEN = np.arange(20.0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pulses(EVEN, np.delete(EVEN, 7)), "missed or extra, .* line 9"),
        (pulses(UNEVEN, UNEVEN[1:]), "missed or extra"),
        (pulses(EVEN, EVEN[1:]), "too regular"),
        (pulses(EVEN, EVEN * 1000), "different rates"),
        (pulses(EVEN, EVEN + 0.001 * EVEN**2), "poorly"),
        (pulses(EVEN, EVEN, "a,b"), "cannot tell which column"),
        (pulses([1], [2]), "fewer than two"),
    ],
    ids=lambda value: value[:20],
)
def test_pulses_that_do_not_pair_are_refused(saved, text, cause):
    with pytest.raises(ntm.NtmError, match=cause):
        ntm.open(RECORDING, sync=saved(text))


def test_a_pulse_that_is_marked_as_missed_is_skipped(saved):
    seen = np.where(np.arange(20) == 7, np.nan, UNEVEN + 2)[:-1]
    recording = ntm.open(RECORDING, sync=saved(pulses(UNEVEN, seen, "imec,Behavior (s)")))
    assert recording.source["sync"][0]["offset"] == pytest.approx(-2)
    assert "rows without a pair: 2" in recording.notes[0]


def test_a_word_of_the_sources_name_does_not_make_a_column_its_clock():
    recording = ntm.from_spikes([EVEN], name="m1_video_day2")
    with pytest.raises(ntm.NtmError, match="cannot tell which column"):
        ntm.open(recording, sync=pd.DataFrame({"video": EVEN, "daq": EVEN + 1}))


def test_each_file_may_have_a_clock_of_its_own(saved):
    sync = pd.DataFrame({"ephys": EVEN, "behaviour": EVEN + 1, "camera": EVEN + 2})
    recording = ntm.open(RECORDING, sync=sync, series=saved("t,x\n5,0\n6,1\n", "camera.csv"))
    assert recording.table(saved("time\n5\n"))["start_time"] == pytest.approx([4])
    assert recording.series["camera/x"].read()[0] == pytest.approx([3, 4])


def test_series_are_labels(saved):
    rows = "".join(f"{step * 100};{'near' if step < 50 else 'far'}\n" for step in range(100))
    recording = ntm.open(RECORDING, series=saved("Time (ms);Zone\n" + rows))
    label = read_label(recording, recording.windows(bin=5), "zone")
    assert list(label.scales[0].values) == ["far", "near"]
    np.testing.assert_allclose(label.share[:2].toarray(), [[0, 1], [1, 0]])
    late = ntm.open(RECORDING, series=saved("time,x\n900,1\n901,2\n"))
    with pytest.raises(ntm.NtmError, match="misses the recording"):
        read_label(late, late.windows(), "x")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"session_start": "2026-03-01T14:30+01:00", "subject_id": "007", "sex": "m"}'),
        ("a.toml", 'session_start = 2026-03-01T14:30:00+01:00\n[subject]\nid = "007"\nsex = "M"'),
        (
            "a.yml",
            "NWBFile:\n  session_start_time: 2026-03-01 14:30:00+01:00\n"
            "Subject:\n  subject_id: 007\n  sex: male\n  strain: null\n",
        ),
    ],
)
def test_metadata_files(saved, name, text):
    recording = ntm.open(RECORDING, metadata=saved(text, name), subject="age=P90D")
    assert recording.session == {
        "session_start_time": "2026-03-01T14:30:00+01:00",
        "subject": {"subject_id": "007", "sex": "M", "age": "P90D"},
    }
    assert "species" in recording.notes[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"session_start": "01/02/2026"}, "ambiguous"),
        ({"subject": "speices=Mus musculus"}, "Did you mean species"),
        ({"subject": "age=90"}, "P90D"),
        ({"subject": "weight=24"}, "unit"),
    ],
)
def test_doubtful_metadata_is_refused(options, cause):
    with pytest.raises(ntm.NtmError, match=cause):
        ntm.open(RECORDING, **options)


def test_what_is_assumed_or_unused_in_metadata_is_said():
    notes = ntm.open(RECORDING, metadata={"session_start": "2026-03-01 14:30", "rig": 2}).notes
    assert "not used: rig" in notes[0]
    assert "no time zone" in notes[1]


def test_spikes_in_any_order_are_sorted():
    ramp = np.linspace(0, 10, 100)
    counts = ntm.from_spikes([np.r_[ramp, ramp], ramp.repeat(2)]).counts()
    np.testing.assert_array_equal(counts[:, 0], counts[:, 1])
