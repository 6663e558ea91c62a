import datetime as dt
from pathlib import Path

import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pynwb
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from ntm_nwb import store
from ntm_nwb.errors import NtmError
from ntm_nwb.store import streaming, tagged, writing

QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=30)


def round_trip(result, path):
    (loaded,) = store.load(store.save(result, path, "r", overwrite=True)).values()
    xr.testing.assert_identical(loaded, result)
    assert list(loaded.variables) == list(result.variables)
    assert [v.dtype for v in loaded.variables.values()] == [
        v.dtype for v in result.variables.values()
    ]
    assert {k: type(v) for k, v in loaded.xindexes.items()} == {
        k: type(v) for k, v in result.xindexes.items()
    }
    return loaded


def each_on_its_own_axes(values):
    return {
        f"v{i}": ([f"axis{i}_{k}" for k in range(np.ndim(value))], value)
        for i, value in enumerate(values)
    }


def numpy_kinds():
    numbers = np.arange(6).reshape(2, 3)
    types = [*"?bBhHiIqQefdgFDG", ">i4", ">f8", ">c8", "M8[s]", "M8[ns]", "m8[ms]", "U4", "S3", "T"]
    shaped = [numbers, numbers[0, 1, ...], numbers[:0], numbers[:, :0], numbers.T]
    return xr.Dataset(
        each_on_its_own_axes([a.astype(t) for t in types for a in shaped[:3]] + shaped)
    )


def awkward_values():
    values = [
        np.array([np.nan, np.inf, -np.inf, -0.0]),
        np.array([complex(np.inf, np.nan), 1j]),
        np.array([2**64 - 1], "u8"),
        np.array(["NaT", "2020-01-01"], "M8[us]"),
        np.array(["", "é神経🧠", "a\0b", "\udc80"]),
        np.array([b"", b"\0\xff", b"a\0b"]),
        np.array(["a", None, np.nan, ""], object),
        np.array([["a", "b"]], object),
        np.array("a", object),
        np.empty((0, 2), object),
        tagged.objects([1, "1", b"1", 1.5, (1, 2), {"a": 1}]),
        np.arange(2**6).reshape([2] * 6),
        np.arange(2**7).reshape([2] * 7) * 1j,
        np.arange(2**10).reshape([2] * 10),
    ]
    return xr.Dataset(each_on_its_own_axes(values))


def pandas_kinds():
    values = [
        pd.array(["a", ""], dtype="string"),
        pd.array(["a", None], dtype="str"),
        pd.array([1, None], dtype="Int16"),
        pd.array([True, False], dtype="boolean"),
        pd.Categorical(["b", None], categories=["c", "b", "a"], ordered=True),
        pd.Categorical([3, 1]),
        pd.cut([0.1, 0.9], 2),
        pd.interval_range(0, 2),
        pd.date_range("2020-01-01", periods=2, tz="Europe/London"),
        pd.period_range("2020-01", periods=2, freq="M"),
    ]
    return xr.Dataset(
        {f"v{i}": ("topic", value) for i, value in enumerate(values)},
        {f"index{i}": pd.Index(value) for i, value in enumerate(values)},
    )


def coordinates():
    grid = xr.Dataset(
        {"v": (("x", "y"), np.ones((2, 3))), "w": (("bare", "plain"), np.ones((2, 2)))},
        {"x": ("x", ["b", "a"], {"units": "m"}), "y": np.float32([3, 1, 2]), "plain": [1, 1]},
    )
    return (
        grid.stack(unit=["x", "y"])
        .drop_indexes("plain")
        .assign_coords(scalar=3, both=(("bare", "plain"), np.eye(2)), key=("bare", [5, 6]))
        .set_xindex("key")
        .assign(last=1.0)
    )


def names():
    words = ["name", "id", "data", "description", "colnames", "namespace", "object_id", "variables"]
    words += [
        "a/b",
        "a:b",
        "a_b",
        "a\\b",
        ".",
        "..",
        "",
        " ",
        "x y",
        "ü",
        "fields",
        "neurodata_type",
    ]
    words += ["a", "a_index", "spike_times", "meanings_tables", "columns", "n" * 400]
    return xr.Dataset(
        {word: ("topic", [1.0, 2.0]) for word in words}
        | {f"{word}!": ([word + "?", "a/b:c"], [[1]]) for word in words[:4]}
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "make", [xr.Dataset, numpy_kinds, awkward_values, pandas_kinds, coordinates, names]
)
def test_any_dataset_comes_back_from_a_valid_file(make, path):
    round_trip(make(), path)
    assert pynwb.validate(path=path) == []
    with pynwb.NWBHDF5IO(path) as io:
        group = io.read().processing["ntm"]["r"]
        assert {a.variable for a in group.variables__labelled_arrays.values()} == set(
            make().variables
        )
        for table in group.dynamic_tables.values():
            assert len(table.to_dataframe()) == len(table.id)


def test_missing_text_that_xarray_cannot_compare(path):
    result = xr.Dataset({"v": ("x", pd.array(["a", None], dtype="string"))})
    first, second = store.load(store.save(result, path))["result"].v.values
    assert first == "a" and second is pd.NA


def test_multi_indexes_with_pandas_levels(path):
    levels = [pd.Categorical(["b", "a"]), pd.interval_range(0, 2), ["x", "y"], [1.5, 0.5]]
    index = pd.MultiIndex.from_arrays(levels, names=list("abcd"))
    round_trip(xr.Dataset(coords=xr.Coordinates.from_pandas_multiindex(index, "unit")), path)


@pytest.mark.filterwarnings("ignore:.*float16")
def test_an_index_of_half_precision(path):
    round_trip(xr.Dataset(coords={"x": np.float16([1, 2])}), path)


def test_none_stays_none_among_text(path):
    text = xr.Variable("x", tagged.objects(["a", None, np.nan]), fastpath=True)
    assert list(round_trip(xr.Dataset({"v": text}), path).v.values) == ["a", None, np.nan]


ATTRS = {
    "scalars": [None, True, 1, 10**30, 1.0, np.nan, -np.inf, 1j, "", "é\0\udc80", b"\0\xff"],
    "numpy": [np.float32(0.1), np.int8(1), np.bool_(True), np.str_("a"), np.longdouble(1) / 3],
    "times": [np.datetime64("2020-01-01"), dt.date(2020, 1, 1), dt.timedelta(1), pd.Timedelta(1)],
    "nested": {"a": (1, [2, (3,)]), "b": {1: 2, (1, 2): {3}}, "$tuple": {"$float": "nan"}},
    "array": np.float32([[1, np.nan]]),
    "texts": np.array(["a", "bc"]),
    "empty": np.zeros((0, 2), "u1"),
    "path": Path("a/b"),
    "large": "x" * 300_000,
    "description": np.arange(2),
    "provenance": {"not": "text"},
    "session": "day 1",
    7: "a key that is no text",
}


def test_attributes_keep_their_types(path):
    loaded = round_trip(xr.Dataset({"v": ("topic", [1], ATTRS)}, attrs=ATTRS), path)
    assert repr(loaded.attrs) == repr(loaded.v.attrs) == repr(ATTRS)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)
DTYPES = st.one_of(
    arrays.boolean_dtypes(),
    arrays.integer_dtypes(),
    arrays.unsigned_integer_dtypes(),
    arrays.floating_dtypes(),
    arrays.complex_number_dtypes(),
    arrays.unicode_string_dtypes(endianness="="),
    arrays.byte_string_dtypes(),
    st.sampled_from(["M8[ns]", "m8[s]"]).map(np.dtype),
)


@settings(QUICK, max_examples=200)
@given(VALUES | arrays.arrays(DTYPES | arrays.datetime64_dtypes(), (2, 1)))
def test_tagged_json_is_exact(value):
    assert repr(tagged.loads(tagged.dumps(value))) == repr(value)


@st.composite
def datasets(draw):
    words = st.sampled_from(["topic", "unit", "window", "id"]) | st.text(
        st.characters(codec="utf-8", exclude_characters="\0"), max_size=5
    )
    sizes = draw(st.dictionaries(words, st.integers(0, 3), min_size=1, max_size=4))
    result = xr.Dataset(attrs=draw(st.dictionaries(words, st.text() | st.integers(), max_size=2)))
    for name in draw(
        st.lists(words.filter(lambda word: word not in sizes), max_size=4, unique=True)
    ):
        dims = draw(st.lists(st.sampled_from(list(sizes)), unique=True))
        result[name] = dims, draw(arrays.arrays(DTYPES, tuple(sizes[dim] for dim in dims)))
        if draw(st.booleans()):
            result = result.set_coords([name])
    for dim in draw(st.lists(st.sampled_from(list(sizes)), unique=True)):
        kind = st.sampled_from(["i2", "f4", "U3", "S2", "?", "c8", "M8[ns]"]).map(np.dtype)
        result = result.assign_coords({dim: draw(arrays.arrays(kind, sizes[dim]))})
    return result


@QUICK
@given(result=datasets())
def test_random_datasets_come_back(result, tmp_path_factory):
    round_trip(result, tmp_path_factory.mktemp("random") / "out.nwb")


def test_lazy_arrays_of_every_kind(path):
    numbers = np.arange(3000).reshape(100, 30)
    values = [numbers.astype(t) for t in ["?", "f4", "c8", "M8[s]", "U4", "S4"]]
    values += [numbers[:0], numbers[0, 0, ...], numbers.astype(str).astype(object)]
    round_trip(xr.Dataset(each_on_its_own_axes(values)).chunk(17), path)


def test_lazy_arrays_stream_in_pieces_and_are_computed_once(topics, path, monkeypatch):
    monkeypatch.setattr(streaming, "PIECE_BYTES", 4000)
    monkeypatch.setattr(writing, "LARGEST_IN_MEMORY", 0)
    result, computed, pieces = topics(windows=950), [], []
    get_data = streaming._Pieces._get_data
    monkeypatch.setattr(
        streaming._Pieces,
        "_get_data",
        lambda self, selection: pieces.append(1) or get_data(self, selection),
    )
    lazy = da.from_array(result.activation.values, (100, 2)).map_blocks(
        lambda block: computed.append(1) or block, meta=np.float32([[]])
    )
    store.save(result.assign(activation=result.activation.copy(data=lazy)), path)
    assert (len(computed), len(pieces)) == (20, 5)
    assert store.load(path)["topics"].identical(result)


def test_arrays_are_compressed(path):
    store.save(xr.Dataset({"v": ("x", np.zeros(10**6))}), path)
    with h5py.File(path) as file:
        assert file["processing/ntm/result/variables/v/data"].id.get_storage_size() < 10**5


def circular():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (xr.Dataset(attrs={"f": len}), "result's attributes.*builtin_function"),
        (xr.Dataset(attrs={"f": circular()}), "contains itself"),
        (xr.Dataset({"v": ((), 1, {"a": object()})}), 'attributes of "v"'),
        (xr.Dataset({"v": ("x", [object()])}), 'variable "v".*object'),
        (xr.Dataset({"v": ("x", np.zeros(1, "i4,f4"))}), 'variable "v"'),
        (xr.Dataset({1: ("x", [1])}), "Rename"),
        (xr.DataArray([1]), "a result is an xarray.Dataset"),
    ],
)
def test_what_cannot_be_stored_is_refused_before_writing(result, message, path):
    with pytest.raises(NtmError, match=message):
        store.save(result, path)
    assert list(path.parent.iterdir()) == []
