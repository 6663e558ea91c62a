"""Wall time of every command and its Python verb, on a tiny, a usual and a tenfold input.

    python benchmarks/commands.py [UNITS ...]

The input is `memory_task`: 180 trials with a label, from 20, 200 and 2,000 units.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from whole_command import measure

import ntm_nwb as ntm

IMPORTS = "import dask.array, h5py, matplotlib.figure, numba, pynwb, scipy.stats, xarray"
TRIALS = {"windows": "trials", "bin": 0.1, "label": "frequency"}
ANALYSES = {
    "topics": ("topics", TRIALS),
    "synapses": ("connectivity", {}),
    "netrate": ("connectivity", {"method": "netrate"}),
    **{
        method: ("reduce", {"method": method, **TRIALS})
        for method in ("pca", "fa", "network", "tlsa", "pivae")
    },
}
MOST_UNITS = {"netrate": 200}  # it refuses more than 1,000


def seconds(work, *arguments, **options) -> float:
    began = perf_counter()
    work(*arguments, **options)
    return perf_counter() - began


def row(name: str, arguments: list, python: float | None = None) -> None:
    command, memory = measure(*arguments)
    verb = f"{python:7.2f} s" if python is not None else ""
    print(f"  {name:10} command {command:6.1f} s {memory:5.2f} GB   Python {verb}", flush=True)


def main(folder: Path, units: int, first: bool) -> None:
    source, output = folder / f"{units}.nwb", folder / f"{units}.ntm.nwb"
    simulation = ntm.simulate.memory_task(units=units)
    simulation.units["depth"] = 10.0 * np.arange(units)
    simulation.save(source)
    print(f"{units:,} units, {sum(map(len, simulation.trains)):,} spikes")
    row("inspect", ["inspect", source], seconds(lambda: ntm.open(source).survey))
    for name, (verb, options) in ANALYSES.items():
        if units > MOST_UNITS.get(name, units):
            continue
        if first:  # compiled code is cached, and modules are loaded
            getattr(ntm, verb)(source, **options)
        python = seconds(getattr(ntm, verb), source, **options)
        flags = [part for key, value in options.items() for part in (f"--{key}", value)]
        row(name, [verb, source, *flags, "-o", folder / f"{units}{name}.nwb"], python)
    topics, wiring = folder / f"{units}topics.nwb", folder / f"{units}synapses.nwb"
    python = seconds(ntm.transform, topics, source)
    row("transform", ["transform", topics, source, "-o", output], python)
    python = seconds(lambda: ntm.write_report(ntm.load(topics), folder / "page.html"))
    row("report", ["report", topics, "-o", folder / "page.html"], python)
    python = seconds(lambda: ntm.edge_table(ntm.load(wiring)["connectivity"]))
    row("export", ["export", wiring, "-o", folder / f"{units}.csv"], python)
    (folder / "p.toml").write_text('[[analysis]]\nrun = "reduce"\n')
    python = seconds(ntm.run, folder / "p.toml", source, folder / f"{units}a")
    row("run", ["run", folder / "p.toml", source, "-o", folder / f"{units}b"], python)


if __name__ == "__main__":
    imports = min(seconds(subprocess.run, [sys.executable, "-c", IMPORTS]) for _ in range(2))
    print(f"Importing the dependencies: {imports:.1f} s")
    row("plugins", ["plugins"])
    with tempfile.TemporaryDirectory() as scratch:
        for place, units in enumerate(map(int, sys.argv[1:] or (20, 200, 2000))):
            main(Path(scratch), units, not place)
