from dataclasses import replace

import numpy as np
import pytest

import ntm_nwb as ntm
from ntm_nwb.recording.labels import read_label
from ntm_nwb.recording.scales import code
from ntm_nwb.recording.tables import Series

SQUARES = {
    "start_time": [0, 0, 1, 2],
    "stop_time": [1, 1, 2, 3],
    "x": [0, 1, 1, 0],
    "y": ["5", "6", "5", "null"],
}
RECORDING = ntm.from_spikes([[0.5]], tables={"squares": SQUARES}, observed=[[[0, 4]]])


def with_series(times, values, unit=""):
    return replace(RECORDING, series={"s": Series(values.shape, unit, lambda: (times, values))})


def test_several_values_hold_in_a_window_and_missing_ones_are_counted():
    label = read_label(RECORDING, RECORDING.windows("squares"), "x,y")
    assert label.name == "x_y"
    assert label.share.toarray().tolist() == [[1, 0, 0, 1], [0, 0, 1, 0], [0, 0, 0, 0]]
    assert label.notes == ("Rows of squares without a value of x or y: 1.",)


def test_a_column_of_another_table_applies_by_time_and_the_delay_moves_it():
    label = read_label(RECORDING, RECORDING.windows(bin=1, delay=0.25), "x")
    assert label.share.toarray().tolist() == [[0.75, 0.75], [0.25, 1], [0.75, 0.25], [0.25, 0]]


def test_a_series_is_unlabelled_in_its_gaps():
    times = np.r_[0:1:0.01, 3:4:0.01]
    recording = with_series(times, times * 10)
    label = read_label(recording, recording.windows(bin=1), "s")
    assert label.share.sum(1) == pytest.approx([1, 0, 0, 1])
    assert (label.share @ label.scales[0].values)[[0, 3]] == pytest.approx([5, 35], abs=0.2)


def test_states_stored_only_where_they_change_hold_until_the_next():
    recording = with_series(np.array([0, 0.1, 0.3, 3.5]), np.array([1, 2, 1, 2]))
    share = read_label(recording, recording.windows(bin=1), "s").share.toarray()
    assert share[1:3].tolist() == [[1, 0], [1, 0]]


def test_a_series_and_a_column_can_be_joined():
    times = np.arange(0, 4, 0.5)
    recording = with_series(times, times % 1 * 2)
    label = read_label(recording, recording.windows("squares"), "x,s")
    assert label.share.toarray()[1:].tolist() == [[0, 0, 0.5, 0.5], [0.5, 0.5, 0, 0]]


@pytest.mark.parametrize(
    ("name", "values", "unit", "period"),
    [
        ("orientation", np.arange(0, 360, 45), "", 360),
        ("orientation", np.arange(0, 180, 30), "", 180),
        ("ry", np.linspace(0, 6.28, 500), "radian", 2 * np.pi),
        ("direction", np.arange(1, 9), "", 0),
        ("gaze", np.linspace(-20, 20, 500), "degrees", 0),
        ("position", np.linspace(0, 300, 500), "cm", 0),
    ],
)
def test_angles_are_recognised(name, values, unit, period):
    assert code(name, values, unit, None)[0].period == period


def test_a_given_period_folds_the_values():
    scale, codes = code("orientation", np.array([0, 90, 180, 270]), "", 180)
    assert (scale.values.tolist(), codes.tolist()) == ([0, 90], [0, 1, 0, 1])


@pytest.mark.parametrize(("spec", "message"), [("z", "It has: x, y"), ("x,", "cannot read")])
def test_bad_labels(spec, message):
    with pytest.raises(ntm.NtmError, match=message):
        read_label(RECORDING, RECORDING.windows("squares"), spec)
