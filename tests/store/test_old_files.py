"""Files of every released format version must go on opening. Never write them anew."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pynwb
import xarray as xr

from ntm_nwb import store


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
