"""Whatever the text, our parsers give an answer or a clear error. Nothing here uses a network."""

import json
import time
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import ntm_nwb as ntm
from ntm_nwb.pipeline.analyses import VERBS, read_pipeline
from ntm_nwb.plugin.registry import registry
from ntm_nwb.sources import dandi, http
from ntm_nwb.sources.nwb_places import find_place, is_address
from ntm_nwb.sources.phy import read_phy

fuzz = settings(max_examples=250, suppress_health_check=list(HealthCheck))
ODD = ["\0", "\n", "\r", "\t", " ", "\udcff", "é", "İ", "²", "٣", "\u2028", "'", '"', "\\", "<b>"]
NUMBERS = ["0", "1", "-1", "0.5", "1e999", "1e-320", "nan", "inf", "9" * 19, "9" * 400, "1_0"]
LONG = 100_000


def texts(*pieces):
    return st.lists(st.sampled_from([*pieces, *ODD]), max_size=6).map("".join)


@contextmanager
def clear_and_quick():
    """A catastrophic pattern would take minutes, so the limit leaves room for any computer."""
    start = time.process_time()
    try:
        yield
    except ntm.NtmError as error:
        assert 20 < len(str(error)) < 6000
    assert time.process_time() - start < 10


@pytest.fixture(autouse=True)
def contained(tmp_path, monkeypatch):
    """Every request is answered by a stand-in, and every path leads into an empty folder."""
    monkeypatch.setattr(http, "get", lambda address, span=None: http.Reply(404, b"", "", address))
    monkeypatch.delenv("NTM_DANDI_API", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


UNITS = 600
COLUMNS = {
    "id": np.arange(UNITS, dtype=np.uint16),
    "name": [f"{'a' * 60}{unit}" for unit in range(UNITS)],
    "region": np.resize(["VISp", "CA1", "", "a,b", "[x]", "é"], UNITS),
    "depth": np.resize(np.float32([0.1, 200, np.nan]), UNITS),
    "good": np.resize([True, False], UNITS),
    "tags": np.resize(["", "a", "a,b"], UNITS),
    "blank": np.full(UNITS, np.nan),
}
RECORDING = ntm.from_spikes([[0.5]] * UNITS, units=COLUMNS)
RELATIONS = ["=", "==", "!=", "<", ">=", "!", ""]
VALUES = texts("VIS", "a", "true", ",", "*", "?", "[", "]", "=", ".", *NUMBERS)


@fuzz
@given(st.sampled_from([*COLUMNS, "unit.id", "roi.id", "."]), st.sampled_from(RELATIONS), VALUES)
def test_where(column, relation, value):
    with clear_and_quick():
        assert len(RECORDING.select([column + relation + value, "id>=0"]).rows)


@given(st.sets(st.integers(0, UNITS - 1), min_size=1, max_size=20), st.sampled_from(["id", "name"]))
def test_where_keeps_the_listed_units_or_all_the_others(rows, column):
    listed = ", ".join(str(COLUMNS[column][row]) for row in rows)
    assert set(RECORDING.select(f"{column}={listed}").rows) == rows
    assert set(RECORDING.select(f"{column}!={listed}").rows) == set(range(UNITS)) - rows


@pytest.mark.parametrize("start", ["", "name=", "tags=", "id=", "depth>"])
@pytest.mark.parametrize("piece", ["*a", "[", "=", " ", "9", "{},", "*{}?,"])
def test_long_conditions(start, piece):
    for length in (50, 1500, LONG):
        with clear_and_quick():
            RECORDING.select(start + "".join(map(piece.format, range(length)))[:length] + "b")


STARTS = [
    "DANDI:",
    "dandi:000409",
    "dandi://",
    "dandi://dandi/",
    "dandi://dandi/000409@draft/",
    "https://dandiarchive.org/dandiset/000409",
    "https://api.dandiarchive.org/api/dandisets/000409/versions/",
    "https://api.dandiarchive.org/api/assets/",
    "https://",
]
PARTS = ["000409", "٠٠٠٤٠٩", "DRAFT", "0.1.2", "?location=", "%ff", "a.zarr", *"/@?#[:.-"]


def resolve(address):
    assert is_address(address)
    if location := dandi.locate(address):
        assert (location.dandiset + location.version + location.asset).isascii()
        assert location.version == location.version.lower()
        assert location.asset or dandi.locate(str(location)) == location
    assert "?" not in find_place(address)[1]["address"]  # a query may hold a token


@fuzz
@given(st.sampled_from(STARTS), texts(*PARTS))
@example("dandi://dandi/000409@draft/", "\udcff")
@example("DANDI:", "٠٠٠٤٠٩")
@example("dandi:000409", "/DRAFT")
def test_addresses(start, rest):
    with clear_and_quick():
        resolve(start + rest)


@pytest.mark.parametrize("start", STARTS)
def test_long_addresses(start):
    for piece in ["/", "1", "1.", "a-", "?", "&a=", "%"]:
        for length in (1000, LONG):
            with clear_and_quick():
                resolve(start + piece * length + "!")


@pytest.fixture
def open_phy(tmp_path):
    np.save(tmp_path / "spike_times.npy", [30, 60_000])
    np.save(tmp_path / "spike_clusters.npy", [1, 1])

    def last_spike(parameters):
        (tmp_path / "params.py").write_bytes(parameters)
        return read_phy(tmp_path).trains[0][:1][0][-1]

    return last_spike


@fuzz
@given(
    texts("sample_rate", "\nsample_rate = ", "=", "#", ";", "(", "print(1)", *NUMBERS),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.binary(max_size=2),
)
@example("1e-320", "utf-8", b"")
def test_phy_parameters(open_phy, text, encoding, tail):
    with clear_and_quick():
        assert 0 < open_phy(f"sample_rate = {text}".encode(encoding, "replace") + tail) < np.inf


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_phy_parameters_with_any_line_ending(open_phy, end):
    assert open_phy(end.join([r"dat_path = 'C:\Users'", "sample_rate = 3e4", ""]).encode()) == 2


@pytest.mark.parametrize("piece", [b" ", b" \n", b"(", b"9", b"sample_rate ", b"\nsample_rate=1"])
def test_long_phy_parameters(open_phy, piece):
    with clear_and_quick():
        open_phy(b"sample_rate = " + piece * LONG)


def keys(verb):
    own = (one for one in registry().entries if one.kind in verb.kinds)
    fields = [f"{one.name}_{field}" for one in own for field in one.plugin.model_fields]
    return [*verb.options.model_fields, *fields, "name", "", "a.b", "-"]


WORDS = texts("pca", "rate", "x=1", "~", "a" * 300, *NUMBERS).map(json.dumps)
TOML = st.recursive(
    WORDS | st.sampled_from([*NUMBERS, "true", "2020-01-01", "07:32:00", "0x" + "f" * 4000]),
    lambda inner: st.one_of(
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]"),
        inner.map(lambda value: f"{{x = {value}}}"),
    ),
    max_leaves=2,
)


def read(tmp_path, text):
    (tmp_path / "p.toml").write_bytes(text.encode(errors="replace"))
    with clear_and_quick():
        assert read_pipeline(tmp_path / "p.toml")


@pytest.mark.parametrize("run", VERBS)
@fuzz
@given(data=st.data())
def test_pipeline_values(tmp_path, run, data):
    options = data.draw(st.dictionaries(st.sampled_from(keys(VERBS[run])), TOML, max_size=2))
    lines = [f'"{key}" = {value}' for key, value in options.items()]
    read(tmp_path, "\n".join(["[[analysis]]", f'run = "{run}"', *lines]))


@fuzz
@given(texts("[[analysis]]\n", "[analysis]\n", "analysis", "run", '="reduce"\n', *"=[]{}.,#1"))
def test_pipeline_layouts(tmp_path, text):
    read(tmp_path, text)


@pytest.mark.parametrize("times", [150, 400, 5000, LONG])
@pytest.mark.parametrize(
    "parts",
    [
        ("windows = ", "[", "", "]", ""),
        ("period = ", "{a=", "1", "}", ""),
        ("", "a.", "a = 1", "", ""),
        ("[", "a.", "a", "", "]"),
        ("seed = ", "9", "", "", ""),
        ("seed = 0x", "f", "", "", ""),
        ('windows = "', "a", "", "", '"'),
        ('windows = "~', "a", "", "", '"'),
        ("", "k", " = 1", "", ""),
        ("", '[[analysis]]\nrun = "reduce"\n', "", "", ""),
    ],
)
def test_long_and_deep_pipelines(tmp_path, parts, times):
    start, left, middle, right, end = parts
    text = start + left * times + middle + right * times + end
    read(tmp_path, f'[[analysis]]\nrun = "topics"\n{text}')
