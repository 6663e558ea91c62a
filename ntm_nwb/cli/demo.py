from pathlib import Path

import click
import xarray as xr

from ntm_nwb import simulate
from ntm_nwb.cli.output import Destination
from ntm_nwb.cli.terminal import say, show_table
from ntm_nwb.errors import NtmError
from ntm_nwb.recording.tasks import stage
from ntm_nwb.workflows.topics import topics


@click.command("demo")
@click.argument("folder", metavar="[DIR]", default="ntm-demo", type=click.Path(path_type=Path))
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Of the simulation and the fit."
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier demo in that folder.")
def command(folder: Path, seed: int, overwrite: bool) -> None:
    """Simulate the paper's experiment, analyse it, and compare found with planted.

    367 units along a probe through visual cortex, hippocampus and thalamus see sparse noise.
    The recording, the result and the report go into DIR, by default ntm-demo.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise NtmError(f"cannot make the folder {folder}: {error}.\nChoose another.") from error
    source = folder / "demo.nwb"
    if source.exists() and not overwrite:
        raise NtmError(f"{source} exists.\nReplace it with --overwrite, or give another folder.")
    destination = Destination(folder / "demo.ntm.nwb", "topics", overwrite)
    destination.check()

    def analyse() -> xr.Dataset:
        with stage("Simulating"):
            simulation = simulate.sparse_noise(seed=seed)
            simulation.save(source)
        result = topics(source, windows="sparse_noise", label="x,y", seed=seed)
        return result.assign(simulate.compare(simulation.truth, result).data_vars)

    result = destination.deliver(analyse)
    columns = {"planted_as": "planted", "planted_found_as": "found", "planted_topic": "topic"}
    table = result[list(columns)].rename(columns).to_dataframe().reset_index()
    table["recovered"] = ["yes" if right else "no" for right in result["planted_recovered"].values]
    say()
    show_table(table)
    destination.announce()
