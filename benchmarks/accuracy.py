"""Topics of simulations and of real recordings, and false findings in shifted ones.

NTM_TEST_DATA=DIR python benchmarks/accuracy.py poisson|nulls|labels|real
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import ntm_nwb as ntm
from ntm_nwb.simulate import match_groups, overlapping_groups, shifted_units

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from assemblies import pca_ica

GROUPS = {
    "strong": {"boost": 4.0},
    "weak, large gain and drift": {"boost": 1.25},
    "weaker, small gain and drift": {"boost": 0.7, "gain": 0.15, "drift": 0.15},
    "quiet units": {"boost": 1.8, "rate": 1.0, "on": 0.03},
    "groups that stay on": {"boost": 0.45, "on": 0.15, "dwell": 5, "gain": 0.12, "drift": 0.12},
    "200 units, 6,000 windows": {
        "boost": 0.95, "units": 200, "size": 20, "on": 0.04, "windows": 6000,
        "gain": 0.2, "drift": 0.2,
    },
}  # fmt: skip
DATA = Path(os.environ.get("NTM_TEST_DATA", ""))
TRACKED = {"windows": "position_time_support", "bin": 0.1}
REAL = {
    "allen_v1_gratings": {"windows": "drifting_gratings_presentations", "label": "orientation"},
    "achilles_linear_track": {"windows": "trials", "bin": 0.1, "label": "position"},
    "head_direction": {**TRACKED, "label": "ry"},
    "w_maze": {"windows": "epochs", "trials": "tags=run2", "bin": 0.1, "label": "position"},
    "steinmetz_11_regions": {"windows": "trials", "label": "contrast_right"},
}
SHIFTED = ("achilles_linear_track", "allen_v1_gratings", "head_direction", "w_maze", "monkey_reach")


def spikes(name: str) -> ntm.Recording:
    return ntm.open(DATA / "spikes" / f"{name}.nwb")


def poisson() -> None:
    for name, options in GROUPS.items():
        scores = []
        for seed in range(200, 205):
            simulation = overlapping_groups(seed=seed, **options)
            member, result = simulation.truth["member"], ntm.topics(simulation.recording, runs=1)
            peer = pca_ica(simulation.recording.counts().values, len(member))
            plain = ntm.topics(simulation.recording, runs=1, assemblies_triples=False).membership
            found = peer, plain, result.membership, result.membership[result.reliable]
            precision = [match_groups(member, z)["precision"].mean() for z in found]
            scores.append([*precision, result["reliable"].sum()])
        means = np.mean(scores, 0).round(2)
        print(f"{name}: PCA-ICA, no triples, all, reliable, their count: {means}", flush=True)


def nulls(each: int = 30) -> None:
    for name in SHIFTED:
        source, found = spikes(name), dict.fromkeys(("assemblies", "pca-ica", "lda", "nmf"), 0)
        for seed in range(each):
            units, seconds = (20, 40, 60)[seed % 3], (120, 600)[seed % 2]
            seconds = min(seconds, int(np.diff(source.observed).sum()) - 1)
            null = shifted_units(
                source, min(units, len(source.rows)), seconds, 0.01, seed
            ).recording
            for method in found:
                result = ntm.topics(null, method=method, runs=3, seed=seed)
                found[method] += bool(result.reliable.any())
        print(f"{name}: of {each} shifted recordings, with a reliable topic: {found}", flush=True)


def labels(each: int = 25) -> None:
    """Random labels of the real trials, with the topics that those really have."""
    allen = spikes("allen_v1_gratings")
    table, rng = allen.table("drifting_gratings_presentations"), np.random.default_rng(0)
    for width in (None, 0.25):
        for classes in (2, 8, 30, 120):
            drawn = {f"l{n}": rng.permutation(table.rows) % classes for n in range(each)}
            trials = pd.DataFrame({name: table[name] for name in ("start_time", "stop_time")})
            trials = trials.assign(**{name: one.astype(str) + "x" for name, one in drawn.items()})
            result = ntm.topics(allen, windows=trials, bin=width, label=list(drawn), runs=1)
            q = np.array([result[f"tuning_{name}_q"][result.reliable] for name in drawn])
            print(f"bin {width}, {classes} classes: {(q < 0.05).any(1).sum()} of {each} are tuned")


def returning(first, second) -> str:
    """How many reliable topics of the first result are among those of the second."""
    one, other = (result.membership.values[result.reliable.values] for result in (first, second))
    alike = np.corrcoef(one, other)[: len(one), len(one) :]
    return f"{np.sum(alike[linear_sum_assignment(-alike)] > 0.8)} of {len(one)}"


def tuned(result, label: str) -> int:
    return int((result.reliable & (result[f"tuning_{label}_q"] < 0.05)).sum())


def real() -> None:
    for name, options in REAL.items():
        results = [ntm.topics(spikes(name), seed=seed, **options) for seed in range(3)]
        counts = [f"{tuned(one, options['label'])}/{one.reliable.sum():d}" for one in results]
        print(f"{name}: tuned/reliable {counts}; return: {returning(*results[:2])}", flush=True)
    for name in SHIFTED[:2]:
        source = spikes(name)
        whole = [ntm.topics(source, seed=seed) for seed in (0, 1)]
        windows = pd.DataFrame(source.windows().edges, columns=["start_time", "stop_time"])
        minute = windows.index // 600 % 2
        halves = [ntm.topics(source, windows=windows[minute == half]) for half in (0, 1)]
        print(
            f"{name}, all time: {returning(*whole)} return under another seed, and "
            f"{returning(*halves)} of the even minutes in the odd ones; median stability "
            f"{whole[0].stability[whole[0].reliable].median():.2f}"
        )
    laps, rng = spikes(SHIFTED[0]).table("trials"), np.random.default_rng(0)
    laps = pd.DataFrame({name: laps[name] for name in ("start_time", "stop_time")})
    laps = laps[(laps.stop_time - laps.start_time).cumsum() < 120]
    small = []
    for _ in range(10):
        ids = rng.choice(spikes(SHIFTED[0]).units.unit.values, 30, replace=False)
        options = {"where": f"id={','.join(map(str, ids))}", "bin": 0.1, "label": "position"}
        small.append(tuned(ntm.topics(spikes(SHIFTED[0]), windows=laps, **options), "position"))
    print(f"30 units and two minutes of running: reliable and tuned {small}")
    authors = pd.read_csv(DATA / "assemblies" / "zebrafish_tectum.csv")
    member = pd.crosstab(authors["assembly"], authors["roi"]).reindex(columns=range(114))
    for method in ("assemblies", "pca-ica", "lda", "nmf"):
        fish = ntm.topics(DATA / "calcium" / "zebrafish_tectum.nwb", method=method)
        found = match_groups(member.fillna(0).values, fish.roi_membership[fish.reliable])
        print(
            f"zebrafish, {method}: {found.precision.mean():.2f}, {fish.reliable.sum():d} reliable"
        )


if __name__ == "__main__":
    commands = {one.__name__: one for one in (poisson, nulls, labels, real)}
    if len(sys.argv) != 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]]()
