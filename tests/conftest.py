import os
from pathlib import Path

import pytest
from hypothesis import settings

import ntm_nwb as ntm

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings."""
    folder = Path(os.environ.get("NTM_TEST_DATA", "no test data")).resolve()
    if not folder.is_dir():
        pytest.skip("NTM_TEST_DATA names no folder")
    return folder


@pytest.fixture(scope="session")
def three_groups():
    return ntm.simulate.overlapping_groups(units=60, windows=2000, groups=3, size=10, boost=4)


@pytest.fixture(scope="session")
def three_topics(three_groups):
    return ntm.topics(three_groups.recording, runs=4)
