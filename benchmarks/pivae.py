"""The pi-VAE on real recordings and planted latents, beside Bayesian decoders and its peers.

    NTM_TEST_DATA=DIR python benchmarks/pivae.py [track] [latents] [bayes] [step] [--peers PYTHON]

Without names it runs all four. PYTHON must have torch, cebra and pi-vae-pytorch.
"""

import argparse
import json
import os
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter1d

import ntm_nwb as ntm
from ntm_nwb.simulate.latents import continuous_latents, five_colours


def spikes(name: str) -> str:
    return str(Path(os.environ["NTM_TEST_DATA"]) / "spikes" / f"{name}.nwb")


def peer(options: argparse.Namespace, name: str, steps: int, **arrays) -> dict:
    with TemporaryDirectory() as folder:
        np.savez(path := f"{folder}/data.npz", **arrays)
        command = [
            options.peers,
            Path(__file__).with_name("pivae_peers.py"),
            name,
            path,
            str(steps),
        ]
        return json.loads(subprocess.check_output(command).splitlines()[-1])


def track(options: argparse.Namespace) -> None:
    source = spikes("achilles_linear_track")
    flags = "--method pivae --bin 0.02 --windows trials --label position --label direction"
    with TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("ntm"), "reduce", source, *flags.split()]
        began = perf_counter()
        subprocess.run(
            [*command, "--holdout", "0.19", "-o", f"{folder}/out.nwb"],
            check=True,
            capture_output=True,
        )
        seconds, result = perf_counter() - began, ntm.load(f"{folder}/out.nwb")["latents"]
    error = 100 * float(result.decoding_score.sel(label="position"))
    print(f"Achilles: {error:.2f} cm, the whole command in {seconds:.1f} s")
    if options.peers:
        right = result.true_direction.values == "right"
        labels = np.c_[result.true_position, right, ~right].astype(np.float32)
        counts = ntm.open(source).counts(windows="trials", bin=0.02).values.astype(np.float32)
        known = np.isfinite(labels).all(1)
        arrays = {"counts": counts, "labels": labels, "held": result.held_out.values}
        found = peer(
            options, "cebra", options.cebra_steps, **{k: a[known] for k, a in arrays.items()}
        )
        print(f"  CEBRA: {100 * found['error']:.2f} cm, fit and transform in {found['wall']:.1f} s")


def affine_r2(found: np.ndarray, true: np.ndarray, held: np.ndarray) -> float:
    found = np.c_[found, np.ones(len(found))]
    mapped = found[held] @ np.linalg.lstsq(found[~held], true[~held])[0]
    return float(np.mean(1 - ((mapped - true[held]) ** 2).mean(0) / true[held].var(0)))


def latents(options: argparse.Namespace) -> None:
    for simulate, name in (five_colours, "colour"), (continuous_latents, "stimulus"):
        simulation = simulate()

        def r2(simulation=simulation, **given) -> float:
            result = ntm.reduce(simulation.truth.counts.values, components=2, holdout=0.2, **given)
            return affine_r2(result.latent, simulation.truth.latent.values, result.held_out.values)

        pivae = {"method": "pivae", "label": {name: simulation.tables["trials"][name]}}
        seeds = [r2(seed=seed, **pivae) for seed in range(5)]
        print(
            f"{simulate.__name__}: R² {np.mean(seeds):.3f} (SD {np.std(seeds, ddof=1):.4f}); PCA "
            f"{r2(method='pca'):.3f}; plain VAE {r2(method='pivae'):.3f}; the paper's recipe "
            f"{r2(pivae_paper=True, pivae_decoder='flow', **pivae):.3f}"
        )


def bayes(options: argparse.Namespace) -> None:
    """The Bayesian decoders are tuned on the held-out windows themselves, which flatters them."""
    source = spikes("monkey_reach")
    counts = ntm.open(source).counts(windows="trials").values
    given = {"method": "pivae", "windows": "trials", "label": "target"}
    binned = ntm.reduce(source, bin=0.02, holdout=0.2, **given)
    print(f"Reach in 20 ms bins, holdout 0.2: {float(binned.decoding_score[0]):.3f}")
    for split in {"holdout": 0.2}, {"folds": 5}:
        whole = ntm.reduce(source, **given, **split)
        target = np.unique(whole.true_target, return_inverse=True)[1]
        tests = (
            [whole.fold.values == k for k in range(5)]
            if "fold" in whole
            else [whole.held_out.values]
        )
        rival = max(
            np.concatenate([reach(counts, target, held, pull) for held in tests]).mean()
            for pull in (0.1, 0.3, 1, 3, 10)
        )
        print(f"Reach, {split}: {float(whole.decoding_score[0]):.3f}; Bayes {rival:.3f}")
    source = spikes("head_direction")
    counts = ntm.open(source).counts(bin=0.1).values
    for holdout in 0.1, 0.2, 0.3:
        result = ntm.reduce(source, method="pivae", label="ry", holdout=holdout)
        settings = product((0.5, 1, 2, 3), (0.1, 0.5, 1, 1.5, 2, 3, 5))
        rival = min(heading(counts, result, *setting) for setting in settings)
        ours = np.degrees(float(result.decoding_score[0]))
        print(f"Head direction, holdout {holdout}: {ours:.2f}°; Bayes {np.degrees(rival):.2f}°")


def reach(counts: np.ndarray, target: np.ndarray, held: np.ndarray, pull: float) -> np.ndarray:
    member = np.eye(target.max() + 1)[target[~held]].T
    rate = (member @ counts[~held] + pull * counts[~held].mean(0)) / (member.sum(1)[:, None] + pull)
    return (counts[held] @ np.log(rate.T + 1e-6) - rate.sum(1)).argmax(1) == target[held]


def heading(counts: np.ndarray, result: xr.Dataset, across: float, along: float) -> float:
    """Tuning curves smoothed ``across`` bins of 6°, and counts ``along`` windows."""
    angle, held = result.true_ry.values, result.held_out.values
    train = np.isfinite(angle) & ~held
    member = np.eye(60)[(angle[train] / (2 * np.pi) * 60).astype(int) % 60].T
    member = gaussian_filter1d(member, across, axis=0, mode="wrap")
    rate = member @ counts[train] / member.sum(1)[:, None] + 1e-4
    evidence = gaussian_filter1d(counts[held], along, axis=0) @ np.log(rate.T) - rate.sum(1)
    error = (evidence.argmax(1) + 0.5) / 60 * 2 * np.pi - angle[held]
    return float(np.nanmedian(np.abs((error + np.pi) % (2 * np.pi) - np.pi)))


def step(options: argparse.Namespace) -> None:
    """100 units, 2 latents, an encoder of 2×128; with the flow, the sizes are the peer's."""
    from ntm_pivae._steps import Optimiser
    from ntm_pivae.problem import Problem, first_weights
    from ntm_pivae.training import MASKS, ROUND, Course

    simulation, rng = five_colours(), np.random.default_rng(0)
    counts = simulation.truth.counts.astype(np.float32)
    colour = np.unique(simulation.tables["trials"]["colour"], return_inverse=True)[1]
    labels = xr.Dataset({"colour": ("window", colour, {"kind": "category"})})
    data = Problem.of(counts, labels, True, "off").data(2)
    for batch, decoder in product((128, 256), ("plain", "flow")):
        weights = first_weights(data, decoder == "flow", rng)
        optimiser = Optimiser(weights, data, np.ones((MASKS + batch, 100), np.float32), True)
        course, rounds = Course(0, batch, 1e-3, True, False), 20
        for done in range(-1, rounds):
            if done == 0:
                wall, cpu = perf_counter(), process_time()
            plan = course.plan(data, np.arange(len(counts)), np.full(ROUND, 0.5), rng)
            weights = optimiser.advance(weights, plan)[0]
        wall, cpu = np.array([perf_counter() - wall, process_time() - cpu]) * 1e3 / rounds / ROUND
        print(f"A step of {batch}, {decoder}: {wall:.2f} ms ({cpu:.2f} ms of CPU)")
        if options.peers and decoder == "flow":
            found = peer(options, "step", 200, counts=counts.values, label=colour, batch=batch)
            print(f"  pi-vae-pytorch: {found['wall']:.2f} ms ({found['cpu']:.2f} ms of CPU)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (track, latents, bayes, step)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--cebra-steps", type=int, default=5000)
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)
