import json
import re

import numpy as np
import pytest

import ntm_nwb as ntm
from ntm_nwb.pipeline.ledger import MARK
from ntm_nwb.report import findings, topic_table
from ntm_nwb.report.papers import PAPER
from ntm_nwb.sources.arrays import ARRAY_TABLE
from ntm_nwb.sources.noise import NOTE
from ntm_nwb.sources.pulses import Line
from releases import archives, unpack


def test_page_needs_nothing_else_and_its_links_lead_somewhere(demo_page):
    ids = demo_page.values("id")
    assert len(ids) == len(set(ids))
    for address in demo_page.values("href") + demo_page.values("src"):
        assert address.startswith("data:") or address.removeprefix("#") in ids
    assert "<script" not in demo_page.html
    assert len(demo_page.html) < 4e6


def test_reliable_topics_are_drawn_and_the_others_set_apart(demo, demo_page):
    drawn = {f"topic_{topic}" for topic in demo["topic"].values[demo["reliable"].values]}
    common = {"planted", "membership", "tuning_x_y", "evidence", "fields_x_y"}
    assert set(demo_page.figures) == drawn | common  # so nothing is plotted a second time
    assert f"{int((~demo['reliable']).sum())} topic" in demo_page.text.split("Not reliable")[-1]


def test_methods_come_from_the_provenance(demo_page):
    for words in ("fitted once", "4 runs on block-bootstrap", "triples = ", "Wang and Stephens"):
        assert words in demo_page.text
    assert "reliable at p < 0.02" in demo_page.text
    assert "claims are made at q < 0.02" in demo_page.text
    assert "slower than about 60 s" in demo_page.text
    for words in ("< 0.05", "K-means", "held-out", "eigenvalue", "refined"):
        assert words not in demo_page.text


def test_a_consensus_is_described_as_one_and_keeps_its_eigenvalues(report, three_file):
    page = report(ntm.topics(three_file, method="lda", runs=2))
    assert "consensus, by K-means, of 2 runs" in page.text
    assert "fitted once" not in page.text
    assert {"evidence", "eigenvalues"} <= set(page.figures)


@pytest.mark.parametrize("archive", archives(), ids=lambda path: path.name)
def test_results_of_releases_are_not_credited_with_the_test_of_evidence(report, archive, tmp_path):
    unpack(archive, tmp_path)
    for name, result in ntm.load(tmp_path / "topics.nwb").items():
        if "evidence" in result:
            continue
        text = report(result).text
        assert ("in held-out windows" in text) == (name == "fitted")
        assert "refined" in text
        for words in ("familywise", "vidence", "fitted once", "Time scale", "Other variables"):
            assert words not in text


def test_downloads_hold_the_results_numbers(demo, demo_page):
    topics, units = demo_page.table("topics.csv"), demo_page.table("membership.csv")
    np.testing.assert_allclose(topics["field_x_y_q"], demo["field_x_y_q"])
    np.testing.assert_allclose(
        topics[["evidence", "time_scale"]].T, [demo.evidence, demo.time_scale]
    )
    listed = ["3" in str(names).split() for names in units["member_of"]]
    assert listed == (demo["member"][3] != 0).values.tolist()
    assert units["region"].tolist() == demo["unit_region"].values.tolist()
    np.testing.assert_allclose(units["depth"], demo["unit_depth"])
    np.testing.assert_allclose(units["topic_3"], demo["membership"][3], atol=0.006)
    words = demo_page.table("top_words.csv").query("topic == 2")["word"]
    assert words.tolist() == demo["top_word"].values[2].tolist()
    curves = demo_page.table("tuning_x_y.csv").set_index(["topic", "x", "y"])["mean"].to_xarray()
    np.testing.assert_allclose(curves, demo["tuning_x_y"], atol=1e-4)


def test_a_saved_result_gives_the_same_page(report, one_field, tmp_path):
    saved = ntm.load(ntm.save(one_field, tmp_path / "result.nwb"))
    assert report(saved).html == report(one_field).html


def test_several_results_share_references_and_region_colours(report, one_field):
    cortex = one_field.isel(unit=one_field["unit_region"].values == "VIS")
    page = report({"whole": one_field, "cortex only": cortex})
    assert "cortex only" in page.text
    assert page.text.count("Findings") == 4  # in the contents, and as headings
    assert page.text.count(PAPER) == 1
    strip = {element.get("style") for element in page.figures["membership"].iter()}
    assert "fill: #ffaabb" in strip  # the third colour, as in the result with three regions


def test_selection_and_notes_are_stated(report, one_field):
    provenance = json.loads(one_field.attrs["provenance"])
    provenance["options"]["where"], provenance["source"]["units"] = ["depth>100"], 400
    provenance["notes"] = ["7 spikes were odd."]
    text = report(one_field.assign_attrs(provenance=json.dumps(provenance))).text
    assert "367 of 400. The selection depth>100 excluded 33 units." in text
    assert "7 spikes were odd." in text


def test_without_a_reliable_topic_nothing_is_claimed(report, demo):
    page = report(demo.drop_dims("group").assign(reliable=demo["reliable"] & False))
    assert "No reliable topic was found" in page.text
    assert "--bin" in page.text
    assert set(page.figures) == {"evidence"}
    assert "field at" not in page.text


def test_applied_topics_say_where_they_were_tested(report, simulation, one_field):
    page = report(ntm.transform(one_field, simulation.recording, bin=0.5))
    assert "that test was not repeated here" in page.text
    assert "familywise p < 0.02" in page.text
    assert "Wang and Stephens" in page.text
    assert "of 500 ms, tiling the observed time" in page.text
    assert len(page.figures) == 2


@pytest.mark.parametrize("results", [{}, "result.nwb", {"topics": np.zeros(3)}])
def test_what_is_no_result_is_refused(results, tmp_path):
    with pytest.raises(ntm.NtmError, match="result"):
        ntm.write_report(results, tmp_path / "page.html")
    assert not list(tmp_path.iterdir())


def test_the_source_and_what_was_left_out_are_stated(report, one_field):
    provenance = json.loads(one_field.attrs["provenance"])
    provenance["options"]["trials"], provenance["notes"] = ["x>2"], [f"{NOTE}: 3 of 370."]
    provenance["source"] |= {
        "units": 370, "dandiset": "000409", "version": "draft", "asset_id": "abc",
        "formats": {"imec0": "Phy"},
        "sync": [Line(residual=0.0004, pulses=50, column="task", onto="ephys").record],
    }  # fmt: skip
    text = report(one_field.assign_attrs(provenance=json.dumps(provenance))).text
    assert "367 of 370. The label “noise” excluded 3 units." in text
    assert "the table “sparse_noise”, only its rows with x>2" in text
    assert "dandiset 000409, version draft, asset abc" in text
    assert "imec0 (Phy)" in text
    assert "task onto ephys: 50 pulses, largest residual 0.4 ms" in text


@pytest.mark.parametrize(("stability", "flagged"), [(0.95, True), (0.1, False)])
def test_word_order_is_compared_with_the_usual_runs(report, one_field, stability, flagged):
    scores = {"stability": ("topic", [stability, 0]), "order_similarity": ("topic", [0.1, 0])}
    assert ("lower than in the usual runs" in report(one_field.assign(scores)).text) == flagged


def test_top_words_have_weight_and_those_of_non_members_are_marked(report, one_field):
    result = one_field.copy(deep=True)
    result["top_word_weight"][0, 3:] = 0
    result["signal_member"][0, result["word_signal"].values[result["top_word_index"][0, 2]]] = 0
    page, words = report(result), result["top_word"].values[0].tolist()
    listed = re.findall(r"<li style.*?<span>(.*?)</span>", page.html)
    assert listed == [*words[:2], f"({words[2]})"]
    assert page.table("top_words.csv").query("reliable")["word"].tolist() == words[:3]


def test_an_untestable_label_is_never_called_untuned(report):
    rng = np.random.default_rng(0)
    counts = rng.poisson(1 + 4 * (rng.random((1000, 1)) < 0.2) * (np.arange(20) < 6))
    labels = {"half": np.repeat(["early", "late"], 500)}
    recording = ntm.open(counts, step=0.1, labels=labels)
    result = ntm.topics(recording, windows=ARRAY_TABLE, label="half", runs=2)
    page = report(result)
    drawn = " ".join(text for svg in page.figures.values() for text in svg.itertext())
    assert "Tuning to half is untestable" in " ".join(findings(result))
    assert topic_table(result)["codes for"][0] == "half: untestable"
    assert "6 units. Tuning to half is untestable." in page.text
    assert "Tuning to half (untestable)" in drawn
    assert set(page.table("topics.csv")["tuning_half"]) == {"untestable"}
    assert set(page.table("tuning_half.csv")["tuning"]) == {"untestable"}
    assert not re.search("not tuned|tuned to|no (clear )?tuning to", page.text + drawn, re.I)


@pytest.mark.parametrize(
    ("found", "coupling", "said"),
    [
        (True, 1, "left out of the test, the memberships and the activations"),
        (True, 0, "but not of the activations"),
        (False, 0, "None was found"),
    ],
)
def test_the_shared_gain_is_stated(report, one_field, found, coupling, said):
    couplings = one_field["signal_coupling"] * 0 + coupling
    text = report(one_field.assign(shared_gain=found, signal_coupling=couplings)).text
    assert said in text
    assert ("This shared gain was left out" in text) == found


def test_a_pipelines_mark_is_not_shown_and_other_attributes_are(report, one_field):
    text = report(
        one_field.assign_attrs({MARK: '{"fingerprint": "0f"}', "rig": "the old one"})
    ).text
    assert "the old one" in text and "fingerprint" not in text
