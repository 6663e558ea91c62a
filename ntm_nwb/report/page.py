"""Chapters as one HTML page that needs nothing else."""

import base64
import re
from collections.abc import Mapping
from importlib.metadata import version

import jinja2
import xarray as xr

from ntm_nwb.report.blocks import Picture, Tag
from ntm_nwb.report.canvas import as_svg, styled
from ntm_nwb.report.contents import chapter
from ntm_nwb.report.latents.comparison import comparison
from ntm_nwb.report.palette import region_names
from ntm_nwb.report.provenance import Provenance
from ntm_nwb.report.spreadsheet import as_csv
from ntm_nwb.report.wording import joined, shorten


def render(results: Mapping[str, xr.Dataset]) -> str:
    regions = sorted({name for result in results.values() for name in region_names(result)})
    chapters = {name: chapter(result, regions) for name, result in results.items()}
    sources = dict.fromkeys(Provenance.of(result).source.name for result in results.values())
    anchors = {name: f"r{place}-top" for place, name in enumerate(results, 1)}
    cited = (citation for one in chapters.values() for citation in one.citations)
    return fill(
        "page.html",
        title=joined((shorten(name, 70) for name in sources if name), 3) or "Results",
        opening=comparison(results, anchors),
        chapters=chapters,
        references=dict.fromkeys(cited),
    )


def fill(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ntm_nwb.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        kind=lambda block: type(block).__name__.lower(),
        image=_image,
        csv=lambda frame: _address("text/csv;charset=utf-8", as_csv(frame)),
        shorten=shorten,
        unbroken=lambda text: re.sub(r"\b([pq]) ([<=≥]) ", "\\1\u00a0\\2\u00a0", text),
    )
    environment.tests["tag"] = lambda cell: isinstance(cell, Tag)
    with styled():
        page = environment.get_template(template).render(version=version("ntm_nwb"), **values)
    return page.encode(errors="replace").decode()  # a file's name need not be valid Unicode


def _image(picture: Picture) -> str:
    return _address("image/svg+xml", as_svg(picture.draw()))


def _address(media_type: str, text: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(text.encode(errors='replace')).decode()}"
