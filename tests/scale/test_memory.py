"""A run that cannot fit says so at the start, and what it advises does fit."""

import re
from dataclasses import replace

import numpy as np
import pytest

import ntm_nwb as ntm
from ntm_nwb.pipeline.analyses import Analysis
from ntm_nwb.pipeline.inputs import find_inputs
from ntm_nwb.pipeline.job import Job
from ntm_nwb.recording.survey import Spikes
from ntm_nwb.workflows import memory
from ntm_nwb.workflows.topics import TopicOptions


@pytest.fixture
def huge(monkeypatch):
    """30,000 units over an hour, in a container of 3 GB. It notes which units are read."""
    monkeypatch.setattr("distributed.system.memory_limit", lambda: 3e9)
    asked = []

    def read(first, last):
        asked.extend(range(first, last))
        return [np.arange(0, 3600, 0.2)] * (last - first), None

    recording = ntm.from_spikes([[]] * 30_000)
    return replace(recording, spikes=Spikes(read, 30_000, total=540_000_000)), asked


@pytest.mark.parametrize("analyse", [ntm.topics, ntm.connectivity])
def test_too_large_a_run_is_refused_before_its_spikes_are_read(huge, analyse):
    with pytest.raises(ntm.NtmError, match=r"30,000 units would exhaust.* has 3.0 GB.\n.*--where"):
        analyse(huge[0])
    assert len(huge[1]) <= memory.GLANCE


def test_the_remedies_fit(huge):
    with pytest.raises(ntm.NtmError) as error:
        ntm.topics(huge[0])
    width, units = re.search(r"--bin (\S+) .* up to (\S+) units", str(error.value)).groups()
    for options in ({"bin": width}, {"where": f"id<{units.replace(',', '')}"}):
        settings = TopicOptions.parse(options)
        size = memory.foreseen(huge[0].select(settings.where), settings)
        assert 2.4e9 < memory.PROCESS + settings.memory(size) <= 3e9


def test_time_in_which_nothing_was_recorded_does_not_count():
    train = np.r_[np.arange(0, 100, 0.5), np.arange(86_400, 86_500, 0.5)]
    assert 1700 < memory.foreseen(ntm.from_spikes([train] * 9), TopicOptions()).windows <= 2000


def test_a_pipeline_reserves_what_the_analysis_estimates(source, tmp_path):
    options = {"runs": 5000, "where": ["id<200"], "lda_alpha": 0.1}
    job = Job(find_inputs([str(source)])[0], tmp_path, [Analysis("a", "topics", options, "")])
    size = memory.Size(200, 2500, 200 * 1400, 1)
    wanted = memory.PROCESS + TopicOptions(runs=5000).memory(size)
    assert job.memory() == pytest.approx(wanted, rel=0.02)
