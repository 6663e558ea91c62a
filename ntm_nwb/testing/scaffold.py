"""Write a package with a small working plugin, for an author to start from."""

import keyword
import re
import sys
from importlib.metadata import distributions
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from textwrap import indent

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.registry import registry

COMMANDS = {
    "words": ("ntm topics", "--words"),
    "topics": ("ntm topics", "--method"),
    "connectivity": ("ntm connectivity", "--method"),
    "reducer": ("ntm reduce", "--method"),
}
GROUPS = """\
simulation = ntm.simulate.overlapping_groups(units=60, windows=2000, groups=3, size=10, boost=4)
result = ntm.topics(simulation.recording, $keyword="$name", runs=20)
reliable = result.sel(topic=result["reliable"])
found = ntm.simulate.match_groups(simulation.truth["member"], reliable["membership"])
assert found["precision"].mean() > 0.8  # a group that is missed counts as 0"""
PLANTED = {
    "words": GROUPS,
    "topics": GROUPS,
    "connectivity": """\
simulation = ntm.simulate.synaptic_network(units=20, inhibitory=0, strength=0.1)
result = ntm.connectivity(simulation.recording, method="$name", truth=simulation.truth)
assert result["mcc"] > 0.7  # chance is 0""",
    "reducer": """\
recording = ntm.simulate.five_colours(units=50, trials=1000).recording
options = {"windows": "trials", "label": "colour", "components": 4, "holdout": 0.2}
result = ntm.reduce(recording, method="$name", **options)
assert result["decoding_score"].item() > 0.6  # chance is 0.2""",
}


def write_package(name: str, kind: str, parent: Path = Path()) -> Path:
    """Make the folder ``name`` in ``parent``, and return the file that holds the method."""
    folder, module = parent / name, name.replace("-", "_")
    _check_name(name, module, folder)
    command, option = COMMANDS[kind]
    values = {
        "name": name,
        "kind": kind,
        "module": module,
        "flag": name.replace("_", "-"),
        "cls": f"{module}_{kind}".title().replace("_", ""),
        "command": command,
        "option": option,
        "keyword": option[2:],
    }
    values["planted"] = indent(Template(PLANTED[kind]).substitute(values), "    ")
    method = folder / "src" / module / "__init__.py"
    sources = {
        folder / "pyproject.toml": "pyproject.toml",
        folder / "README.md": "README.md",
        method: f"{kind}.py",
        folder / "tests" / f"test_{module}.py": "test.py",
    }
    try:
        for path, source in sources.items():
            template = files(__package__).joinpath("templates", f"{source}.in").read_text("utf-8")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(template).substitute(values), "utf-8")
    except OSError as error:
        raise NtmError(f"cannot write {folder}: {error}.\nRun this in another folder.") from error
    return method


def _check_name(name: str, module: str, folder: Path) -> None:
    if len(name) > 40 or not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise NtmError(
            f'"{name}" cannot name a plugin.\nUse up to 40 lower-case letters and digits, with a '
            "letter first and single - or _ between them, as in my-method."
        )
    if folder.exists() or folder.is_symlink():
        raise NtmError(f"{folder} exists.\nMove it, or choose another name.")
    # Dashes and underscores give the same flags, and the same package to pip.
    plugins = {entry.name.replace("-", "_"): entry for entry in registry().entries}
    packages = {re.sub(r"[-_.]+", "_", str(one.name)).lower() for one in distributions()}
    if entry := plugins.get(module):
        cause = f'is taken by the {entry.kind} plugin "{entry.name}" of {entry.package}'
    elif keyword.iskeyword(module):
        cause = "is a keyword of Python, so it could not be imported"
    elif module in {*sys.stdlib_module_names, *sys.modules} or find_spec(module):
        cause = f"would shadow the module {module}"
    elif module in packages:
        cause = "would replace the installed package of that name"
    else:
        return
    raise NtmError(f'"{name}" {cause}.\nChoose another name, such as my-{name}.')
