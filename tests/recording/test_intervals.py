import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ntm_nwb.recording import intervals

spans = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=8).map(
    lambda rows: np.array(rows, float).reshape(-1, 2)
)


def seconds(rows):
    return {second for start, stop in rows for second in range(int(start), int(stop))}


@given(spans, spans)
def test_intervals_behave_as_sets(first, second):
    one, other = intervals.union(first), intervals.union(second)
    assert seconds(one) == seconds(first)
    assert (np.diff(one.ravel()) > 0).all()
    assert seconds(intervals.intersect(one, other)) == seconds(first) & seconds(second)
    assert seconds(intervals.subtract(one, other)) == seconds(first) - seconds(second)


@given(spans, spans)
def test_overlap_of_intervals_that_overlap_among_themselves(first, second):
    expected = [[len(seconds([a]) & seconds([b])) for b in second] for a in first]
    assert intervals.overlap(first, second).toarray().tolist() == expected
