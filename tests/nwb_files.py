"""Small NWB files, written by pynwb."""

from datetime import UTC, datetime

import numpy as np
from pynwb import NWBHDF5IO, NWBFile
from pynwb.file import Subject


def new_file(trains, ids=None, **columns):
    """An NWBFile with these units. ``columns`` has a value for each."""
    nwb = NWBFile("a test", "test-file", datetime(2024, 5, 6, tzinfo=UTC))
    nwb.subject = Subject(subject_id="m1", species="Mus musculus", sex="F", age="P90D")
    add_units(nwb, trains, ids, **columns)
    return nwb


def add_units(nwb, trains, ids=None, **columns):
    for name in columns:
        if name not in ("obs_intervals", "electrodes"):
            nwb.add_unit_column(name, name)
    for row, train in enumerate(trains):
        values = {name: column[row] for name, column in columns.items()}
        unit = row if ids is None else int(ids[row])
        nwb.add_unit(id=unit, spike_times=np.asarray(train, float), **values)


def add_electrodes(nwb, locations, ids=None, probes=None, **columns):
    device = nwb.create_device("probe")
    probes = probes or ["probe0"] * len(locations)
    groups = {name: nwb.create_electrode_group(name, name, "brain", device) for name in set(probes)}
    for name in columns.keys() - {"rel_y"}:
        nwb.add_electrode_column(name, name)
    for row, location in enumerate(locations):
        values = {name: column[row] for name, column in columns.items()}
        label = row if ids is None else ids[row]
        nwb.add_electrode(id=label, group=groups[probes[row]], location=location, **values)


def add_trials(nwb, start, stop, **columns):
    for name in columns:
        nwb.add_trial_column(name, name)
    for row, times in enumerate(zip(start, stop, strict=True)):
        nwb.add_trial(*map(float, times), **{name: one[row] for name, one in columns.items()})


def write(nwb, path):
    with NWBHDF5IO(path, "w") as io:
        io.write(nwb)
    return path
