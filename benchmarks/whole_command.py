"""Time and memory of `ntm topics`, start to report, beside tomotopy fits of the same words.

    python benchmarks/whole_command.py [--large]

--large adds a small and two large recordings, through the CLI and through Python.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter, sleep

import psutil
from peers import fit_tomotopy

import ntm_nwb as ntm

NTM = shutil.which("ntm", path=Path(sys.executable).parent)


def measure(*arguments, **environment) -> tuple[float, float]:
    """Seconds and peak GB of a command."""
    began, peak = perf_counter(), 0
    process = psutil.Popen(
        [NTM, *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        sleep(0.005)
    if process.returncode:
        sys.exit(f"ntm {arguments} failed")
    return perf_counter() - began, peak / 1e9


def main(folder: Path) -> None:
    source, output = folder / "demo.nwb", ["-o", folder / "out.nwb", "--overwrite"]
    ntm.simulate.sparse_noise().save(source)
    command = ["topics", source, "--windows", "sparse_noise", "--label", "x,y", *output]
    _, peer = fit_tomotopy(ntm.words(source, windows="sparse_noise").values, 20, 0)
    print(f"tomotopy, one fit: {peer:.1f} s; the limit is three: {3 * peer:.1f} s")
    for run in ("first run, which compiles", "later run"):
        seconds, memory = measure(*command, NUMBA_CACHE_DIR=str(folder / "compiled"))
        print(f"ntm topics, {run}: {seconds:.1f} s ({seconds / peer:.2f} fits), {memory:.2f} GB")
    print(f"ntm --help: {min(measure('--help')[0] for _ in range(5)):.3f} s")
    if "--large" in sys.argv:
        for units, windows in [(20, 3_000), (367, 100_000), (3_000, 20_000)]:
            size = min(28, units // 4)
            simulation = ntm.simulate.overlapping_groups(
                units=units, windows=windows, size=size, groups=min(12, units // 10)
            )
            simulation.save(source)
            seconds, memory = measure("topics", source, *output)
            began = perf_counter()
            result = ntm.topics(source)
            python = perf_counter() - began
            found = ntm.simulate.match_groups(simulation.truth["member"], result["membership"])
            print(
                f"{units:,} units x {windows:,} windows: command {seconds:.1f} s, {memory:.2f} GB; "
                f"ntm.topics {python:.1f} s; average precision {found['precision'].mean():.2f}"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
