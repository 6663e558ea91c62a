import json

import h5py
import numpy as np
import pytest
import xarray as xr

from nwb_files import add_electrodes, new_file, write

SUBJECT = {"subject_id": "m1", "species": "Mus musculus", "sex": "F", "age": "P90D", "weight": ""}


def make_topics(windows=60, topics=4, units=9, start="2021-03-04T10:00:00+01:00", subject=SUBJECT):
    rng = np.random.default_rng(windows)
    session = {"session_start_time": start, "session_description": "Gratings", "subject": subject}
    return xr.Dataset(
        {
            "activation": (
                ("window", "topic"),
                rng.random((windows, topics), np.float32),
                {"description": "Share of each window's words", "units": "share"},
            ),
            "membership": (("topic", "unit"), rng.normal(size=(topics, units))),
            "reliable": ("topic", np.arange(topics) % 2 == 0),
            "region": ("topic", np.resize(["VISp", ""], topics)),
            "depth": ("topic", rng.random(topics), {"description": "Mean depth", "units": "µm"}),
        },
        {
            "start": ("window", np.arange(windows) * 0.5),
            "stop": ("window", np.arange(windows) * 0.5 + 0.2),
            "segment": ("window", np.zeros(windows, int)),
            "topic": np.arange(topics),
            "unit": np.resize(["a", "b"], units),
            "unit_row": ("unit", np.arange(units) * 2),
            "unit_region": ("unit", np.resize(["CA1", "VISp"], units)),
        },
        {
            "analysis": "topics",
            "provenance": json.dumps({"ntm_nwb": "0.1.0", "options": {"seed": 0}}),
            "session": json.dumps(session),
        },
    )


@pytest.fixture
def topics():
    """Makes a result shaped like that of ``ntm topics``."""
    return make_topics


@pytest.fixture
def topics_of():
    """Makes a result of two units of an NWB file."""

    def make(source, windows=60, rows=(2, 0)):
        with h5py.File(source) as file:
            ids, identifier = file["units/id"][:], np.ravel(file["identifier"].asstr()[()])[0]
        provenance = {"source": {"identifier": identifier, "units_table": "/units"}}
        result = make_topics(windows, units=len(rows)).assign_attrs(
            provenance=json.dumps(provenance)
        )
        rows = np.array(rows, int)
        return result.assign_coords(unit=ids[rows], unit_row=("unit", rows))

    return make


@pytest.fixture
def source(tmp_path):
    nwb = new_file([[1.1], [2.2], [3.3, 4.4]], ids=[30, 10, 20])
    add_electrodes(nwb, ["CA1", "DG"])  # which hold references
    return write(nwb, tmp_path / "source.nwb")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.nwb"
