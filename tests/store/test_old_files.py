"""Files of every released format version must go on opening. Never write them anew."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pynwb
import pytest
import xarray as xr

import ntm_nwb as ntm
from ntm_nwb import store
from releases import apply, archives, checksums, contents, unpack

FILES = [(one, name) for one in archives() for name in contents(one) if name.endswith(".nwb")]


def saved_as_0_1_0():
    return xr.Dataset(
        {
            "activation": (("window", "topic"), np.float32([[1, 0], [0, 1]]), {"units": "share"}),
            "a/b": ("topic", [1j, 2]),
            "bytes": ("topic", [b"a", b"\xffb"]),
            "mixed": ("topic", np.array([1, None], object)),
            "kind": ("topic", pd.Categorical(["b", "a"])),
            "when": np.datetime64("2020-01-01T00:00:00", "ns"),
        },
        {"topic": ["x", "é"], "start": ("window", [0.0, 1]), "stop": ("window", [1.0, 2])},
        {"analysis": "topics", "options": {"shape": (1, 2), "limit": np.float32(0.5)}},
    )


def test_a_file_of_version_0_1_0_opens_and_takes_more_results(path):
    path.write_bytes(gzip.decompress(Path(__file__).with_name("0.1.0.nwb.gz").read_bytes()))
    assert store.load(path)["topics"].identical(saved_as_0_1_0())
    store.save(xr.Dataset(), path, "new")
    assert store.load(path)["topics"].identical(saved_as_0_1_0())
    with pynwb.NWBHDF5IO(path) as io:  # through today's schema, which the save has cached
        assert io.read().processing["ntm"]["topics"].format_version == "0.1.0"


@pytest.fixture(params=FILES, ids=lambda one: f"{one[0].name}/{one[1]}")
def file(request, tmp_path):
    archive, name = request.param
    return unpack(archive, tmp_path) / name


def test_each_release_left_its_results():
    assert archives()[-1].name == f"{ntm.__version__}.tar.xz", "run tests/releases.py"


def test_old_results_open_whole_and_report(file):
    results = ntm.load(file)
    written = json.loads(file.with_name("checksums.json").read_text(encoding="utf-8"))
    for name, sums in written[file.name].items():
        assert sums.items() - checksums(results[name]).items() == set()
    page = ntm.write_report(results, file.with_suffix(".html"))
    assert page.read_text(encoding="utf-8").count("<figure") >= 2


def test_old_models_transform_to_the_same_values(file):
    results = ntm.load(file)
    if "applied" not in results:
        with pytest.raises(ntm.NtmError, match="no fitted topics or model"):
            apply(results["fitted"], file.parent)
        return
    then, now = results["applied"], apply(results["fitted"], file.parent)
    main = then["activation" if "activation" in then else "latent"]
    assert np.isfinite(main).all() and main.std() > 0
    for name in [main.name, *(name for name in then if name.startswith("decoded_"))]:
        xr.testing.assert_allclose(now[name].variable, then[name].variable, 1e-3, 1e-4)
