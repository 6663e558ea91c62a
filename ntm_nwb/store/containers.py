"""Write one result as a whole NWB file, through pynwb."""

from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

import h5py
import numpy as np
import xarray as xr
from hdmf.build import BuildManager
from pynwb import NWBHDF5IO, NWBFile
from pynwb.file import Subject

from ntm_nwb.store import layout
from ntm_nwb.store.arrays import Array
from ntm_nwb.store.extension import extension
from ntm_nwb.store.names import claim, text_of
from ntm_nwb.store.series import time_series
from ntm_nwb.store.session import NO_DESCRIPTION, Session, parse_time
from ntm_nwb.store.streaming import prepared
from ntm_nwb.store.tables import summary_tables
from ntm_nwb.store.target import Plan

EPOCH = datetime.fromtimestamp(0, UTC)


def write_nwb(
    file: h5py.File, name: str, result: xr.Dataset, arrays: list[Array], attrs: str, plan: Plan
) -> None:
    """Fill the empty ``file``, and close it. ``arrays`` and ``attrs`` are ``result`` apart."""
    taken = {"attrs", "format_version", "position", "provenance", "variables"}
    tables = summary_tables(result, taken)
    series, exact = time_series(result, name, taken)
    labels: set[str] = set()
    members = {
        array.variable: _labelled_array(
            array, claim(array.variable, labels), position, result, array.variable in exact
        )
        for position, array in enumerate(arrays)
    }
    group = extension().NtmResult(
        name=name,
        format_version=layout.FORMAT_VERSION,
        position=plan.position,
        attrs=attrs,
        provenance=text_of(result.attrs, "provenance"),
        variables__labelled_arrays=list(members.values()),
        dynamic_tables=tables,
        time_series=series,
    )
    nwb = _empty_file(plan.session)
    nwb.create_processing_module(layout.MODULE, "Results of ntm_nwb.").add(group)
    with NWBHDF5IO(file=file, mode="w", manager=BuildManager(extension().type_map)) as io:
        io.write(nwb)
        # hdmf links only to data that is already in a file.
        written = file[layout.RESULTS][name]
        for variable, label in exact.items():
            member = written["variables"][members[variable].name]
            del member["data"]
            member["data"] = h5py.SoftLink(written[label]["data"].name)


def _labelled_array(
    array: Array, name: str, position: int, result: xr.Dataset, linked: bool
) -> Any:
    attrs = result.variables[array.variable].attrs
    data = np.zeros(0) if linked else prepared(array.values.data)
    return extension().LabelledArray(
        name=name,
        variable=array.variable,
        position=position,
        role=array.role,
        dims=list(array.dims) or None,
        original_shape=list(array.original_shape) or None,
        attrs=array.attrs,
        description=text_of(attrs, "description"),
        unit=text_of(attrs, "units"),
        **array.values._replace(data=data)._asdict(),
    )


def _empty_file(session: Session) -> NWBFile:
    subject: dict[str, Any] = dict(session.subject)
    subject["date_of_birth"] = parse_time(subject.get("date_of_birth"))
    if subject.get("age__reference") != "gestational":  # the only other value is the default
        subject["age__reference"] = None
    known = {key: value for key, value in subject.items() if value}
    return NWBFile(
        identifier=str(uuid4()),
        session_description=session.description or NO_DESCRIPTION,
        session_start_time=session.start or EPOCH,
        timestamps_reference_time=session.reference,
        subject=Subject(**known) if known else None,
        lab_meta_data=[extension().NtmResultFile(session_start_known=session.start is not None)],
    )
