"""Groups planted in given spike trains, and the shifted trains that they are planted in."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ntm_nwb as ntm
from ntm_nwb.simulate import planted_groups, shifted_units

SECONDS, UNITS = 200.0, 20
IDS = 100 + np.arange(UNITS)


@pytest.fixture(scope="module")
def trains():
    """All units share a fifth of their spikes, and the last is nearly silent."""
    rng = np.random.default_rng(0)
    common = rng.uniform(0, SECONDS, 200)
    found = [np.sort(np.r_[common, rng.uniform(0, SECONDS, 800)]) for _ in range(UNITS - 1)]
    return [*found, common[:10]]


@pytest.fixture(scope="module")
def source(trains):
    return ntm.from_spikes(trains, units={"id": IDS}, observed=[[[0, SECONDS]]] * UNITS)


def same(first, second):
    return [np.array_equal(*pair) for pair in zip(first.trains, second.trains, strict=True)]


def inside(train, events, width):
    last = np.searchsorted(events, train, "right") - 1
    return (last >= 0) & (train - events[last] <= width)


def test_shifted_units_keep_their_intervals_and_lose_their_synchrony(source, trains):
    def intervals(train):
        return np.sort(np.diff(train, append=train[0] + SECONDS))

    def closest(own):
        counts = [np.histogram(train, 20_000, (0, SECONDS))[0] for train in own]
        return np.triu(np.corrcoef(counts), 1).max()

    shifted = shifted_units(source)
    assert shifted.duration == SECONDS
    assert shifted.truth.sizes == {"group": 0, "unit": UNITS - 1}
    assert sorted(shifted.units["source_id"]) == list(IDS[:-1])
    for train, name in zip(shifted.trains, shifted.units["source_id"], strict=True):
        np.testing.assert_allclose(intervals(train), intervals(trains[name - 100]), atol=1e-9)
    assert closest(trains) > 0.15
    assert closest(shifted.trains) < 0.04


def test_a_unit_that_is_drawn_twice_gets_two_lags(source):
    shifted = shifted_units(source, units=40, seconds=50, least_rate=0)
    assert np.unique(shifted.units["source_id"], return_counts=True)[1].tolist() == [2] * UNITS
    assert len({train.tobytes() for train in shifted.trains}) == 40
    assert 49 < np.concatenate(shifted.trains).max() < shifted.duration == 50


def test_unobserved_time_is_cut_out_with_its_spikes():
    train = np.arange(10.05, 110, 0.1)
    observed = [[[10, 40], [80, 110]], [[10, 30], [50, 70], [90, 110]], [[10, 70]], [[10, 20]]]
    shifted = shifted_units(ntm.from_spikes([train] * 4, observed=observed))
    assert shifted.duration == 60
    assert sorted(shifted.units["source_id"]) == [0, 1, 2]  # the last was seen too briefly
    for own in shifted.trains:
        assert len(own) == 600
        np.testing.assert_allclose(np.diff(own), 0.1, atol=1e-6)


def test_moved_spikes_fill_the_events_and_keep_the_rate(source):
    null, planted = shifted_units(source), planted_groups(source, groups=2, moved=0.3)
    assert list(map(len, planted.trains)) == list(map(len, null.trains))
    for member, events in zip(planted.truth.member.values, planted.truth.event.values, strict=True):
        share = np.array([inside(train, events, 0.05).mean() for train in planted.trains])
        assert share[member == 1].mean() == pytest.approx(0.3, abs=0.03)
        assert share[member == 0].max() < 0.06


def test_a_burst_moves_whole():
    onsets = np.arange(1.0, 99)
    source = ntm.from_spikes([np.r_[onsets, onsets + 0.0037]] * 3, observed=[[[0, 100]]] * 3)
    planted = planted_groups(source, groups=1, size=3, moved=1)
    for train in planted.trains:
        assert np.isclose(train[:, None] - train, 0.0037, rtol=0, atol=1e-9).sum() == len(onsets)
        assert inside(train, planted.truth.event.values[0], 0.0537).all()


def test_added_spikes_lie_in_the_events_and_leave_the_others(source):
    null = shifted_units(source)
    planted = planted_groups(source, groups=1, added=0.5, rate=1, width=0.01)
    extra = [np.setdiff1d(*pair) for pair in zip(planted.trains, null.trains, strict=True)]
    assert all(np.isin(*pair).all() for pair in zip(null.trains, planted.trains, strict=True))
    assert inside(np.concatenate(extra), planted.truth.event.values[0], 0.01).all()
    assert sum(map(len, extra)) == pytest.approx(8 * 0.5 * SECONDS, rel=0.1)


def test_the_seed_decides_everything(source):
    first, again, other = (
        planted_groups(source, groups=2, moved=0.1, added=0.1, seed=seed) for seed in (3, 3, 4)
    )
    assert all(same(first, again)) and first.truth.equals(again.truth)
    assert not any(same(first, other)) and not first.truth.member.equals(other.truth.member)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"moved": 0}, "needs a strength"),
        ({"moved": 1.5}, "share from 0 to 1"),
        ({"added": -0.05}, "share from 0 to 1"),
        ({"groups": 3}, "do not fit into 19 units"),
        ({"overlap": 8}, "do not fit"),
        ({"overlap": -1}, "do not fit"),
        ({"groups": -1}, "groups cannot be -1"),
        ({"rate": 0}, "rate cannot be 0"),
        ({"seconds": -5}, "seconds cannot be -5"),
        ({"unit": 5}, "Did you mean units"),
        ({"width": 0}, "do not fit"),
        ({"width": SECONDS}, "do not fit"),
        ({"seconds": 300}, "Lower seconds, to 200"),
        ({"least_rate": 50}, "fires above 50 Hz"),
    ],
)
def test_what_cannot_be_planted_is_refused(source, options, message):
    with pytest.raises(ntm.NtmError, match=message):
        planted_groups(source, **{"groups": 2, "moved": 0.1} | options)


def test_a_source_without_spikes_is_refused(data):
    with pytest.raises(ntm.NtmError, match="no sorted units"):
        shifted_units(data / "calcium/hvc.nwb")


@settings(max_examples=30)
@given(
    groups=st.integers(1, 3),
    size=st.integers(3, 6),
    overlap=st.integers(0, 2),
    width=st.floats(0.001, 2),
    moved=st.floats(0, 1),
    added=st.floats(0.5, 1),
    seconds=st.floats(60, SECONDS),
    seed=st.integers(0, 1000),
)
def test_only_members_change_and_every_train_stays_in_order(source, seconds, seed, **options):
    null = shifted_units(source, seconds=seconds, seed=seed)
    planted = planted_groups(source, rate=0.5, seconds=seconds, seed=seed, **options)
    member, events = planted.truth.member.values, planted.truth.event.values
    assert (member.sum(1) == options["size"]).all()
    assert ((member[1:] & member[:-1]).sum(1) == options["overlap"]).all()
    assert same(planted, null) == (~member.any(0)).tolist()
    assert events.shape == (options["groups"], round(0.5 * seconds))
    assert events.min() >= 0 and events.max() + options["width"] <= seconds
    for train in planted.trains:
        assert (np.diff(train, prepend=0) >= 0).all() and train[-1] < seconds
