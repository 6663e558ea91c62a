import json

import numpy as np
import pytest
import xarray as xr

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
def path(tmp_path):
    return tmp_path / "out.nwb"
