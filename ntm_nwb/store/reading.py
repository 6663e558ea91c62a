"""Load results with h5py, which is many times quicker than building pynwb's objects."""

from contextlib import suppress
from pathlib import Path

import h5py
import xarray as xr

from ntm_nwb.errors import NtmError
from ntm_nwb.store import layout
from ntm_nwb.store.arrays import Array, put_together
from ntm_nwb.store.atomic import AnyPath
from ntm_nwb.store.encodings import Encoded


def load(path: AnyPath) -> dict[str, xr.Dataset]:
    """Every result in a file by name, in the order saved, each identical to what was saved.

    The values are read into memory, and the file is closed.
    """
    path = Path(path).expanduser()
    remedy = "Give a file that ntm wrote, such as session.ntm.nwb, or run the analysis again."
    with layout.opened(path, remedy) as file:
        found = {name: _result(group) for name, group in layout.results(file).items()}
    if not found:
        raise NtmError(f"{path} holds no ntm results. {remedy}")
    return found


def _result(group: h5py.Group) -> xr.Dataset:
    members = [group["variables"][name] for name in group.get("variables", [])]
    members.sort(key=lambda member: member.attrs["position"])
    return put_together([_array(member) for member in members], group["attrs"].asstr()[()])


def _array(group: h5py.Group) -> Array:
    fields, dataset = group.attrs, group["data"]
    data = (dataset.asstr("utf-8") if h5py.check_string_dtype(dataset.dtype) else dataset)[()]
    values = Encoded(data, fields["encoding"], fields["original_dtype"], fields.get("parameters"))
    dims, shape = tuple(fields.get("dims", ())), tuple(fields.get("original_shape", ()))
    return Array(fields["variable"], fields["role"], dims, shape, fields.get("attrs"), values)


def holds_only_results(path: AnyPath) -> bool:
    """Whether this is a result file, and so no source."""
    with suppress(OSError), h5py.File(path, "r") as file:
        return layout.MARKER in file
    return False
