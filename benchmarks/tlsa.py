"""Topographic sources: recovery, intervals, speed and decoding.

    NTM_TEST_DATA=DIR python benchmarks/tlsa.py [PYTHON]

PYTHON is an interpreter that has brainiak. Its TFA gets the same images and one core, and is
stopped once it has used 100 times our CPU time. Until then, it reports after each iteration.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from signal import SIGXCPU
from time import process_time

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import ntm_nwb as ntm
from ntm_nwb.simulate.images import VOXEL
from ntm_tlsa.field import Field
from ntm_tlsa.point import point_fit

RATIO = 100
RATES = ("drift_rate", "reinstatement")
PEER = """
import json, resource, sys, time
import numpy as np
from brainiak.factoranalysis.tfa import TFA

class Reporting(TFA):
    def _assign_posterior(self):
        super()._assign_posterior()
        center, width = (get(self.local_posterior_) for get in (self.get_centers, self.get_widths))
        print(json.dumps([time.process_time() - began, center.tolist(), width.ravel().tolist()]),
              flush=True)

given, began = dict(np.load(sys.argv[1])), time.process_time()
limit = int(began + float(sys.argv[2])) + 1
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_CPU, (limit, limit + 10))
images = given["images"].astype(float)
Reporting(K=60, max_num_tr=len(images)).fit(images.T, given["points"])
"""


def points_of(simulation):
    index = np.indices(simulation.volumes.shape[1:]).reshape(3, -1).T
    affine = np.array(simulation.truth.attrs["affine"])
    return index @ affine[:3, :3].T + affine[:3, 3]


def recovery(simulation, center, width, weights=None):
    """Signal R2, and the share of centres within a voxel. Weights default to least squares."""
    truth, images = simulation.truth, simulation.volumes.reshape(len(simulation.volumes), -1)
    power = cdist(center, points_of(simulation), "sqeuclidean") / np.asarray(width)[:, None]
    maps = np.exp(-power.clip(max=30))
    if weights is None:
        weights = np.linalg.lstsq(maps @ maps.T, maps @ images.T)[0].T
    signal = truth["weight"].values @ truth["map"].values
    apart = cdist(truth["center"], center)
    near = (apart[linear_sum_assignment(apart)] < VOXEL).mean()
    r2 = 1 - ((weights @ maps - signal) ** 2).sum() / (signal**2).sum()
    return f"signal R2 {r2:.4f}, {near:.0%} of centres within a voxel"


def planted():
    for seed, noise in enumerate([0.3, 0.3, 0.6]):
        simulation = ntm.simulate.planted_sources(noise=noise, seed=seed)
        result = ntm.reduce(simulation.open(detrend="off"), method="tlsa", components=60)
        parts = (result[name].values for name in ("center", "width", "latent"))
        true = simulation.truth["center"].values
        own = result.isel(component=linear_sum_assignment(cdist(true, result["center"]))[1])
        covered = ((own["center_low"] <= true) & (true <= own["center_high"])).values.mean()
        print(f"noise {noise}: {recovery(simulation, *parts)}; intervals cover {covered:.0%}")


def timed(planted_count, count):
    """In a process of its own: CPU seconds of the point fit and of the command, and peak GB."""
    simulation = ntm.simulate.planted_sources(sources=planted_count)
    recording, points = simulation.recording, points_of(simulation) / VOXEL
    with threadpool_limits(1):
        began = process_time()
        images = simulation.volumes.reshape(-1, len(points))
        sources = point_fit(Field(points, images / images.std()), count).sources
        fitted = process_time()
        ntm.reduce(recording, method="tlsa", components=count)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    seconds = fitted - began, process_time() - fitted
    return (
        *seconds,
        peak,
        recovery(simulation, VOXEL * sources[:, :3], VOXEL**2 * np.exp(sources[:, 3])),
    )


def speed():
    seconds = []
    for counts in [(60, 60), (60, 300), (300, 300)]:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            point, whole, peak, quality = pool.submit(timed, *counts).result()
        seconds.append(point)
        print(
            f"{counts[0]} planted, {counts[1]} fitted: point fit {point:.2f} s "
            f"({point / seconds[0]:.1f}x; {quality}), ntm.reduce {whole:.1f} s, peak {peak:.2f} GB"
        )
    return seconds[0]


def peer(python, ours):
    simulation = ntm.simulate.planted_sources()
    points = points_of(simulation)
    one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "images.npz"
        np.savez(path, images=simulation.volumes.reshape(-1, len(points)), points=points)
        command = [python, "-c", PEER, path, str(RATIO * ours)]
        run = subprocess.run(command, env=one_core, stdout=subprocess.PIPE, text=True)
    steps = [json.loads(line) for line in run.stdout.splitlines()]
    for seconds, center, width in steps:
        print(f"TFA after {seconds:.0f} s: {recovery(simulation, center, width)}")
    if run.returncode == -SIGXCPU:
        print(f"TFA was stopped after {RATIO * ours:.0f} s, in iteration {len(steps) + 1}")
    else:
        run.check_returncode()
        print(f"TFA finished, in {steps[-1][0] / ours:.0f} times our time")


def words():
    simulation = ntm.simulate.free_recall()
    options = {"label": ["word", "phase"], "vectors": simulation.vectors, "holdout": 0.2}
    for model in ("supervised", "study", "recall"):
        result = ntm.reduce(
            simulation.recording, method="tlsa", components=20, tlsa_model=model, **options
        )
        word = result.sel(label="word", exposure="unseen")
        rates = {name: round(result[name].item(), 3) for name in RATES if name in result}
        print(
            f"{model}: {word['decoding_score']:.0%} of words ({word['decoding_control']:.0%} when "
            f"shuffled), rank of unseen words {word['word_rank_mean']:.3f}, {rates}"
        )
    print("planted:", {name: simulation.truth[name].item() for name in RATES})
    print("contiguity:", result["contiguity"].values.round(2), "p", result["contiguity_p"].item())


def haxby(folder):
    runs = sorted(folder.glob("*.nii.gz"))
    options = {"components": 200, "label": "trial_type", "folds": 12, "delay": 0}
    for windows in ("events", None):
        began = process_time()
        result = ntm.reduce(runs, method="tlsa", windows=windows, **options)
        print(
            f"Haxby, windows {windows}: {result['decoding_score'].item():.1%} of "
            f"{result['decoding_count'].item()} blocks, {process_time() - began:.0f} s"
        )


if __name__ == "__main__":
    ours = speed()  # first, while this process is small: children inherit its peak memory
    planted()
    words()
    if "NTM_TEST_DATA" in os.environ:
        haxby(Path(os.environ["NTM_TEST_DATA"]) / "fmri")
    if len(sys.argv) > 1:
        peer(sys.argv[1], ours)
