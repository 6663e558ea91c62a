"""Users' text, strangers' results, results cut down, and very large ones."""

import json

import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ntm_nwb as ntm
from ntm_nwb.report import findings, topic_table
from ntm_nwb.report.papers import PAPER
from ntm_nwb.report.spreadsheet import as_csv
from ntm_nwb.report.topics.tables import MOST_PANELS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MARKUP = '<script>alert("x")</script>\'&'
NAMES = [MARKUP, r"$\nope{$", "_hidden", "視覚野 кора", "=1+1", "long " * 60, "a\x01\nb"]


@pytest.fixture(scope="module")
def named(labelled):
    names = np.repeat(NAMES, 5)[:30]
    names[-1] = NAMES[-1]
    provenance = json.loads(labelled.attrs["provenance"])
    provenance["source"]["name"], provenance["notes"] = MARKUP, NAMES
    result = labelled.assign_coords(
        unit=names, unit_region=("unit", names), stimulus=[NAMES[1], NAMES[2], NAMES[4]]
    ).assign(region=("topic", [MARKUP]), top_word=(("topic", "rank"), [np.resize(NAMES, 10)]))
    result["speed"].attrs["units"] = NAMES[1]
    result[MARKUP + NAMES[1]] = (NAMES[1], [1.0, 2.0], {"units": MARKUP, "description": MARKUP})
    return result.assign_attrs({"provenance": json.dumps(provenance), MARKUP: "\udcff"})


def test_users_text_stays_text(report, named):
    page = report({MARKUP: named})
    assert "script" not in {tag for tag, _ in page.tags}
    assert all(name in page.text for name in NAMES[:5])
    figures = page.figures  # parsing them shows that they are well-formed
    assert not any("script" in element.tag for svg in figures.values() for element in svg.iter())
    assert set(NAMES[1:5]) <= set(figures["membership"].itertext())
    assert set(NAMES[1:3]) <= set(figures["tuning_stimulus"].itertext())
    units = page.table("membership.csv")
    assert set(units["unit"]) == {*NAMES, "'=1+1"} - {"=1+1"}
    assert units["topic_0"].min() < 0


@pytest.mark.filterwarnings("ignore:Glyph")
def test_dollar_signs_are_no_formulas_when_the_user_saves_a_figure(named):
    figures = ntm.plot(named)
    for name in ("topic_0", "membership", "tuning_stimulus", f"variable_{MARKUP}{NAMES[1]}"):
        assert figures[name]._repr_png_()


def test_formulas_are_inert_and_numbers_are_not():
    frame = pd.DataFrame({"@a": ["=1", " +x", "-2.5", "\tb", "-1+2"], "n": [-1, -2, 3, 4, 5]})
    lines = ["'@a,n", "'=1,-1", "' +x,-2", "-2.5,3", "'\tb,4", "'-1+2,5"]
    assert as_csv(frame).splitlines() == lines


STRANGERS = {
    "nothing": ({}, 0),
    "scalars": ({"a": 1.5, "b": "text", "c": np.datetime64("2020-01-01"), "d": 1j}, 0),
    "empty axes": ({"a": (("x", "y"), np.zeros((0, 3))), "reliable": ("topic", [])}, 0),
    "no numbers": ({"a": ("x", [np.nan, np.inf]), "b": (("x", "y"), np.full((2, 2), np.nan))}, 2),
    "extreme": ({"a": ("x", [1e308, -1e308]), "b": ("x", [1e20, 1e20]), "c": ("y", [True])}, 3),
    "many axes": ({"a": (tuple("wxyz"), np.ones((2, 1, 3, 900), np.uint8))}, 1),
    "objects": ({"a": ("x", np.array([None, {}], object)), 3: ("x", [1, 2]), "x": ["p", "q"]}, 1),
    "long": ({"a": ("x", np.arange(100_000.0))}, 1),
    "lazy": ({"a": (("x", "y"), dask.array.zeros((4000, 3000), chunks=2000, dtype="i1"))}, 1),
    "our names": ({"reliable": ("topic", [True]), "activation": ("topic", [2.0])}, 2),
    "our roles": (
        {"reliable": ("topic", [True]), "t": (("topic", "x"), [[1, 2]], {"role": "tuning"})},
        2,
    ),
}


@pytest.mark.parametrize("case", STRANGERS)
def test_any_dataset_gets_a_page(report, case):
    variables, figures = STRANGERS[case]
    result = xr.Dataset(variables, attrs={"provenance": "[made by hand", "scale": np.arange(3)})
    page = report(result)
    assert len(page.figures) == figures
    assert "[made by hand" in page.text
    assert page.text.count(PAPER) == case.startswith("our")
    assert len(topic_table(result)) == len(findings(result)[:1]) == case.startswith("our")


def _blank(result):
    floats = [name for name, one in result.variables.items() if one.dtype.kind == "f"]
    return result.assign({name: result[name].variable * np.nan for name in floats})


def _half(result, seed):
    names = np.random.default_rng(seed).permutation(list(map(str, result.variables)))
    return result.drop_vars([name for name in names[::2] if name != "reliable"])


CUTS = {
    "all NaN": _blank,
    "no attributes": lambda result: result.drop_attrs(),
    "transposed": lambda result: result.transpose(*reversed(list(result.dims))),
    "one of each": lambda result: result.isel(dict.fromkeys(result.dims, slice(1))),
    "empty": lambda result: result.isel({d: slice(0) for d in result.dims if d != "topic"}),
    **{f"half {seed}": lambda result, seed=seed: _half(result, seed) for seed in range(4)},
}


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("result", ["one_field", "mixed"])
def test_a_result_that_was_cut_down_gets_a_page(report, request, result, cut):
    page = report(CUTS[cut](request.getfixturevalue(result)))
    assert "is reliable" in page.text
    assert " nan" not in page.text
    assert any(name.startswith("topic_") for name in page.figures)


def test_a_large_result_gives_a_bounded_page(report, one_field):
    repeats = {"topic": [0] * 190, "unit": np.arange(10_000) % 367}
    large = one_field.drop_dims(["group", "window"]).isel(repeats)
    start = np.arange(1_000_000) / 10
    wave = np.broadcast_to(np.sin(start, dtype=np.float32)[:, None], (len(start), 190))
    large = large.assign(activation=(("window", "topic"), wave)).assign_coords(
        topic=range(190), start=("window", start), stop=("window", start + 0.1)
    )
    page = report(large)
    assert len(page.html) < 10e6
    assert sum(name.startswith("topic_") for name in page.values("data-name")) == MOST_PANELS
    assert f"Only the {MOST_PANELS} strongest of 190" in page.text
    assert len(page.table("topics.csv")) == 190
