"""Groups planted in real spike trains: every topic model, PCA-ICA at its best, and an ablation.

NTM_TEST_DATA=DIR python benchmarks/hybrids.py models|ablation|sensitivity
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numba import njit

import ntm_nwb as ntm
from ntm_nwb.recording import rate_fit
from ntm_nwb.simulate import Simulation, match_groups, planted_groups, shifted_units
from ntm_nwb.stats import _kernels, fluctuations, membership
from ntm_nwb.workflows import pairing

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from assemblies import pca_ica

FILES = {"CA1": "achilles_linear_track", "V1": "allen_v1_gratings"}
KINDS = {
    "brief": {"size": 6, "added": 0.5, "width": 0.02},
    "rare": {"rate": 0.05, "added": 0.8},
    "slow": {"size": 10, "rate": 0.133, "moved": 0.12, "width": 0.4},
    "moved": {"moved": 0.08},
    "overlapping": {
        "units": 40, "groups": 4, "size": 10, "overlap": 3, "moved": 0.12, "width": 0.1,
    },
    "large": {"units": 150, "groups": 4, "size": 25, "rate": 0.25, "moved": 0.07, "width": 0.15},
}  # fmt: skip
SEEDS, BINS = range(200, 205), (0.02, 0.05, 0.1, 0.2, 0.5)


@cache
def real(region: str) -> ntm.Recording:
    return ntm.open(Path(os.environ["NTM_TEST_DATA"]) / "spikes" / f"{FILES[region]}.nwb")


def hybrids(region: str) -> Iterator[Simulation]:
    for options in KINDS.values():
        for seed in SEEDS:
            yield planted_groups(real(region), **{"units": 60, **options}, seconds=600, seed=seed)


def show(name: str, region: str, scores: list[float], more: str = "") -> None:
    kinds = np.reshape(scores, (len(KINDS), -1)).mean(1)
    print(f"{name}, {region}: {kinds.round(2)} mean {kinds.mean():.3f}{more}", flush=True)


def ours(name: str, **options) -> None:
    """Reliable topics only. A member is false if its topic's planted group lacks it."""
    for region in FILES:
        scores, false, members, extra = [], 0, 0, 0
        for simulation in hybrids(region):
            result, truth = ntm.topics(simulation.recording, **options), simulation.truth.member
            result = result.isel(topic=result.reliable.values)
            found = match_groups(truth, result.membership)
            scores.append(float(found.precision.mean()))
            matched = found.topic.values >= 0
            member = result.member.values[found.topic.values[matched]] != 0
            false += np.sum(member & (truth.values[matched] == 0))
            members, extra = members + member.sum(), extra + result.sizes["topic"] - matched.sum()
        show(name, region, scores, f"; {false / members:.1%} false members, {extra} extra topics")


def peer() -> None:
    """All its components count, untested, with the better of its two kinds of weights."""
    for region in FILES:
        scores = []
        for simulation in hybrids(region):
            counts = (simulation.recording.counts(bin=width).values for width in BINS)
            weights = ([pca_ica(one, mixing=kind) for kind in (False, True)] for one in counts)
            truth = simulation.truth.member
            scores.append([[match_groups(truth, w).precision.mean() for w in of] for of in weights])
        kinds = np.reshape(scores, (len(KINDS), len(SEEDS), len(BINS), 2)).mean(1).max(2)
        show("PCA-ICA at 0.1 s", region, kinds[:, BINS.index(0.1)].tolist())
        show("PCA-ICA at the best bin for each kind", region, kinds.max(1).tolist())


def models() -> None:
    peer()
    for method in ("assemblies", "pca-ica", "lda", "nmf"):
        ours(method, method=method)


def ablation() -> None:
    same = njit(lambda count, burstiness: count)
    plain_words = [patch.object(rate_fit, "_bursty", lambda rates, variances: rates)]
    undivided = [patch.object(pairing, "MOST_DIVIDED", {})]
    steps = {
        "no burst discount": [
            *plain_words,
            *(patch.object(_kernels, name, same) for name in ("discounted", "expected_discounted")),
            patch.object(_kernels, "score", njit(error_model="numpy")(_kernels.score.py_func)),
        ],
        "a local rate over 60 s": [
            patch.object(pairing, "scales_up_to", _with_long_spans),
        ],
        "no windows shorter than the bin": undivided,
        "one time scale": [*undivided, patch.object(fluctuations, "WIDTHS", (1,))],
        "membership from sums alone": [
            patch.object(membership, "_bent", lambda series, w, sums: (sums, 0 * sums[:, :1]))
        ],
    }
    for name, patches in steps.items():
        with ExitStack() as stack:
            for one in patches:
                stack.enter_context(one)
            ours(name, runs=1)
    ours("no triples", runs=1, assemblies_triples=False)
    with plain_words[0]:
        ours("lda, no burst discount", method="lda")


def _with_long_spans(baseline: float, parts: int) -> list[fluctuations.Scale]:
    return [one._replace(span=int(baseline)) for one in fluctuations.scales_up_to(baseline, parts)]


def sensitivity() -> None:
    """Are groups found at the strength that `detectable_share` names?"""
    for region in FILES:
        found = np.zeros((3, 10))
        for seed in range(10):
            units = {"units": 60, "seconds": 600, "seed": seed}
            null = shifted_units(real(region), **units).recording
            share = float(ntm.topics(null, runs=1).detectable_share)
            for place, factor in enumerate((0.5, 1, 2)):
                planted = planted_groups(real(region), 1, moved=factor * share, width=0.1, **units)
                found[place, seed] = ntm.topics(planted.recording, runs=1).reliable.any()
        print(f"{region}: of 10, found at half, once and twice the share: {found.sum(1)}")


if __name__ == "__main__":
    commands = {one.__name__: one for one in (models, ablation, sensitivity)}
    if len(sys.argv) != 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]]()
