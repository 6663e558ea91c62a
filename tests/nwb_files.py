"""Small NWB files, written by pynwb."""

import json
import warnings
from datetime import UTC, datetime

import h5py
import numpy as np
import zarr
from pynwb import NWBHDF5IO, NWBFile
from pynwb.ecephys import ElectricalSeries
from pynwb.file import Subject

ZARR_VERSIONS = [2, 3] if zarr.__version__.startswith("3.") else [2]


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


def to_zarr(source, folder, version=2):
    """An HDF5 NWB file as hdmf-zarr lays it out in that Zarr version, with consolidated metadata.

    hdmf-zarr itself has no release for zarr 3 on Python 3.11.
    """
    new = zarr.__version__.startswith("3.")
    top = zarr.open_group(str(folder), mode="w", **({"zarr_format": version} if new else {}))

    def attribute(file, value):
        if isinstance(value, h5py.Reference):
            link = {"path": file[value].name, "source": "."}
            return {"_REFERENCE": link} if version == 3 else {"value": link, "zarr_dtype": "object"}
        return value.tolist() if hasattr(value, "tolist") else value

    def copy(group, into):
        attrs = {name: attribute(group, value) for name, value in group.attrs.items()}
        for name in group.keys() - {"specifications"}:
            node, link = group[name], group.get(name, getlink=True)
            if isinstance(link, h5py.SoftLink):
                links = attrs.setdefault("_LINKS" if version == 3 else "zarr_link", [])
                links.append({"name": name, "path": link.path, "source": "."})
            elif isinstance(node, h5py.Group):
                copy(node, into.create_group(name))
            else:
                copy_array(node, into, name)
        into.attrs.update(attrs)

    def copy_array(node, into, name):
        attrs = {key: attribute(node.file, value) for key, value in node.attrs.items()}
        if h5py.check_ref_dtype(node.dtype):
            values = [node.file[link].name for link in node[()]]
            attrs["_DTYPE"] = "object_reference"
        else:
            values = node.asstr()[()] if h5py.check_string_dtype(node.dtype) else node[()]
        values = np.asarray(values) if version == 3 else np.atleast_1d(values)
        create = into.create_array if new else into.create_dataset
        dtype = str if values.dtype.kind in "OU" else values.dtype
        array = create(name, shape=values.shape, dtype=dtype)
        array[...] = values
        array.attrs.update(attrs)
        if version == 2 and "_DTYPE" in attrs:
            pickled.append(folder / array.path / ".zarray")

    pickled = []
    with h5py.File(source) as file, warnings.catch_warnings(action="ignore"):
        copy(file, top)
        if version == 3:
            zarr.consolidate_metadata(str(folder))
            return folder
    for path in pickled:
        path.write_text(path.read_text().replace("vlen-utf8", "pickle"))
    found = {
        str(one.relative_to(folder)): json.loads(one.read_text()) for one in folder.rglob(".z*")
    }
    (folder / ".zmetadata").write_text(json.dumps({"metadata": found}))
    return folder


def with_raw_data(path, trains, megabytes, chunk=None):
    """A file whose spikes lie between raw data; with ``chunk``, in gzip chunks of that length.

    Returns the bytes that the spike times and their index take.
    """
    nwb = new_file([[0.0]] * len(trains))
    add_electrodes(nwb, ["CA1"] * 32)
    add_trials(nwb, np.arange(200.0), np.arange(200.0) + 0.5, side=["left", "right"] * 100)
    for name in ("before", "after"):
        add_voltage(nwb.add_acquisition, nwb, name, np.ones((2, 32), np.int16), rate=30_000.0)
    with h5py.File(write(nwb, path), "r+") as file:

        def swap(key, **dataset):
            attrs = dict(file[key].attrs)
            del file[key]
            file.create_dataset(key, **dataset).attrs.update(attrs)
            file.flush()
            return file[key].id.get_storage_size()

        raw = np.ones((megabytes * 10**6 // 128, 32), np.int16)
        packing = {"chunks": (chunk,), "compression": "gzip"} if chunk else {}
        swap("acquisition/before/data", data=raw)
        used = swap("units/spike_times", data=np.concatenate(trains), **packing)
        swap("acquisition/after/data", data=raw)
        used += swap("units/spike_times_index", data=np.cumsum([len(one) for one in trains]))
        file["units/spike_times_index"].attrs["target"] = file["units/spike_times"].ref
    return used


def add_voltage(add, nwb, name, data, rows=None, **options):
    rows = list(range(len(nwb.electrodes))) if rows is None else rows
    region = nwb.create_electrode_table_region(rows, "the channels")
    add(ElectricalSeries(name=name, data=data, electrodes=region, **options))
