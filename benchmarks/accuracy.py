"""Planted groups against PCA-ICA, false findings in pure noise, and tuned topics in real data.

NTM_TEST_DATA=DIR python benchmarks/accuracy.py
"""

import os
import sys
from pathlib import Path

import numpy as np

import ntm_nwb as ntm
from ntm_nwb.simulate import independent_units, match_groups, overlapping_groups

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
NOISE = {
    "Poisson": {},
    "fast drift": {"drift": 0.6, "drift_seconds": 5, "rate": 10},
    "slow drift": {"drift": 0.6},
    "drift and bursts": {"drift": 0.4, "bursts": 0.2},
}
REAL = {
    "allen_v1_gratings": {"windows": "drifting_gratings_presentations", "label": "orientation"},
    "achilles_linear_track": {"windows": "trials", "bin": 0.1, "label": "position"},
    "head_direction": {"label": "ry"},
    "steinmetz_11_regions": {"windows": "trials", "label": "contrast_right"},
}


def planted() -> None:
    for name, options in GROUPS.items():
        scores = []
        for seed in range(100, 103):
            simulation = overlapping_groups(seed=seed, **options)
            member, result = simulation.truth["member"], ntm.topics(simulation.recording)
            peer = pca_ica(simulation.recording.counts().values, len(member))
            precision = [
                match_groups(member, z)["precision"].mean() for z in (peer, result.membership)
            ]
            scores.append([*precision, result["reliable"].sum()])
        peer, ours, reliable = np.mean(scores, axis=0)
        print(f"{name}: PCA-ICA {peer:.2f}, ours {ours:.2f}, {reliable:.1f} reliable", flush=True)


def noise(recordings: int = 40) -> None:
    for name, options in NOISE.items():
        reliable = tuned = 0
        for seed in range(100, 100 + recordings):
            counts = independent_units(seed=seed, **options).recording.counts().values
            walk = np.random.default_rng(seed).normal(size=len(counts)).cumsum()
            result = ntm.topics(counts, label={"walk": walk})
            reliable += bool(result["reliable"].any())
            tuned += bool((result["tuning_walk_q"] < 0.05).any())
        print(f"{name}: of {recordings}, {reliable} have a reliable topic and {tuned} a tuned one")


def real() -> None:
    for name, options in REAL.items():
        path = Path(os.environ["NTM_TEST_DATA"]) / "spikes" / f"{name}.nwb"
        results = (ntm.topics(path, seed=seed, **options) for seed in range(5))
        counts = [
            f"{(one.reliable & (one['tuning_' + options['label'] + '_q'] < 0.05)).sum():d}"
            f"/{one.reliable.sum():d}/{one.sizes['topic']}"
            for one in results
        ]
        print(f"{name}: tuned/reliable/all, for five seeds: {', '.join(counts)}", flush=True)


if __name__ == "__main__":
    planted()
    noise()
    real()
