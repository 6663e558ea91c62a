import io
import subprocess
import sys

import numpy as np
import pytest
from rich.console import Console
from rich.table import Table

from ntm_nwb.report import findings, topic_table


def test_findings_name_what_was_planted(demo):
    text, topic = " ".join(findings(demo)), demo["planted_topic"].to_series()
    assert text.startswith(f"{int(demo['reliable'].sum())} of {demo.sizes['topic']} topics")
    assert f"Topic {topic['black only']} prefers black" in text
    assert "it is negative" in text
    assert "members in both TH and VIS" in text


def test_the_time_scales_of_reliable_topics_are_stated(one_field):
    result = one_field.assign(time_scale=("topic", [0.05, 1.2]))
    assert "in windows of 50 ms." in " ".join(findings(result))
    assert "of 50 ms to 1.2 s." in " ".join(findings(result.assign(reliable=("topic", [True] * 2))))
    assert topic_table(result)["scale"].tolist() == ["50 ms", "1.2 s"]


@pytest.mark.parametrize(
    ("share", "said"),
    [
        (0.0743, "could have shown a group of 8 such units with about 7.4% of each one's spikes"),
        (1.0, "about 100% of"),
        (np.nan, "too short or too sparse to have shown a group of 8"),
    ],
)
def test_finding_nothing_comes_with_what_could_have_been_found(one_field, share, said):
    attrs = one_field["detectable_share"].attrs | {"members": 8, "events": 60, "event_seconds": 0.1}
    result = one_field.assign(detectable_share=((), share, attrs), reliable=("topic", [False] * 2))
    headline, limit, *_ = findings(result)
    assert headline.startswith("No reliable topic")
    assert said in limit
    assert "in 60 joint events of 100 ms" in limit


def test_unstable_members_are_flagged_only_for_reliable_topics(one_field):
    for stability, flagged in (([0.9, 0.3], False), ([0.5, 0.9], True)):
        text = " ".join(findings(one_field.assign(stability=("topic", stability))))
        assert ("Take care with the members" in text) == flagged


def test_tuning_is_reported_with_its_peak(labelled):
    text = " ".join(findings(labelled))
    assert "highest at dots" in text
    assert "highest at 90°" in text
    assert "No reliable topic was found to be tuned to side" in text


def test_a_large_confound_is_flagged_only_for_reliable_topics(report, one_field):
    assert "Take care" not in " ".join(findings(one_field.assign(time_r2=("topic", [0.1, 0.9]))))
    drifting = one_field.assign(time_r2=("topic", [0.6, 0.9]))
    assert any("elapsed time alone explains 60%" in line for line in findings(drifting))
    assert topic_table(drifting)["caution"].tolist() == ["time 60%", ""]
    assert "Take care: elapsed time explains 60%" in report(drifting).text


def test_table_puts_reliable_topics_first_and_describes_no_others(demo):
    reliable = np.arange(demo.sizes["topic"]) % 2 == 1
    table = topic_table(demo.assign(reliable=("topic", reliable)))
    assert table["topic"].astype(int).tolist() == np.argsort(~reliable, kind="stable").tolist()
    assert (table.query("reliable == 'no'")[["where", "codes for"]] == "").all(axis=None)


def test_table_fits_a_terminal(labelled):
    worst = labelled.assign(region=("topic", ["視覚" * 50]), time_r2=("topic", [1.0]))
    frame = topic_table(worst)
    table = Table(*frame.columns)
    table.add_row(*frame.iloc[0])
    assert Console(file=io.StringIO(), width=500).measure(table).maximum <= 100


def test_only_drawing_imports_matplotlib_and_nothing_imports_pyplot():
    code = """
import sys, xarray as xr
from ntm_nwb import report
result = xr.Dataset({"reliable": ("topic", [True]), "other": ("a", [1, 2])})
report.findings(result), report.topic_table(result)
print("matplotlib" in sys.modules)
report.plot(result)["variable_other"]._repr_png_()
print("matplotlib" in sys.modules, "matplotlib.pyplot" in sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["False", "True", "False"]


def test_a_dip_is_reported_where_it_is_lowest(labelled):
    dipping = labelled.copy(deep=True)
    dipping["tuning_direction"].values[:] *= -1
    assert "lowest at 90°" in " ".join(findings(dipping))
