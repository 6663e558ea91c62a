import numpy as np
import pytest
import xarray as xr

import ntm_nwb as ntm
from reductions import bare, labelled


def test_a_file_gives_a_row_for_each_result_with_latents(tmp_path):
    path = tmp_path / "results.nwb"
    results = {"first": labelled(), "other": xr.Dataset({"a": 1}), "second": bare(components=2)}
    for name, result in results.items():
        ntm.save(result, path, name)
    table = ntm.compare(path)
    assert table.index.tolist() == ["first", "second"]
    first, second = table.loc["first"], table.loc["second"]
    assert first[["method", "components", "split"]].tolist() == ["pca", 3, "20% held out"]
    assert first[["position_score", "position_control", "target_q"]].tolist() == [2.7, 41, 0.002]
    assert second["variance_explained"] == 0.475
    assert np.isnan(second["position_score"])
    assert table["differs"].tolist() == ["", ""]


CHANGES = {
    "windows": lambda result: result.assign_coords(start=result["start"] + 1),
    "split": lambda result: result.assign(fold=result["trial"] % 5),
    "units": lambda result: result.isel(unit=slice(5)),
    "labels": lambda result: result.assign(true_position=result["true_position"] / 100),
    "source": lambda result: result.drop_attrs(deep=False),
}


@pytest.mark.parametrize("what", CHANGES)
def test_what_makes_results_incomparable_is_named(what):
    result = labelled()
    result["true_position"][0] = np.nan
    table = ntm.compare({"a": result, "b": CHANGES[what](result), "c": result})
    assert table["differs"].tolist() == ["", what, ""]


@pytest.mark.parametrize("results", [{}, {"a": xr.Dataset()}, bare(), [bare()]])
def test_what_cannot_be_compared_is_refused(results):
    with pytest.raises(ntm.NtmError, match="compare"):
        ntm.compare(results)
