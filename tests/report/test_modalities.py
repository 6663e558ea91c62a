"""Topics made of ROIs and LFP channels, with units or without."""

import numpy as np
import pytest
from matplotlib.text import Text

import ntm_nwb as ntm
from modalities import CHANNELS, ROIS
from ntm_nwb.report import findings, topic_table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def panels(result, label):
    """The axes of the first topic's figure whose y axis has this label."""
    (figure,) = ntm.plot(result, topics=result["topic"].values[0]).values()
    return [axes for axes in figure.axes if axes.get_ylabel().startswith(label)]


def test_a_topic_that_spans_modalities_is_said_to(report, mixed):
    page = report(mixed)
    assert "among 40 units, 30 ROIs and 8 LFP channels" in page.text
    assert "Topic 0 spans units, ROIs and LFP channels" in page.text
    assert "8 ROIs in V1; 3 LFP channels in CA1 (more gamma" in page.text
    assert "square root of its number of words" in page.text
    assert set(page.figures) == {"membership", "rois", "evidence", "topic_0"}
    row = topic_table(mixed).iloc[0]
    assert (row["units"], row["ROIs"], row["LFP"][:7]) == ("10", "8", "3 gamma")


def test_memberships_download_without_the_unused_channels(report, mixed):
    result = mixed.copy(deep=True)
    result["channel_membership"][:, 7] = np.nan
    page = report(result)
    rois, channels = (page.table(f"{axis}_membership.csv") for axis in ("roi", "channel"))
    np.testing.assert_allclose(rois["topic_0"], result["roi_membership"][0], atol=0.006)
    z = channels.query("band == 'gamma'")["topic_0"]
    np.testing.assert_allclose(z, result["channel_membership"].sel(band="gamma")[0, :7], atol=0.006)
    assert "7 of 8, from " in page.text


@pytest.mark.parametrize("listed", [40, 0])
def test_units_without_words_are_not_spoken_of(report, three_file, listed):
    result = ntm.topics(three_file, words="calcium", runs=2).isel(unit=slice(listed))
    page = report(result)
    assert "unit" not in " ".join(findings(result))
    assert "units" not in topic_table(result)
    assert not any(words in page.text for words in ("0 units", "fire more", "fires more"))
    assert not [name for name in page.figures if name.startswith("variable_")]
    assert page.values("download") == ["topics.csv", "roi_membership.csv", "top_words.csv"]


def test_footprints_of_members_are_red_where_they_lie(mixed):
    (image,) = panels(mixed, "y (pixels)")[0].images
    x, y, roi = (mixed[f"pixel_{name}"].values for name in ("x", "y", "roi"))
    red, _, blue, _ = image.get_array().astype(int)[y - y.min(), x - x.min()].T
    member = np.isin(roi, ROIS)
    assert ((red > blue) == np.isin(x * 1000 + y, (x * 1000 + y)[member])).all()
    assert image.get_extent()[0] == x.min() - 0.5


def test_rois_fall_back_to_centres_and_then_to_a_ranking(mixed):
    centred = mixed.isel(pixel=slice(0))
    (dots,) = panels(centred, "y")[0].collections
    np.testing.assert_allclose(np.sort(dots.get_offsets()[:, 0]), np.sort(mixed["roi_x"]))
    points = mixed.isel(pixel=np.unique(mixed["pixel_roi"], return_index=True)[1])
    assert not panels(points, "y")[0].images
    nowhere = centred.assign_coords(roi_x=centred["roi_x"] * np.nan)
    assert len(panels(nowhere, "ROIs, by membership")) == 1
    assert not {"rois", "variable_pixel_x"} & set(ntm.plot(nowhere))


def test_each_series_and_probe_has_its_own_panel(mixed):
    result = mixed.assign_coords(
        roi_series=("roi", ["$a{$", "<b>"] * 15),
        channel_probe=("channel", ["A"] * 4 + ["B"] * 4),
        channel_depth=("channel", [120, 80, 40, 0] + [np.nan] * 4),
    )
    assert len(panels(result, "y (pixels)")) == len(panels(result, "Channel")) + 1 == 2
    (by_depth,) = [axes for axes in panels(result, "Depth") if axes.images]
    gamma = by_depth.images[0].get_array()[:, list(result["band"].values).index("gamma")]
    assert gamma[-1] == result["channel_membership"].sel(band="gamma")[0, CHANNELS[0]]
    assert {"$a{$", "<b>"} <= {text.get_text() for text in ntm.plot(result)["rois"].findobj(Text)}


def test_applied_topics_keep_their_rois_and_channels(report, mixed, three_file):
    page = report(ntm.transform(mixed, three_file))
    assert "spans units, ROIs and LFP channels" in page.text
    assert set(page.figures) == {"membership", "rois", "topic_0"}


def test_only_rate_words_are_said_to_fire_more(report, mixed):
    result = mixed.drop_dims(["roi", "channel", "pixel"])
    assert "Red ones fire more" in report(result).text
    result["word_meaning"] = result["word_meaning"].where(result["word_sign"] > 0, "is silent")
    assert "Red ones are more active" in report(result).text


def test_many_rois_and_channels_give_a_bounded_page(report, mixed):
    rng = np.random.default_rng(0)
    repeats = {"topic": [0] * 6, "roi": np.arange(2000) % 30, "channel": np.arange(400) % 8}
    large = mixed.drop_dims("pixel").isel(repeats).assign_coords(topic=range(6))
    corners = rng.integers(2000, size=(2, 2000, 1))
    x, y = (corners + np.indices((12, 12)).reshape(2, 1, -1)).reshape(2, -1)
    pixels = {"pixel_roi": np.arange(2000).repeat(144), "pixel_x": x, "pixel_y": y}
    page = report(large.assign({name: ("pixel", values) for name, values in pixels.items()}))
    assert len(page.html) < 6 * 10e6 / 24


def test_a_stray_member_makes_no_topic_span_modalities(mixed):
    result = mixed.copy(deep=True)
    result["roi_member"][0, 1:], result["roi_membership"][0, 0] = 0, 3.5
    assert "Topic 0 spans units and LFP channels." in " ".join(findings(result))
