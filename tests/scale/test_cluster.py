"""Threads, and a real cluster of two processes."""

import os
import sys
import warnings

import dask
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

import ntm_nwb as ntm
from ntm_nwb.workflows import cluster as checks

pytestmark = pytest.mark.usefixtures("in_parts")
QUICK = {"runs": 3, "topics": 4}


@pytest.fixture(scope="module")
def address():
    # Workers that were started by hand have as many BLAS threads as cores.
    threads = {"distributed.nanny.pre-spawn-environ.OPENBLAS_NUM_THREADS": 2}
    with (
        dask.config.set(threads),
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit="2GB", dashboard_address=None
        ) as cluster,
    ):
        yield cluster.scheduler_address


@pytest.fixture
def client(address):
    with Client(address) as client:
        yield client


@pytest.mark.parametrize(
    ("analyse", "options"),
    [
        (ntm.topics, QUICK),
        (ntm.connectivity, {"where": "id<12"}),
        (ntm.reduce, {"components": 3}),
    ],
)
def test_one_thread_two_threads_and_a_cluster_agree(source, address, analyse, options):
    recording, results = ntm.open(source), []  # one recording serves all venues
    for how in ({"scheduler": address}, {}, {}):
        with dask.config.set(num_workers=max(len(results), 1)):
            results.append(analyse(recording, **options, **how))
    assert results[0].identical(results[1]) and results[0].identical(results[2])
    if analyse is not ntm.connectivity:
        there = ntm.transform(results[0], recording, scheduler=address)
        assert there.identical(ntm.transform(results[0], recording))


def test_graphs_hold_no_spikes_of_a_file_or_a_phy_folder(groups, source, client, tmp_path):
    samples = [(train * 30_000).astype(np.uint64) for train in groups.trains]
    order = np.argsort(np.concatenate(samples))
    np.save(tmp_path / "spike_times.npy", np.concatenate(samples)[order])
    clusters = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    np.save(tmp_path / "spike_clusters.npy", clusters[order])
    (tmp_path / "params.py").write_text("sample_rate = 30000")
    limit = {"distributed.admin.large-graph-warning-threshold": len(order)}  # a byte a spike
    with dask.config.set(limit), warnings.catch_warnings():
        warnings.filterwarnings("error", "Sending large graph")
        for place in (source, tmp_path):
            assert ntm.open(place).counts(bin=10).sum() == pytest.approx(len(order), rel=0.05)
        with pytest.raises(UserWarning, match="large graph"):
            groups.recording.counts(bin=10)


def test_a_worker_that_lacks_a_plugin_is_named(source, client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("import ntm_lda\nclass Mine(ntm_lda.LDA): pass")
    monkeypatch.syspath_prepend(tmp_path)
    first, second = sorted(client.nthreads())
    client.run(lambda folder: sys.path.append(folder), str(tmp_path), workers=[first])
    stages = set()
    with (
        ntm.progress(lambda stage, done, total: stages.add(stage)),
        pytest.raises(ntm.NtmError, match=f'worker {second} lacks the plugin "Mine"') as error,
    ):
        ntm.topics(source, method=__import__("only_here").Mine())
    del sys.modules["only_here"]
    assert first not in str(error.value) and not stages


def test_workers_without_ntm_or_with_another_version_are_named(source, client, monkeypatch):
    def hide(hidden):
        modules = sys.modules
        modules["kept"] = modules.pop("kept", None) or __import__("ntm_nwb.errors").errors
        modules["ntm_nwb.errors"] = None if hidden else modules.pop("kept")

    worker = min(client.nthreads())
    client.run(hide, True, workers=[worker])
    try:
        with pytest.raises(ntm.NtmError, match=f"worker {worker} lacks ntm_nwb"):
            ntm.reduce(source)
    finally:
        client.run(hide, False, workers=[worker])
    monkeypatch.setattr(checks, "version", lambda package: "99")
    with pytest.raises(ntm.NtmError, match=f"worker {worker} has version .* computer has 99"):
        ntm.connectivity(source)


def test_the_memory_that_counts_is_a_workers(source, client):
    with pytest.raises(ntm.NtmError, match=r"exhaust memory.*and worker tcp.* has 2.0 GB"):
        ntm.topics(source, runs=10_000, topics=192)


def test_a_worker_killed_in_mid_run_changes_nothing_and_progress_shows(source, client):
    pids = client.run(os.getpid)
    victims, steps = [psutil.Process(min(pids.values()))], set()

    def listen(stage, done, total):
        steps.add(0 < done < total)
        if stage == "Searching shifted copies" and victims:
            victims.pop().kill()

    with ntm.progress(listen):
        result = ntm.topics(source, **QUICK)
    assert not victims and client.run(os.getpid) != pids
    assert True in steps
    with dask.config.set(scheduler="threads"):
        assert result.identical(ntm.topics(source, **QUICK))
