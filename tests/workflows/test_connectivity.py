import json
import pickle

import dask
import numpy as np
import pytest
import xarray as xr

import ntm_nwb as ntm
from ntm_nwb.recording.jitter import jittered
from wired import PAIR, Lagged, WithP, comodulated, connect, given, steady, with_edges

EDGES = [(0, 1), (2, 5), (3, 0)]


def notes(result):
    return " ".join(json.loads(result.attrs["provenance"])["notes"])


def found(result):
    return sorted(map(tuple, np.argwhere(result.edge.values).tolist()))


def ones(units, targets, **more):
    shape = units, targets.stop - targets.start
    values = {"weight": 1.0, "p": 0.5} | more
    return xr.Dataset({name: (PAIR, np.full(shape, value)) for name, value in values.items()})


@pytest.fixture(scope="module")
def wired():
    trains = [*connect(steady(6, 100), EDGES), np.array([1.0, 50.0]), np.empty(0)]
    return ntm.from_spikes(trains, units={"id": list("abcdefaz")})


def test_a_result_keeps_the_contract(wired):
    result = ntm.connectivity(wired, method=WithP())
    assert found(result) == EDGES
    assert result.source.values.tolist() == result.unit.values.tolist() == list("abcdefaz")
    types = {name: result[name].dtype.name for name in ("weight", "score", "q", "delay", "edge")}
    assert types == dict.fromkeys(types, "float32") | {"edge": "int8"}
    assert all(variable.attrs["description"] for variable in result.values())
    assert result.out_degree.values.tolist() == [1, 0, 1, 1, 0, 0, 0, 0]
    assert result.in_degree.values.tolist() == [1, 1, 0, 0, 0, 1, 0, 0]
    assert result.spike_count.values[[2, 6, 7]].tolist() == [500, 2, 0]
    pairs = zip(result.evidence_source.values, result.evidence_target.values, strict=True)
    assert sorted(pairs) == EDGES
    assert result.evidence_observed.idxmax("lag").values == pytest.approx(0.0025, abs=0.001)


def test_units_with_too_few_spikes_are_untested_and_not_unconnected(wired):
    result = ntm.connectivity(wired, method=WithP())
    expected = np.pad(~np.eye(6, dtype=bool), (0, 2))
    assert (result.tested.values == expected).all()
    for name, blank in {"weight": np.nan, "delay": np.nan, "score": 0, "q": 1, "edge": 0}.items():
        np.testing.assert_array_equal(result[name].values[~expected], blank)
    assert "2 of 8 (a, z)" in notes(result)


def test_a_plugin_without_p_finds_edges_whatever_the_workers(wired):
    result = ntm.connectivity(wired, method=Lagged())
    assert found(result) == EDGES
    with dask.config.set(scheduler="synchronous"):
        assert ntm.connectivity(wired, method=Lagged()).identical(result)


@pytest.mark.parametrize("seed", range(4))
def test_surrogates_keep_what_unconnected_units_share(seed):
    recording = ntm.from_spikes(comodulated(8, 150, seed))
    result = ntm.connectivity(recording, method=Lagged())
    assert not result.edge.any()
    # A null that destroyed it would find nearly every pair.
    chance = np.outer(result.spike_count, result.spike_count) * 0.003 / 150
    assert np.nanmedian(result.weight / chance) > 1.2


def test_jitter_keeps_spikes_on_their_grid_and_inside_observed_time():
    trains = [np.unique((train / 0.01).round()) * 0.01 for train in steady(3, rate=10)]
    spans = [[0, 20], [30, 61]]
    trains = [train[(train < 19.995) | (train > 29.995)] for train in trains]
    recording = ntm.from_spikes(trains, observed=[spans] * 3)
    null = jittered(recording, recording.windows(), 0.05, np.random.default_rng(0))
    moved, real = (
        pickle.loads(pickle.dumps(one.trains[0][1])).compute() for one in (null, recording)
    )
    assert np.array_equal(moved.offsets, real.offsets)
    assert 0.01 < np.abs(moved.times - real.times).mean() < 0.025
    assert moved.times / 0.01 == pytest.approx((moved.times / 0.01).round())
    assert not ((moved.times > 20.001) & (moved.times < 29.999)).any()


def test_blocks_are_joined_by_place_with_their_further_variables():
    def block(units, targets):
        place = np.arange(units)
        part = ones(units, targets).assign(
            weight=(PAIR, place[:, None] * 1000.0 + place[targets]),
            fit=("target", place[targets]),
            kernel=("tap", [1, 2]),
        )
        return (
            part.assign_coords(target=np.zeros_like(place[targets]))
            .transpose()
            .assign_attrs(notes=["Said once."])
        )

    result = ntm.connectivity(ntm.from_spikes(steady(130, 5)), method=given(block))
    assert result.weight[3, 129] == 3129
    assert result.fit.values.tolist() == result.target.values.tolist() == list(range(130))
    assert result.kernel.values.tolist() == [1, 2]
    assert notes(result) == "Said once."


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (lambda *size: np.ones((3, 3)), "a ndarray, not a DataArray"),
        (lambda *size: ones(*size).rename(weight="w"), 'no variable "weight"'),
        (lambda *size: ones(*size).isel(source=[0, 1]), "with the axes"),
        (lambda *size: ones(*size).rename(source="pre"), "with the axes"),
        (lambda *size: ones(*size, p=1.5), '"p" outside 0 to 1'),
        (lambda *size: ones(*size, score=-1), '"score" outside'),
        (lambda *size: ones(*size, weight=np.inf), "infinite weight"),
        (lambda *size: ones(*size, weight="1"), "not real numbers"),
        (lambda *size: ones(*size, edge=1), '"edge", a name that the core keeps'),
        (lambda *size: ones(*size).assign_attrs(notes="One."), "notes as one text"),
    ],
)
def test_a_faulty_plugin_is_named(block, message):
    with pytest.raises(ntm.NtmError, match=f"Given.weight returned .*{message}"):
        ntm.connectivity(ntm.from_spikes(steady(3)), method=given(block))


def test_a_plugins_own_evidence_is_checked_and_kept():
    recording = ntm.from_spikes(steady(2))
    counts = xr.DataArray([[1, 2, 3]] * 2, {"lag": [0.0, 0.1, 0.2]}, ("pair", "lag"))
    evidence = xr.Dataset({"observed": counts, "fitted": counts + 1})
    result = ntm.connectivity(recording, method=given(ones, evidence))
    assert result.evidence_fitted.values.tolist() == [[2, 3, 4]] * 2
    for faulty in (counts, evidence.isel(pair=[0]), evidence.drop_vars("lag")):
        with pytest.raises(ntm.NtmError, match=r"Given\.evidence returned"):
            ntm.connectivity(recording, method=given(ones, faulty))


def test_no_row_is_too_long_and_no_grid_too_odd():
    trains = [np.unique((train / 0.007).round()) * 0.007 for train in steady(3)]
    rows = {"start_time": [0, 1, 2, 10], "stop_time": [0.1, 1.1, 2.1, 50]}
    recording, method = ntm.from_spikes(trains, tables={"epochs": rows}), given(ones)
    result = ntm.connectivity(recording, method=method, windows="epochs")
    assert result.analysed_seconds.values == pytest.approx(40.3)
    assert "grid of 7 ms" in notes(ntm.connectivity(recording, method=method))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "id=0"}, "two units or more"),
        ({"label": "x"}, 'no option "label"'),
        ({"baseline": 3}, 'no option "baseline"'),
        ({"gain": False}, 'no option "gain"'),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(ntm.NtmError, match=message):
        ntm.connectivity(ntm.from_spikes(steady(3)), method=Lagged(), **options)


def test_too_many_units_are_refused_before_any_work():
    with pytest.raises(ntm.NtmError, match="400,000 units would exhaust memory"):
        ntm.connectivity(ntm.from_spikes([np.ones(1)] * 400_000), method=Lagged())


def test_edges_go_to_pandas_and_networkx():
    edge = np.array([[0, 1, 0], [0, 0, 0], [-1, 0, 0]])
    units = {"id": [7, 9, 8], "region": ["CA1", "DG", "CA3"]}
    result = ntm.connectivity(ntm.from_spikes(steady(3), units=units), method=with_edges(edge))
    table = ntm.edge_table(result)
    assert list(table)[:7] == ["source", "target", "sign", "weight", "delay", "score", "q"]
    columns = ["source", "target", "sign", "target_region"]
    assert table[columns].values.tolist() == [[7, 9, 1, "DG"], [8, 7, -1, "CA1"]]
    assert ntm.edge_table(result.sel(source=[8]))[columns[:3]].values.tolist() == [[8, 7, -1]]
    graph = ntm.to_networkx(result)
    assert dict(graph.nodes(data="region")) == {7: "CA1", 9: "DG", 8: "CA3"}
    assert graph.edges[8, 7]["weight"] == pytest.approx(-0.1)
    twins = ntm.to_networkx(result.assign_coords({axis: [7, 9, 7] for axis in ("unit", *PAIR)}))
    assert sorted(twins.edges) == [("7#0", "9#1"), ("7#2", "7#0")]
    with pytest.raises(ntm.NtmError, match="no result with edge"):
        ntm.edge_table(result.drop_vars("edge"))
