"""The manual builds without a broken link, and its references are whole."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import ntm_nwb as ntm
from ntm_nwb.cli.main import main

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pytest.importorskip("sphinx")
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", "docs", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    pages = folder.rglob("*.html")
    return {page.relative_to(folder).as_posix(): page.read_text("utf-8") for page in pages}


def test_nothing_is_loaded_from_another_host(site):
    loads = r"<(?:script|link|img|iframe)\b[^>]*\b(?:src|href)=\"(?:https?:)?//"
    assert "index.html" in site
    assert [name for name, page in site.items() if re.search(loads, page)] == []


def test_every_command_and_flag_is_in_the_reference(site):
    page = site["reference/cli.html"]
    for name in main.list_commands(None):
        assert f'id="ntm-{name}"' in page
        flags = {flag for one in main.get_command(None, name).params for flag in one.opts}
        assert {flag for flag in flags if flag[0] == "-"} <= set(re.findall(r"-[\w-]+", page))


def test_every_public_name_is_in_the_reference(site):
    public = set(dir(ntm)) - {"simulate", "__version__"}
    for page, names in {"python": public, "simulate": ntm.simulate.__all__}.items():
        assert set(names) <= set(re.findall(r"<h\d>(\w+)", site[f"reference/{page}.html"]))


def test_every_type_and_field_is_in_the_reference(site):
    schema = (ROOT / "schemas/ndx-ntm.extensions.yaml").read_text("utf-8")
    names = re.findall(r"- (?:name|neurodata_type_def): (\w+)", schema)
    assert (
        names and [name for name in names if f">{name}<" not in site["reference/schema.html"]] == []
    )
