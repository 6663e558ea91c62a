"""A small result file of each kind, as each release wrote it. All data are simulated.

Run this file once, just before a release. It writes the archive of the installed version.
Every name that a user could choose holds markup, which a report must show as text.
"""

import json
import tarfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel
import numpy as np
from packaging.version import Version

import ntm_nwb as ntm
from ntm_nwb.simulate.simulation import spike_trains
from wired import connect

RELEASES = Path(__file__).parent / "store" / "releases"
MARKUP = "<s>&amp;$_"
LABEL, SPEED = f"cue{MARKUP}", f"speed{MARKUP}"
UNITS, STEPS, STEP = 15, 4, 0.25


def archives():
    """From the oldest release to the latest."""
    return sorted(RELEASES.glob("*.tar.xz"), key=lambda one: Version(one.name[: -len(".tar.xz")]))


def contents(archive):
    with tarfile.open(archive) as packed:
        return {member.name: packed.extractfile(member).read() for member in packed}


def unpack(archive, folder):
    for name, content in contents(archive).items():
        (folder / name).write_bytes(content)
    return folder


def checksums(result):
    """Of the attributes and of each variable. They depend on no library's types."""

    def checksum(*parts):
        text = json.dumps(parts, sort_keys=True, default=lambda value: np.asarray(value).tolist())
        return zlib.crc32(text.encode())

    sums = {
        name: checksum(one.dims, one.values, one.attrs) for name, one in result.variables.items()
    }
    return sums | {"": checksum(result.attrs)}


def apply(fitted, folder):
    """A stored model on the stored data in ``folder``, which no fit has seen."""
    if "voxel" in fitted.dims:
        return ntm.transform(fitted, folder / "later.nii.gz")
    spikes = np.load(folder / "later.npy")
    return ntm.transform(fitted, _recording([spikes[spikes[:, 0] == n, 1] for n in range(UNITS)]))


def _recording(trains, **tables):
    units = {
        "id": [f"{MARKUP}{unit}" for unit in range(UNITS)],
        "region": np.repeat([f"{name}{MARKUP}" for name in "ABC"], UNITS // 3),
        "depth": 40.0 * np.arange(UNITS),
    }
    return ntm.from_spikes(trains, units=units, tables=tables, name=f"session{MARKUP}.nwb")


def session(trials, seed=0):
    """Spike trains and their trials. Each cue drives five units, and three pairs are connected."""
    rng = np.random.default_rng(seed)
    cue = rng.permutation(trials) % 3
    driven = cue[:, None, None] == np.arange(UNITS) // 5
    course = np.sin(np.linspace(0.6, 2.6, STEPS))[:, None]
    rates = (2 + 14 * driven * course).reshape(-1, UNITS)
    trains = connect(spike_trains(STEP * rates, STEP, rng), [(0, 7), (6, 12), (11, 2)], 0.3)
    start = STEPS * STEP * np.arange(trials)
    return trains, {
        "start_time": start,
        "stop_time": start + STEPS * STEP,
        LABEL: np.array([f"{name}{MARKUP}" for name in ("left", "right", "none")])[cue],
        SPEED: (cue + rng.random(trials)).round(1),
    }


def _analyses(folder):
    later = session(8, seed=1)[0]
    np.save(folder / "later.npy", np.float32([(n, t) for n in range(UNITS) for t in later[n]]))
    trains, trials = session(90)
    recording = _recording(trains, trials=trials)
    cut = {"windows": "trials", "bin": STEP, "label": [LABEL, SPEED]}
    yield "topics", ntm.topics(recording, runs=4, **cut)
    for method in ("synapses", "netrate"):
        yield method, ntm.connectivity(recording, method=method)
    for method in ("pca", "fa", "pivae", "network"):
        cut["label"] = [LABEL] if method == "network" else [LABEL, SPEED]
        yield method, ntm.reduce(recording, method=method, components=2, holdout=0.3, **cut)
    recall = ntm.simulate.free_recall((8, 8, 4), sources=4, topics=3, lists=4, length=12)
    runs = recall.save(folder / "recall")
    nibabel.save(nibabel.load(runs[-1]).slicer[..., :12], folder / "later.nii.gz")
    words = {"label": "word", "vectors": recall.vectors, "holdout": 0.3}
    yield "tlsa", ntm.reduce(runs[:-1], method="tlsa", components=4, **words)


def write_release(folder):
    sums = {}
    for kind, fitted in _analyses(folder):
        results = {"fitted": fitted} | (
            {} if "edge" in fitted else {"applied": apply(fitted, folder)}
        )
        for name, result in results.items():
            ntm.save(result, folder / f"{kind}.nwb", name)
        sums[f"{kind}.nwb"] = {name: checksums(result) for name, result in results.items()}
    (folder / "checksums.json").write_text(json.dumps(sums), encoding="utf-8")
    with tarfile.open(RELEASES / f"{ntm.__version__}.tar.xz", "w:xz") as packed:
        for path in sorted(filter(Path.is_file, folder.iterdir())):
            packed.add(path, path.name)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        write_release(Path(scratch))
