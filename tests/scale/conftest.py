import pytest

import ntm_nwb as ntm
from ntm_nwb.recording import tally


@pytest.fixture(scope="module")
def groups():
    return ntm.simulate.overlapping_groups(units=260, windows=2500, groups=3, size=20, boost=3)


@pytest.fixture(scope="module")
def source(groups, tmp_path_factory):
    path = tmp_path_factory.mktemp("scale") / "groups.nwb"
    groups.save(path)
    return path


@pytest.fixture
def in_parts(monkeypatch):
    """Small recordings are divided among tasks as large ones are."""
    monkeypatch.setattr(tally, "PART", (100, 1))
