"""Low-rank networks on real rates and on the memory task; PCA and factor analysis at scale.

    NTM_TEST_DATA=DIR python benchmarks/network.py [rates] [rank] [speed] [scale]

Without arguments it runs all four. Times are CPU seconds.
"""

import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import dask
import dask.array as da
import numpy as np
import psutil
import xarray as xr
from sklearn import decomposition
from threadpoolctl import threadpool_limits

import ntm_nwb as ntm
from ntm_linear import PCA, FactorAnalysis

TRIALS = {"windows": "trials", "bin": 0.05, "label": "frequency", "holdout": 0.1}


def timed(function, *arguments, **options):
    began = process_time()
    return function(*arguments, **options), process_time() - began


def rates() -> None:
    folder = Path(os.environ["NTM_TEST_DATA"]) / "rates"
    motor, memory = np.load(folder / "motor_cortex.npz"), np.load(folder / "pfc_memory.npz")
    both = memory["rates"].mean(0)
    for name, values, step in [
        ("motor_cortex", motor["rates"], 0.01),
        ("pfc_memory from time 0", both[:, memory["time"] > -0.01], 0.05),
        ("pfc_memory from before the cue", both, 0.05),
    ]:
        for rank in (5, 12):
            options = {"method": "network", "step": step, "components": rank}
            refined, seconds = timed(ntm.reduce, values, **options)
            paper = ntm.reduce(values, network_refine=False, **options)
            ours, theirs = (float(one.free_run_r2 / one.pca_r2) for one in (refined, paper))
            print(
                f"{name}, rank {rank}: {ours:.3f} of PCA in {seconds:.1f} s; unrefined {theirs:.2f}"
            )


def rank() -> None:
    for task in ({}, {"trials": 60}, {"gain_noise": 0.5}, {"depth": 0.6}, {"depth": 0}):
        recordings = (ntm.simulate.memory_task(seed=seed, **task).recording for seed in range(5))
        results = (ntm.reduce(one, method="network", **TRIALS) for one in recordings)
        print(
            f"memory_task({task}): ranks", dict(Counter(int(one.supported_rank) for one in results))
        )


def speed(windows: int = 18_000, units: int = 5_000, components: int = 10) -> None:
    """Beside scikit-learn, on one core, on counts whose weakest factor is near the noise."""
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((windows, components)) * np.geomspace(0.2, 0.02, components)
    counts = np.empty((windows, units), np.float32)
    for block in np.array_split(counts, 20, axis=1):
        drive = latent @ rng.standard_normal((components, block.shape[1]))
        block[:] = rng.poisson(rng.lognormal(-0.8, 0.5, block.shape[1]) * (1 + drive).clip(0))
    blocks = da.from_array(counts, (-1, 128), name=False)
    activity = xr.DataArray(blocks, dims=("window", "unit"), attrs={"counts": True})

    def explained(loading, _):
        return f"variance {(counts @ loading.T.astype(np.float32)).var(0, dtype=float).sum():.3f}"

    def likelihood(loading, private):
        weights = loading / private
        inner = np.eye(components) + weights @ loading.T
        shared = np.linalg.solve(
            inner, np.cov((counts @ weights.T.astype(np.float32)).T, bias=True)
        )
        cost = np.log(private).sum() + np.linalg.slogdet(inner)[1] - np.trace(shared)
        return f"log-likelihood {-(cost + (counts.var(0, dtype=float) / private).sum()) / 2:.3f}"

    for ours, peer, quality in [
        (PCA, decomposition.PCA(components, random_state=0), explained),
        (FactorAnalysis, decomposition.FactorAnalysis(components), likelihood),
    ]:
        with threadpool_limits(1), dask.config.set(scheduler="synchronous"):
            fit = ours(components=components).fit(activity, xr.Dataset(), rng)
            state, seconds = timed(fit.compute)
            _, theirs = timed(peer.fit, counts)
        private = state["private_variance"].values if ours.factors else None
        print(
            f"{ours.__name__}: {seconds:.2f} s, {quality(state.loading.values, private)}; "
            f"scikit-learn {theirs:.2f} s ({theirs / seconds:.1f}×), "
            f"{quality(peer.components_, getattr(peer, 'noise_variance_', None))}"
        )


def scale() -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "large.nwb"
        with ProcessPoolExecutor(1) as other:  # whose memory then does not count
            other.submit(_simulate, path).result()
        _large(ntm.open(path))


def _simulate(path: Path) -> None:
    ntm.simulate.memory_task(units=10_000, trials=1029, rate=4.4).save(path)


def _large(recording: ntm.Recording) -> None:
    """10,000 units for an hour, with 180 million spikes held in memory."""
    recording.counts().data.sum().compute()  # reads the spikes
    process = psutil.Process()
    print(f"with the spikes: {process.memory_info().rss / 1e9:.2f} GB")
    for method, options in [
        ("pca", {}),
        ("network", {}),
        ("network", TRIALS | {"bin": 0.1}),
    ]:
        with ThreadPoolExecutor(1) as pool:
            run, peak = pool.submit(timed, ntm.reduce, recording, method=method, **options), 0
            while wait([run], timeout=0.01).not_done:
                peak = max(peak, process.memory_info().rss)
        result, seconds = run.result()
        size = result.sizes["component"]
        print(f"{method} {options}: {size} components, {seconds:.0f} s, peak {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rates, rank, speed, scale)}
    for name in sys.argv[1:] or parts:
        parts[name]()
