import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import ntm_nwb as ntm
from ntm_nwb import report
from ntm_nwb.report.connectivity.view import COLOURS
from wired import steady, with_edges

HOSTILE = "=<script>$x_$"


def analysed(edge, silent=(), truth=None, **units):
    trains = [
        train[: 2 if unit in silent else None] for unit, train in enumerate(steady(len(edge)))
    ]
    return ntm.connectivity(
        ntm.from_spikes(trains, units=units), method=with_edges(np.array(edge)), truth=truth
    )


@pytest.fixture(scope="module")
def result():
    edge = np.zeros((6, 6), int)
    edge[[0, 0, 1, 4], [1, 4, 4, 2]] = [1, 1, 1, -1]
    return analysed(
        edge,
        silent=[5],
        truth=pd.DataFrame({"source": [0, 0, 4, 5], "target": [1, 4, 2, 0], "sign": [1, 1, -1, 1]}),
        region=[HOSTILE] * 3 + ["DG"] * 3,
        depth=[60, 50, 40, 30, 20, 10],
    )


def test_the_findings_say_what_is_there(result):
    text = " ".join(report.findings(result))
    assert "4 putative edges among 20 tested pairs of 5 units (20%)" in text
    assert "3 excitatory and 1 inhibitory" in text
    assert f"within a region: 1; between regions: 3, most often {HOSTILE} → DG (2)" in text
    assert "1 unit could not be tested" in text
    assert "True edges found: 3 of 4; false ones: 1. Precision 0.75, recall 0.75" in text
    assert report.terminal_tables(result)[0]["True"].tolist() == ["yes", "yes", "no", "yes"]


def test_the_matrix_has_a_row_for_each_source_in_order_of_depth(result):
    figures = ntm.plot(result)
    assert list(figures) == ["precision_recall", "matrix", "graph", "degrees", "evidence"]
    pairs, regions = (axes.images[0].get_array() for axes in figures["matrix"].axes)
    assert to_hex(pairs[4 - 4, 4 - 2] / 255) == COLOURS[-1]
    assert to_hex(pairs[4 - 0, 4 - 1] / 255) == COLOURS[1]
    assert to_hex(pairs[4 - 1, 4 - 0] / 255) == "#ffffff"
    assert regions.data == pytest.approx(100 * np.array([[0, 1 / 6], [2 / 6, 1 / 6]]))


def test_the_page_keeps_users_text_as_text_and_offers_the_edges(result, tmp_path):
    page = ntm.write_report(result, tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "Other variables" not in page
    download = re.search(r'download="edges.csv" href="[^,]*,([^"]*)"', page)[1]
    table = pd.read_csv(io.BytesIO(base64.b64decode(download)))
    assert table["target"].tolist() == [1, 4, 4, 2]
    assert table["source_region"][0] == f"'{HOSTILE}"


@pytest.mark.parametrize(
    ("edge", "silent", "figures", "first"),
    [
        ([[0, 1], [0, 0]], [], ["matrix", "graph", "evidence"], "1 putative edge among 2 tested"),
        ([[0, 0], [0, 0]], [], ["matrix", "evidence"], "No putative edge was found"),
        ([[0, 1], [0, 0]], [1], [], "No pair of the 2 units could be tested."),
    ],
)
def test_two_units_read_well(edge, silent, figures, first):
    result = analysed(edge, silent)
    assert list(ntm.plot(result)) == figures
    assert report.findings(result)[0].startswith(first)


@pytest.mark.parametrize(
    "cut",
    [
        lambda result: result[["edge"]].drop_attrs(),
        lambda result: result.isel(source=[4, 2], target=[4, 2]),
        lambda result: result.isel(source=0)[["edge"]],
    ],
)
def test_a_result_that_was_cut_down_shows_no_evidence_of_other_pairs(result, cut, tmp_path):
    page = ntm.write_report(cut(result), tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<figure" in page
    assert 'data-name="evidence"' not in page


def test_mutual_excitation_at_one_delay_is_flagged():
    result = analysed([[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    result["delay"] = ("source", "target"), np.array([[0, 2, 1], [2, 0, 0], [3, 0, 0]]) / 1000
    assert any(text.endswith("splits it: 0 ↔ 1.") for text in report.findings(result))
