"""Topics of real recordings: as they are, shifted, and with groups planted in them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ntm_nwb as ntm
from assemblies import pca_ica
from ntm_nwb.simulate import match_groups, planted_groups, shifted_units
from ntm_nwb.simulate.hybrids import joined
from ntm_nwb.simulate.simulation import wander

TRACKED = {"windows": "position_time_support", "bin": 0.1}


@pytest.fixture(scope="module", params=["achilles_linear_track", "allen_v1_gratings"])
def real(request, data):
    return ntm.open(data / "spikes" / f"{request.param}.nwb")


def reliable(source, **options):
    result = ntm.topics(source, **{"runs": 1} | options)
    return result.isel(topic=result.reliable.values)


def test_planted_groups_are_found_with_half_the_error_of_pca_ica(real):
    kinds = [
        {"size": 6, "added": 0.6, "width": 0.02, "rate": 0.3},
        {"size": 10, "moved": 0.12, "width": 0.4, "rate": 0.15},
        {"moved": 0.1},
        {"groups": 4, "size": 10, "overlap": 3, "moved": 0.12, "width": 0.1},
    ]
    ours, peer, members = [], [], []
    for seed, kind in enumerate(kinds):
        simulation = planted_groups(real, units=50, seconds=600, seed=seed, **kind)
        truth, result = simulation.truth.member.values, reliable(simulation.recording)
        found = match_groups(truth, result.membership)
        assert result.sizes["topic"] <= len(truth)
        ours.append(found.precision.mean())
        kept = found.topic.values >= 0
        members += truth[kept][result.member.values[found.topic.values[kept]] != 0].tolist()
        counts = [simulation.recording.counts(bin=width).values for width in (0.02, 0.1, 0.3)]
        weights = [pca_ica(one, mixing=mixing) for one in counts for mixing in (False, True)]
        peer.append(max(match_groups(truth, one).precision.mean() for one in weights))
    assert 1 - np.mean(ours) < min(0.1, (1 - np.mean(peer)) / 2)
    assert np.mean(members) > 0.95


def test_shifted_units_have_no_topic_and_no_gain(real):
    results = [
        ntm.topics(shifted_units(real, 30, 200, 0.02, seed).recording, runs=1) for seed in range(20)
    ]
    assert sum(bool(one.reliable.any()) for one in results) <= 1
    assert not any(one.shared_gain for one in results)


def test_a_shared_gain_is_named_and_is_no_topic(real):
    for seed in range(3):
        null, rng = shifted_units(real, 25, 600, seed=seed), np.random.default_rng(seed)
        gain = np.where(wander((6000,), 8, rng) > -0.5, 1, 0.2)
        trains = [one[rng.random(len(one)) < gain[(10 * one).astype(int)]] for one in null.trains]
        result = ntm.topics(replace(null, trains=trains).recording, runs=1)
        assert result.shared_gain
        assert not result.reliable.any()


def test_a_group_among_the_real_ones_gets_no_other_members(real):
    rng, null = np.random.default_rng(0), real.observed[0, 0]
    trains = [one - null for _, block in real.trains for one in block.compute()]
    observed = real.observed - null
    group, events = rng.permutation(len(trains))[:8], rng.uniform(0, observed[-1, 1], 1000)
    for unit in group:
        trains[unit] = joined(trains[unit], events, 0.02, 0, 0.8, rng)
    result = reliable(ntm.from_spikes(trains, observed=[observed] * len(trains)))
    member = result.member.values[result.membership.values[:, group].mean(1).argmax()]
    assert set(np.flatnonzero(member)) == set(group)


def test_topics_come_back_under_another_seed_and_their_words_are_their_members(real):
    first, second = (reliable(real, seed=seed) for seed in (0, 1))
    count = first.sizes["topic"]
    alike = np.corrcoef(first.membership, second.membership)[:count, count:]
    assert count >= 10 and np.mean(alike.max(1) > 0.8) >= 0.9
    units = first.word_origin.values[first.top_word_index.values[:, :3]]
    assert np.mean(np.take_along_axis(first.member.values, units, 1) > 0) > 0.85


def test_a_group_is_found_at_twice_the_detectable_share_and_not_at_a_third(real):
    found = []
    for seed in range(3):
        units = {"units": 40, "seconds": 400, "seed": seed}
        share = float(reliable(shifted_units(real, **units).recording).detectable_share)
        sources = (
            planted_groups(real, 1, width=0.1, moved=by * share, **units) for by in (0.33, 2)
        )
        found.append([reliable(one.recording).sizes["topic"] for one in sources])
    assert found == [[0, 1]] * 3


@pytest.mark.parametrize(
    ("file", "options", "at_least"),
    [
        (
            "allen_v1_gratings",
            {"windows": "drifting_gratings_presentations", "label": "orientation"},
            6,
        ),
        ("achilles_linear_track", {"windows": "trials", "bin": 0.1, "label": "position"}, 8),
        ("head_direction", {**TRACKED, "label": "ry"}, 3),
        ("steinmetz_11_regions", {"windows": "trials", "label": "contrast_right"}, 1),
    ],
)
def test_real_recordings_have_reliable_tuned_topics(data, file, options, at_least):
    result = reliable(data / "spikes" / f"{file}.nwb", **options)
    assert (result[f"tuning_{options['label']}_q"] < 0.05).sum() >= at_least


def test_a_small_session_shows_place_fields_and_names_its_duplicates(data):
    options = {"windows": "epochs", "trials": "tags=run2", "bin": 0.1, "label": "position"}
    result = reliable(data / "spikes" / "w_maze.nwb", **options)
    assert (result.field_position_sign > 0).sum() >= 2
    assert "13 & 16" in result.provenance


def test_the_zebrafish_has_its_authors_assemblies(data):
    authors = pd.read_csv(data / "assemblies" / "zebrafish_tectum.csv")
    member = [np.isin(range(114), rois) for _, rois in authors.groupby("assembly").roi]
    path = data / "calcium" / "zebrafish_tectum.nwb"
    found = (reliable(path, calcium_decay=decay).roi_membership for decay in (0.8, 1, 1.3))
    assert np.mean([match_groups(np.array(member) * 1, z).precision for z in found]) >= 0.85
