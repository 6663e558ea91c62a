import re
from pathlib import Path

import click
import pandas as pd
import xarray as xr

import ntm_nwb as ntm
from ntm_nwb import store
from ntm_nwb.cli.terminal import say
from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.report.latents.downloads import by_window
from ntm_nwb.report.latents.view import Latents
from ntm_nwb.report.spreadsheet import as_csv
from ntm_nwb.report.wording import counted
from ntm_nwb.store.atomic import writable
from ntm_nwb.store.edges import has_edges
from ntm_nwb.workflows.edges import edge_table, to_networkx

EDGES, LATENTS, MAPS = "edges", "latents", "source maps"
HOLDS = {".csv": [EDGES, LATENTS], ".graphml": [EDGES], ".nii": [MAPS], ".nii.gz": [MAPS]}
MAKERS = {EDGES: "ntm connectivity", LATENTS: "ntm reduce", MAPS: "ntm reduce --method tlsa"}
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@click.command("export")
@click.argument("file", metavar="RESULT.nwb", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="The file to write: .csv for edges or else latents, .graphml for edges, .nii or .nii.gz "
    "for source maps.",
)
@click.option("--result", "name", metavar="NAME", help="Which result, where several would do.")
@click.option("--overwrite", is_flag=True, help="Replace a file that exists.")
def command(file: Path, output: Path, name: str | None, overwrite: bool) -> None:
    """Write the edges, latents or source maps of a result file for other tools.

    \b
    ntm export session.ntm.nwb -o edges.csv
    ntm export session.ntm.nwb -o edges.graphml --result connectivity
    ntm export session.ntm.nwb -o latents.csv --result latents
    ntm export bold.ntm.nwb -o maps.nii.gz
    """
    ending = next((one for one in HOLDS if output.name.lower().endswith(one)), None)
    if ending is None:
        raise NtmError(
            f"no format is known for {output}.\nEnd the name in one of: {listing(HOLDS)}"
        )
    if writable(output).exists() and not overwrite:
        raise NtmError(f"{output} exists.\nChoose another -o, or replace it with --overwrite.")
    kind, result = _chosen(file, name, HOLDS[ending])
    if kind == MAPS:
        ntm.save_maps(result, output)
        say(f"Source maps: {output}")
        return
    table = edge_table(result) if kind == EDGES else pd.DataFrame(by_window(Latents(result)))
    text = as_csv(table) if ending == ".csv" else _graphml(result)
    with store.atomic_write(output) as temporary:
        temporary.write_bytes(text.encode(errors="replace"))  # line endings stay as they are
    say(f"{counted(len(table), 'putative edge' if kind == EDGES else 'window')}: {output}")


def contents(result: xr.Dataset) -> list[str]:
    """What can be exported of a result, the most particular first."""
    held = {MAPS: "center" in result, EDGES: has_edges(result), LATENTS: bool(Latents(result))}
    return [kind for kind, there in held.items() if there]


def _chosen(file: Path, name: str | None, wanted: list[str]) -> tuple[str, xr.Dataset]:
    """The first of the wanted kinds that the file has, and the result that has it."""
    results = store.load(file)
    if name is not None and name not in results:
        raise NtmError(
            f'no result "{name}" in {file}.\n'
            f"It has: {listing(results)}.{suggestion(name, results, '--result')}"
        )
    for kind in wanted:
        suited = [key for key in results if name in (None, key) and kind in contents(results[key])]
        if len(suited) > 1:
            raise NtmError(
                f"{file} has {len(suited)} results with {kind}: {listing(suited)}.\n"
                "Choose one with --result NAME."
            )
        if suited:
            return kind, results[suited[0]]
    what = file if name is None else f'the result "{name}"'
    raise NtmError(
        f"{what} has no {' or '.join(wanted)}.\nGive a result of "
        f"{' or '.join(MAKERS[kind] for kind in wanted)}. Other tables are in the report, under "
        "Downloads."
    )


def _graphml(result: xr.Dataset) -> str:
    import networkx as nx

    lines = nx.generate_graphml(to_networkx(result), prettyprint=True, named_key_ids=True)
    return NOT_XML.sub("?", "\n".join(['<?xml version="1.0" encoding="utf-8"?>', *lines, ""]))
