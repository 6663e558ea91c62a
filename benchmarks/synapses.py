"""Accuracy, false edges and speed of the default connectivity method.

python benchmarks/synapses.py DATA [--peer] [--large]

DATA is the folder of public recordings. --peer also times SpikeInterface's correlograms (about
40 s), and --large runs 3,000 units over an hour (a few minutes).
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, matthews_corrcoef

import ntm_nwb as ntm
from ntm_nwb.simulate.synaptic import synaptic_network, unconnected_units

NULLS = {
    "slow input, theta, bursts": {},
    "gamma": {"frequency": 60, "oscillation": 1.2},
    "heavy bursts at 1 Hz": {"bursts": 0.5, "rate": 1},
    "synchrony within 1 ms": {"synchrony": 0.1, "jitter": 0.001, "latency": 0},
    "shared drive at own latencies": {"synchrony": 0.2, "jitter": 0.005, "latency": 0.008},
    "brief drive at own latencies": {"synchrony": 0.2, "jitter": 0.001, "latency": 0.002},
}


def accuracy(name, result):
    pairs = ~np.eye(result.sizes["source"], dtype=bool)
    true, edge, score = (result[key].values[pairs] for key in ("true_edge", "edge", "score"))
    print(
        f"{name}: average precision {average_precision_score(true != 0, score):.3f}, Matthews "
        f"{matthews_corrcoef(true != 0, edge != 0):.3f}, {np.sum(true * edge > 0)} of "
        f"{np.sum(true != 0)} found, {np.sum(edge[true == 0] != 0)} false, "
        f"{np.sum(true * edge < 0)} of the wrong sign"
    )


def false_edges():
    for name, shared in NULLS.items():
        recordings = (
            unconnected_units(units=(10, 20, 30, 40)[seed % 4], seed=seed, **shared).recording
            for seed in range(8)
        )
        wrong = sum(bool(ntm.connectivity(one).edge.any()) for one in recordings)
        print(f"unconnected, {name}: {wrong} of 8 recordings have an edge")
    edges = np.count_nonzero(ntm.connectivity(unconnected_units(units=1000).recording).edge)
    print(f"1,000 unconnected units: {edges} edges")


def command(simulation, name):
    """The whole command, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "source.nwb"), Path(folder, "out.nwb")
        simulation.save(source)
        start = time.perf_counter()
        ntm_command = Path(sys.executable).with_name("ntm")
        process = subprocess.Popen(
            [ntm_command, "connectivity", source, "-o", out], stdout=subprocess.DEVNULL
        )
        usage = os.wait4(process.pid, 0)[2]
        print(
            f"ntm connectivity, {name}: {time.perf_counter() - start:.1f} s "
            f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {usage.ru_maxrss / 1e6:.2f} GB"
        )
        result = ntm.load(out)["connectivity"]
        accuracy(name, result.assign(true_edge=simulation.truth.edge.variable))


def correlograms(simulation, peer):
    recording = simulation.recording
    ntm.correlograms(recording)[0].compute()  # reads the spikes and loads the kernels
    start, cpu = time.perf_counter(), time.process_time()
    counts = ntm.correlograms(recording).values
    ours, cpu = time.perf_counter() - start, time.process_time() - cpu
    pairs = np.random.default_rng(0).permutation(len(counts))[:20].reshape(-1, 2)
    lags = (simulation.trains[j] - simulation.trains[i][:, None] for i, j in pairs)
    brute = [np.histogram(own + 1e-9, 50, (-0.025, 0.025))[0] for own in lags]
    equal = np.array_equal(counts[tuple(pairs.T)], brute)
    print(f"correlograms: {ours:.2f} s ({cpu:.2f} s of CPU); 10 pairs equal brute force: {equal}")
    if peer:
        from spikeinterface.core import NumpySorting
        from spikeinterface.postprocessing import compute_correlograms

        samples = [(train * 30_000).astype(np.int64) for train in simulation.trains]
        compute_correlograms(NumpySorting.from_unit_dict(dict(enumerate(samples[:2])), 30_000))
        sorting = NumpySorting.from_unit_dict(dict(enumerate(samples)), 30_000)
        start = time.perf_counter()
        compute_correlograms(sorting, window_ms=50, bin_ms=1)
        theirs = time.perf_counter() - start
        print(f"SpikeInterface: {theirs:.1f} s, {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    for name in ("spycon_20", "ren_20"):
        path = Path(sys.argv[1], "connectivity", name)
        accuracy(name, ntm.connectivity(f"{path}.nwb", truth=f"{path}_edges.csv"))
    network = synaptic_network(units=1000)
    command(network, "1,000 units over 600 s")
    correlograms(network, "--peer" in sys.argv)
    false_edges()
    if "--large" in sys.argv:
        command(synaptic_network(units=3000, duration=3600), "3,000 units over an hour")
