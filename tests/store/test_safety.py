import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
import xarray as xr

from ntm_nwb import store
from ntm_nwb.errors import NtmError

SMALL = xr.Dataset({"v": ("x", [1, 2])})
PRELUDE = """
import os, resource, signal, sys
import numpy as np, xarray as xr
from ntm_nwb import store
path = sys.argv[1]
result = xr.Dataset({"v": ("x", np.random.default_rng(0).random(200_000))})
"""


def start(code, *arguments):
    command = [sys.executable, "-c", PRELUDE + code, *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


@pytest.fixture
def old(path):
    return store.save(SMALL, path, "old").read_bytes()


def test_processes_and_threads_lose_nothing(path):
    code = "print(flush=True); input()\nfor i in 'abc': store.save(result, path, sys.argv[2] + i)"
    writers = [start(code, path, who) for who in "pq"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: store.save(SMALL, path, name), "uvwxyz"))
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [("", 0)] * 2
    assert set(store.load(path)) == {"pa", "pb", "pc", "qa", "qb", "qc", *"uvwxyz"}
    assert list(path.parent.iterdir()) == [path]


def test_of_two_writers_of_one_name_the_second_is_refused(path):
    with ThreadPoolExecutor(2) as pool:
        attempts = [pool.submit(store.save, SMALL, path) for _ in range(2)]
    assert {type(attempt.exception()) for attempt in attempts} == {type(None), NtmError}


def test_the_lock_excludes_although_its_file_comes_and_goes(path):
    def count(_):
        with store.atomic_write(path) as temporary:
            number = int(path.read_text())
            time.sleep(0.001)
            temporary.write_text(str(number + 1))

    store.write_text(path, "0")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(count, range(100)))
    assert path.read_text() == "100"


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError])
def test_a_failure_while_streaming_changes_nothing(failure, path, old):
    def fail(block):
        raise failure

    lazy = da.zeros(10_000, chunks=1000).map_blocks(fail, meta=np.zeros(0))
    for target in (path, path.with_name("new.nwb")):
        with pytest.raises(failure):
            store.save(xr.Dataset({"v": ("x", lazy)}), target)
    assert path.read_bytes() == old
    assert list(path.parent.iterdir()) == [path]


def test_the_next_writer_clears_up_after_a_killed_one(path, old):
    kill = "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)\nstore.save(result, path)"
    writer = start(kill, path)
    writer.communicate()
    assert writer.returncode == -signal.SIGKILL
    assert path.read_bytes() == old
    assert list(path.parent.glob("*.nwb")) == [path]
    store.save(SMALL, path, "next")
    assert list(store.load(path)) == ["old", "next"]
    assert list(path.parent.iterdir()) == [path]


def test_a_full_disk_gives_a_message_and_changes_nothing(path, old):
    # A limit on file size fails a write part of the way through, as a full disk does.
    code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
for store.writing.LARGEST_IN_MEMORY in (10**9, 0):
    try:
        store.save(result, path)
    except ValueError as error:
        print(error)
"""
    writer = start(code, path)
    output, errors = writer.communicate()
    assert (output.count("free space"), errors, writer.returncode) == (2, "", 0)
    assert path.read_bytes() == old
    assert list(path.parent.iterdir()) == [path]


@pytest.fixture
def into(source, topics_of, tmp_path_factory):
    """Starts code that has ``add(name)``, which saves into the source, and ``whole()``."""
    saved = store.save(topics_of(source, 5000), tmp_path_factory.mktemp("result") / "r.nwb")
    code = f"""
import pathlib, time, ntm_nwb.store.containers as containers
containers.extension()
result, original = store.load({str(saved)!r})["topics"], pathlib.Path(path).read_bytes()
add = lambda name: store.save(result, path, name, into=True)
whole = lambda: pathlib.Path(path).read_bytes() == original
"""
    return lambda more, *arguments: start(code + more, source, *arguments)


def test_writers_into_a_source_lose_nothing(into, source):
    code = "print(flush=True); input()\nfor i in 'abc': add(sys.argv[2] + i)"
    writers = [into(code, who) for who in "pq"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [("", 0)] * 2
    assert set(store.load(source)) == {"pa", "pb", "pc", "qa", "qb", "qc"}
    assert list(source.parent.iterdir()) == [source]


def test_a_source_is_whole_whenever_its_writer_is_killed(into, source):
    # Each kill comes a little longer after the copy appears, until one comes too late.
    code = """
part, delay, kills = store.atomic.part_of(pathlib.Path(path)), 0.0, 0
while whole():
    part.unlink(missing_ok=True)
    if not (child := os.fork()):
        add("topics")
        os._exit(0)
    while not part.exists() and whole():
        time.sleep(0.0002)
    time.sleep(delay)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    delay, kills = delay * 1.2 + 0.0003, kills + 1
assert store.load(path)["topics"].identical(result)
part.write_text("a stale copy")
add("next")
print(kills)
"""
    output, errors = into(code).communicate(timeout=120)
    assert errors == ""
    assert int(output) > 1
    assert list(store.load(source)) == ["topics", "next"]
    assert list(source.parent.iterdir()) == [source]


def test_a_source_is_whole_wherever_the_disk_fills(into, source):
    code = """
limit = len(original) // 2
while whole():
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    limit = limit * 3 // 2
    try:
        add("topics")
    except ValueError as error:
        print("free space" in str(error) and whole() and len(os.listdir(os.path.dirname(path))))
assert store.load(path)["topics"].identical(result)
"""
    output, errors = into(code).communicate(timeout=120)
    assert errors == ""
    assert set(output.split()) == {"1"}


def test_text_is_replaced_wholly_or_not_at_all(tmp_path):
    page = store.write_text(tmp_path / "page.html", "é")
    with pytest.raises(KeyboardInterrupt), store.atomic_write(page) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert page.read_bytes() == "é".encode()
    assert list(tmp_path.iterdir()) == [page]
