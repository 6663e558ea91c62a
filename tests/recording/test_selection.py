from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ntm_nwb as ntm

RECORDING = ntm.from_spikes(
    [[1.0]] * 5,
    units={
        "region": ["VISp", "VISl", "CA1", "CM", "Area, layer 5"],
        "depth": [10, 200, np.nan, 400, 500],
        "snr": np.float32([0.1, 0.2, 0.3, 0.1, 0.5]),
        "good": [True, False, True, True, False],
    },
)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("region=VISp,CA1", [0, 2]),
        (" Region = visp , ca1 ", [0, 2]),
        ("region=VIS*", [0, 1]),
        ("region!=VIS*,CM", [2, 4]),
        ("region=Area, layer 5", [4]),
        ("depth>200", [3, 4]),
        ("depth<=200", [0, 1]),
        ("snr=0.1", [0, 3]),
        ("good=true", [0, 2, 3]),
        (["depth>100", "good=1"], [3]),
    ],
)
def test_conditions(where, rows):
    assert RECORDING.select(where).rows.tolist() == rows


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("regoin=CA1", "Did you mean region"),
        ("region=CA3", "(?s)leaves no unit.*Did you mean CA1"),
        ("depth>deep", "not a number"),
        ("region>3", "holds text"),
        ("region", "cannot read"),
        ("depth>__import__('os').getpid()", "not a number"),
    ],
)
def test_mistakes_name_their_cause(where, message):
    with pytest.raises(ntm.NtmError, match=message):
        RECORDING.select(where)


@given(
    st.sampled_from(["", "region", "depth", "id", "good"]), st.text("=!<>*,[].-e19 a", max_size=9)
)
def test_any_text_gives_units_or_a_clear_error(column, rest):
    with suppress(ntm.NtmError):
        assert len(RECORDING.select(column + rest).rows)
