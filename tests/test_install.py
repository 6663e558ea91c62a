"""Computers unlike ours: a home that cannot be written, and Windows. See also .ci/install."""

import ast
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from ntm_nwb import errors
from ntm_nwb.caches import settle_caches
from ntm_nwb.cli.main import main
from ntm_nwb.simulate import independent_units

ROOT = Path(__file__).parents[1]
CACHES = ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "MPLCONFIGDIR")
POSIX_MODULES = {"fcntl", "grp", "pwd", "resource", "termios"}
posix = pytest.mark.skipif(os.name != "posix", reason="elsewhere every user has a cache folder")


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """Of a user whose home is a file, in which not even root can make a folder."""
    (tmp_path / "home").touch()
    own = {name: value for name, value in os.environ.items() if name not in CACHES}
    monkeypatch.setattr(os, "environ", own | {"HOME": str(tmp_path / "home")})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return os.environ


@posix
def test_libraries_get_a_cache_without_a_home(environment, tmp_path):
    code = "import ntm_nwb, pynwb, numba, matplotlib; print(numba.config.CACHE_DIR)"
    env = environment | {"TMPDIR": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert run.stderr == ""
    assert Path(run.stdout.strip()) == tmp_path / f"ntm_nwb-cache-{os.geteuid()}" / "numba"


@posix
def test_a_cache_that_others_can_write_is_not_used(environment, tmp_path):
    usual = tmp_path / f"ntm_nwb-cache-{os.geteuid()}"
    usual.mkdir()
    usual.chmod(0o777)
    settle_caches()
    used = Path(environment["XDG_CACHE_HOME"])
    assert used != usual and used.stat().st_mode & 0o777 == 0o700


def test_a_usable_home_is_left_alone(environment, tmp_path):
    environment["HOME"] = str(tmp_path)
    settle_caches()
    assert not environment.keys() & CACHES


@pytest.mark.parametrize("code_page", ["cp1252", "cp437", "ascii"])
def test_output_fits_any_code_page(tmp_path, code_page):
    independent_units(units=3, windows=50).save(tmp_path / "a−1→μ脳.nwb")
    run = CliRunner(charset=code_page).invoke(main, ["inspect", str(tmp_path / "a−1→μ脳.nwb")])
    assert run.exit_code == 0 and "a-1->u?.nwb" in run.stdout


def test_commands_are_quoted_for_the_shell_of_windows(monkeypatch):
    monkeypatch.setattr(errors, "os", SimpleNamespace(name="nt"))
    line = errors.command_line("ntm", r"C:\data\a.nwb", "b c.nwb", "--where", "depth>1")
    assert line == r'ntm C:\data\a.nwb "b c.nwb" --where "depth>1"'


def test_no_source_file_assumes_posix_or_an_encoding():
    for path in [*ROOT.glob("ntm_nwb/**/*.py"), *ROOT.glob("plugins/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.alias(name=name) | ast.ImportFrom(module=name):
                    assert name not in POSIX_MODULES, path
                case ast.Attribute(attr=name):
                    assert name not in ("fork", "sched_getaffinity", "sysconf", "SIGKILL"), path
                case ast.Constant(value=str(text)):
                    assert text != "fork" and not text.startswith(("/tmp", "/dev/", "/proc/")), path
                case ast.Call(func=ast.Attribute(attr="read_text" | "write_text", value=owner)):
                    assert "utf-8" in ast.unparse(node) or ast.unparse(owner) == "store", path
