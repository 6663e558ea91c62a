import re
from pathlib import Path

import click
import xarray as xr

import ntm_nwb as ntm
from ntm_nwb import store
from ntm_nwb.cli.terminal import say
from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.report.spreadsheet import as_csv
from ntm_nwb.report.wording import counted
from ntm_nwb.store.atomic import writable
from ntm_nwb.store.edges import has_edges
from ntm_nwb.workflows.edges import edge_table, to_networkx

HOLDS = {".csv": "edges", ".graphml": "edges", ".nii": "source maps", ".nii.gz": "source maps"}
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@click.command("export")
@click.argument("file", metavar="RESULT.nwb", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="The file to write: .csv or .graphml for edges, .nii or .nii.gz for source maps.",
)
@click.option("--result", "name", metavar="NAME", help="Which result, where several would do.")
@click.option("--overwrite", is_flag=True, help="Replace a file that exists.")
def command(file: Path, output: Path, name: str | None, overwrite: bool) -> None:
    """Write the edges or the source maps of a result file for other tools.

    \b
    ntm export session.ntm.nwb -o edges.csv
    ntm export session.ntm.nwb -o edges.graphml --result connectivity
    ntm export bold.ntm.nwb -o maps.nii.gz
    """
    ending = next((one for one in HOLDS if output.name.lower().endswith(one)), None)
    if ending is None:
        raise NtmError(
            f"no format is known for {output}.\nEnd the name in one of: {listing(HOLDS)}"
        )
    if writable(output).exists() and not overwrite:
        raise NtmError(f"{output} exists.\nChoose another -o, or replace it with --overwrite.")
    result = _chosen(file, name, HOLDS[ending])
    if HOLDS[ending] == "source maps":
        ntm.save_maps(result, output)
        say(f"Source maps: {output}")
        return
    table = edge_table(result)
    text = as_csv(table) if ending == ".csv" else _graphml(result)
    with store.atomic_write(output) as temporary:
        temporary.write_bytes(text.encode(errors="replace"))  # line endings stay as they are
    say(f"{counted(len(table), 'putative edge')}: {output}")


def _chosen(file: Path, name: str | None, wanted: str) -> xr.Dataset:
    results = store.load(file)
    if name is not None and name not in results:
        raise NtmError(
            f'no result "{name}" in {file}.\n'
            f"It has: {listing(results)}.{suggestion(name, results, '--result')}"
        )
    suited = [
        key
        for key, result in results.items()
        if name in (None, key) and (has_edges(result) if wanted == "edges" else "center" in result)
    ]
    if not suited:
        maker = "ntm connectivity" if wanted == "edges" else "ntm reduce, on volumes,"
        what = file if name is None else f'the result "{name}"'
        raise NtmError(f"{what} has no {wanted}.\nGive a result that {maker} wrote.")
    if len(suited) > 1:
        raise NtmError(
            f"{file} has {len(suited)} results with {wanted}: {listing(suited)}.\n"
            "Choose one with --result NAME."
        )
    return results[suited[0]]


def _graphml(result: xr.Dataset) -> str:
    import networkx as nx

    lines = nx.generate_graphml(to_networkx(result), prettyprint=True, named_key_ids=True)
    return NOT_XML.sub("?", "\n".join(['<?xml version="1.0" encoding="utf-8"?>', *lines, ""]))
