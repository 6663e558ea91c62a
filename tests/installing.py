"""Plugins installed as pip would leave them: a module beside its dist-info."""

import shutil
import sys
import tomllib
from contextlib import contextmanager

import pytest

from ntm_nwb.plugin.registry import registry


@contextmanager
def installed(site, *projects):
    """Install the folders that `ntm plugins new` wrote, by what their pyproject.toml says."""
    modules = []
    for folder in projects:
        settings = tomllib.loads((folder / "pyproject.toml").read_text())
        project = settings["project"]
        for package in settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
            modules.append((folder / package).name)
            shutil.copytree(folder / package, site / modules[-1])
        announce(site, project["name"], project["version"], project["entry-points"]["ntm_nwb"])
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", str(site))
        registry.cache_clear()
        # A command gets its plugins' flags when it is imported, which a user's process does anew.
        modules += [f"ntm_nwb.cli.{name}" for name in ("topics", "connectivity", "reduce")]
        for module in modules:
            patch.delitem(sys.modules, module, raising=False)
        try:
            yield
        finally:
            registry.cache_clear()
            for module in modules:
                sys.modules.pop(module, None)


def announce(site, name, version, points):
    info = site / f"{name.replace('-', '_')}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    lines = "".join(f"{key} = {module}\n" for key, module in points.items())
    (info / "entry_points.txt").write_text(f"[ntm_nwb]\n{lines}")
