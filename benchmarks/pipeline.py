"""50 recordings on the local DANDI test server, two of them corrupt: killed halfway, and rerun.

python benchmarks/pipeline.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter, sleep

import pandas as pd
from whole_command import NTM

import ntm_nwb as ntm

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from dandi_server import DANDISET, serve

RECORDINGS, CORRUPT = 50, (7, 31)
PIPELINE = '[[analysis]]\nrun = "topics"\nruns = 10\n'


def stamps(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.ntm.nwb")}


def main(folder: Path) -> None:
    files, truths, out = {}, {}, folder / "out"
    for number in range(RECORDINGS):
        simulation = ntm.simulate.overlapping_groups(
            units=60, windows=2000, groups=3, size=10, boost=4, seed=number
        )
        simulation.save(path := folder / f"{number}.nwb")
        if number in CORRUPT:
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
        files[name := f"sub-{number:02}/session.nwb"] = path
        truths[name] = simulation.truth["member"]
    (folder / "p.toml").write_text(PIPELINE)
    command = [NTM, "run", folder / "p.toml", f"DANDI:{DANDISET}", "-o", out]
    with serve(files) as archive:
        how = {"env": os.environ | {"NTM_DANDI_API": archive.api}, "stdout": subprocess.DEVNULL}
        began, process = perf_counter(), subprocess.Popen(command, **how)
        while len(stamps(out)) < RECORDINGS // 2 and process.poll() is None:
            sleep(0.05)
        process.kill(), process.wait(), sleep(0.5)
        finished = stamps(out)
        print(f"Killed after {perf_counter() - began:.0f} s, with {len(finished)} finished")
        for name in ("Rerun", "Once more"):
            began, status = perf_counter(), subprocess.run(command, **how).returncode
            table = pd.read_csv(out / "recordings.csv")
            counts = table["status"].value_counts().to_dict()
            print(f"{name}: {perf_counter() - began:.0f} s, exit status {status}, {counts}")
    print(f"Finished results written again: {len(finished.items() - stamps(out).items())}")
    print("Failed:", *table[table["status"] == "failed"]["source"])
    right = 0
    for row in table[table["status"] != "failed"].itertuples():
        truth = truths["/".join(row.source.split("/")[-2:])]
        found = ntm.simulate.match_groups(truth, ntm.load(out / row.file)["topics"]["membership"])
        right += bool(found["precision"].mean() > 0.9)
    print(f"Results with their own recording's groups (average precision over 0.9): {right}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
