"""Open and bin 1,000 units with 10 million spikes beside pynapple, and count streamed bytes.

python benchmarks/reading.py
"""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pynapple

import ntm_nwb as ntm

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from dandi_server import serve
from nwb_files import with_raw_data

UNITS, SPIKES, SECONDS, BIN, REPEATS = 1000, 10_000, 1000, 0.1, 9


def ours(path: Path) -> np.ndarray:
    return ntm.open(path).counts(bin=BIN).values


def theirs(path: Path) -> np.ndarray:
    file = pynapple.load_file(str(path))
    counts = file["units"].count(BIN).values
    file.close()
    return counts


def race(path: Path) -> None:
    """Turn and turn about, after a first run of each that compiles and fills the page cache."""
    mine, other = ours(path), theirs(path)
    whole = min(len(mine), len(other)) - 1
    print(f"counts that differ: {(mine[:whole] != other[:whole]).sum():,} of {mine[:whole].size:,}")
    for title, measure in (("again in one process", again), ("first call after import", first)):
        seconds = [[measure(tool, path) for tool in (ours, theirs)] for _ in range(REPEATS)]
        own, peer = np.median(seconds, 0)
        print(f"{title}: ntm {own:.2f} s, pynapple {peer:.2f} s, {peer / own:.1f} times as fast")


def again(tool: Callable[[Path], np.ndarray], path: Path) -> float:
    began = perf_counter()
    tool(path)
    return perf_counter() - began


def first(tool: Callable[[Path], np.ndarray], path: Path) -> float:
    """In a new process, which has imported both tools."""
    line = [sys.executable, __file__, tool.__name__, str(path)]
    return float(subprocess.run(line, capture_output=True, check=True).stdout)


def stream(path: Path, used: int, layout: str) -> None:
    with serve({path.name: path}) as archive:
        os.environ["NTM_DANDI_API"] = archive.api
        ntm.open(f"dandi://dandi/000409/{path.name}").counts("trials").compute()
    print(
        f"{layout}: fetched {archive.sent / 1e6:.2f} MB in {len(archive.requests)} requests, for "
        f"{used / 1e6:.2f} MB of spikes in a file of {path.stat().st_size / 1e6:.0f} MB"
    )


def main() -> None:
    rng = np.random.default_rng(0)
    trains = [np.sort(rng.uniform(0, SECONDS, SPIKES)) for _ in range(UNITS)]
    with TemporaryDirectory() as folder:
        path = Path(folder) / "session.nwb"
        used = with_raw_data(path, trains, 200)
        race(path)
        stream(path, used, "contiguous")
        stream(path, with_raw_data(path, trains, 200, chunk=10_000), "gzip chunks")


if __name__ == "__main__":
    if sys.argv[1:]:
        import ntm_nwb.sources

        print(again({"ours": ours, "theirs": theirs}[sys.argv[1]], Path(sys.argv[2])))
    else:
        main()
