import numpy as np
import pytest

import ntm_nwb as ntm


def test_counts_come_back_as_given():
    counts = np.random.default_rng(0).poisson(2, (50, 4)).astype(float)
    counts[10:20, 1] = np.nan
    np.testing.assert_array_equal(ntm.open(counts, step=0.02).counts("steps"), counts)


def test_conditions_and_steps_become_labels():
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=60)
    expected = np.ones((60, 5, 12))
    expected[kind == 1, 2:4, :5] = 6
    result = ntm.topics(rng.poisson(expected), step=0.05, label={"kind": kind}, runs=2)
    assert result.sizes["window"] == 300
    assert result["tuning_kind"][0].idxmax("kind") == 1


@pytest.mark.parametrize("array", [np.full((50, 3), 0.5), -np.ones((50, 3)), np.ones(50)])
def test_what_is_not_counts_is_refused(array):
    with pytest.raises(ntm.NtmError, match="counts"):
        ntm.topics(array)
