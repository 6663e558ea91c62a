import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text

import ntm_nwb as ntm
from ntm_nwb.report.thinning import envelope, extremes


def test_plot_gives_the_pages_figures_whatever_the_users_style(report, one_field, tmp_path):
    page = report(one_field)
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "black"}):
        before = matplotlib.rcParams.copy()
        figures = ntm.plot(one_field)
        assert report(one_field).html == page.html
        assert matplotlib.rcParams.copy() == before
    assert list(figures) == list(page.figures)
    assert figures["membership"]._repr_png_().startswith(b"\x89PNG")
    figures["fields_x_y"].savefig(tmp_path / "fields.pdf")
    assert (tmp_path / "fields.pdf").read_bytes().startswith(b"%PDF")


def test_chosen_topics_go_by_their_numbers(one_field):
    good, poor = one_field["topic"].values
    assert list(ntm.plot(one_field, topics=good)) == [f"topic_{good}"]
    texts = [text.get_text() for text in ntm.plot(one_field, [poor])[f"topic_{poor}"].findobj(Text)]
    assert any("not reliable" in text for text in texts)
    with pytest.raises(ntm.NtmError, match="no topic 99"):
        ntm.plot(one_field, topics=[99])


def test_raster_holds_the_topics_own_spikes(one_field):
    topic = one_field["topic"].values[0]
    (figure,) = ntm.plot(one_field, topics=topic).values()
    (raster,) = [axes for axes in figure.axes if axes.get_ylabel() == "Units, by membership"]
    times = np.concatenate([line.get_xdata()[::3] for line in raster.lines[:2]])
    own = one_field["spike_place"].values[one_field["spike_topic"].values == topic]
    expected = (one_field["raster_first"].values[0] + own.astype(float)) / 6
    np.testing.assert_allclose(np.sort(times), np.sort(expected), atol=1e-4)


def test_raster_keeps_members_together(one_field):
    result = one_field.copy(deep=True)
    result["member"][0, result["raster_unit"][0, 1]] = 0
    (figure,) = ntm.plot(result, topics=result["topic"].values[0]).values()
    (raster,) = [axes for axes in figure.axes if axes.get_ylabel() == "Units, by membership"]
    others, members = (line.get_ydata() for line in raster.lines[:2])
    assert np.nanmax(members) < np.nanmin(others)


def test_evidence_is_drawn_against_the_null_and_the_threshold(demo):
    copies, topics = ntm.plot(demo.assign(evidence_needed=7.0))["evidence"].axes
    np.testing.assert_allclose(copies.lines[1].get_ydata(), demo["evidence_null"])
    np.testing.assert_allclose(topics.collections[0].get_offsets()[:, 1], demo["evidence"])
    assert topics.lines[0].get_ydata()[0] == 7
    low, high = copies.get_ylim()
    assert topics.get_ylim() == (low, high)
    assert low < demo["evidence_null"].min() < demo["evidence"].max() < high


def test_outlines_lie_on_their_masks_and_negative_ones_are_dashed(demo):
    chosen = demo.sel(
        topic=demo["planted_topic"].sel(group=["thalamic field", "suppressed"]).values
    )
    lines = ntm.plot(chosen)["fields_x_y"].axes[1].lines[:2]
    assert [line.is_dashed() for line in lines] == [False, True]
    for line, mask in zip(lines, chosen["field_x_y_mask"].values, strict=True):
        corners = line.get_xydata()
        np.testing.assert_allclose(np.nanmin(corners, 0), np.argwhere(mask).min(0) - 0.5)
        np.testing.assert_allclose(np.nanmax(corners, 0), np.argwhere(mask).max(0) + 0.5)


def test_each_kind_of_label_gets_its_own_form(labelled):
    axes = ntm.plot(labelled, topics=0)["topic_0"].axes
    (polar,) = [one for one in axes if one.name == "polar"]
    angle, radius = polar.lines[0].get_data()
    assert np.degrees(angle[radius.argmax()]) == pytest.approx(90)
    (curve,) = [one for one in axes if one.get_xlabel() == "speed" and not one.images]
    np.testing.assert_allclose(curve.lines[0].get_ydata(), labelled["tuning_speed"][0])
    assert sum(len(one.images) for one in axes) == 3  # one for each side, and one pooled


def test_depths_of_other_probes_are_left_out(one_field):
    probe = np.where(one_field["unit_region"] == "VIS", "A", "B")
    result = one_field.assign_coords(unit_probe=("unit", probe)).assign(probe=("topic", ["A", "B"]))
    (figure,) = ntm.plot(result, topics=result["topic"].values[0]).values()
    assert figure.axes[0].get_ylim()[0] > 2600


def test_thinning_keeps_peaks_and_gaps():
    start = np.r_[0:40_000, 60_000:100_000].astype(float)
    values = np.zeros(len(start))
    values[[123, 70_001]] = 9, -4
    edges, (low, _, high) = envelope(start, start + 1, values, 100)
    assert (np.nanmin(low), np.nanmax(high)) == (-4, 9)
    assert (np.isnan(high) == ((edges[:-1] >= 40_000) & (edges[1:] <= 60_000))).all()
    assert sorted(set(extremes(values, 100))) == [-4, 0, 9]


def test_a_long_window_fills_all_its_columns():
    _, (_, mean, _) = envelope(np.array([0.0, 3]), np.array([2.0, 4]), np.array([1, 5]), 4)
    np.testing.assert_array_equal(mean, [1, 1, np.nan, 5])


def test_segments_lie_side_by_side(labelled):
    segment, place = np.divmod(np.arange(labelled.sizes["window"]), 500)
    times = {"start": place / 10, "stop": (place + 1) / 10, "segment": segment}
    result = labelled.assign_coords({name: ("window", values) for name, values in times.items()})
    result["activation"] = result["activation"] * 0 + result["segment"] + 1
    axes = ntm.plot(result, topics=0)["topic_0"].axes[-1]
    means = axes.lines[1].get_ydata()[1::3]
    assert list(dict.fromkeys(means[~np.isnan(means)])) == [1, 2, 3]
    assert [text.get_text() for text in axes.texts] == ["segment 0", "segment 1", "segment 2"]
    assert [tick.get_text() for tick in axes.get_xticklabels()].count("0") == 3
