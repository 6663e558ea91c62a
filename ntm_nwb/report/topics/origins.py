"""What topics are made of: units, ROIs and LFP channels, each in the same form."""

from typing import NamedTuple

import numpy as np

from ntm_nwb.report.variables import Variables

NOUNS = {"unit": "unit", "roi": "ROI", "channel": "LFP channel"}


class Origins(NamedTuple):
    """Those of one axis that have words. Units and ROIs have a single band, without a name."""

    axis: str
    z: np.ndarray  # (topic, origin, band)
    member: np.ndarray  # (topic, origin, band)
    bands: np.ndarray
    places: np.ndarray  # on the result's axis
    names: np.ndarray
    region: np.ndarray
    depth: np.ndarray
    group: np.ndarray  # the probe or series, within which positions compare

    @property
    def noun(self) -> str:
        return NOUNS[self.axis]

    @property
    def plural(self) -> str:
        return f"{self.noun}s"

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(self.group.tolist()))

    def members(self, topic: int) -> np.ndarray:
        return self.member[topic].any(1)

    def size(self, topic: int) -> int:
        return int(self.members(topic).sum())

    def member_bands(self, topic: int, sign: int = 0) -> list[str]:
        """The bands with members, or with members of one sign; the fullest first."""
        counts = (self.member[topic] == sign if sign else self.member[topic] != 0).sum(0)
        ranked = np.argsort(-counts, kind="stable")
        return [str(self.bands[band]) for band in ranked if counts[band] and self.bands[band]]

    def fullest(self, chosen: np.ndarray, most: int) -> list[str]:
        """The groups that hold most of the ``chosen`` origins, in their own order."""
        ranked = sorted(self.groups, key=lambda name: -chosen[self.group == name].sum())
        return [name for name in self.groups if name in ranked[:most]]


def read_origins(variables: Variables) -> dict[str, Origins]:
    found = (_read(variables, axis) for axis in NOUNS)
    return {origins.axis: origins for origins in found if origins}


def _read(variables: Variables, axis: str) -> Origins | None:
    read, name = variables.read, "member" if axis == "unit" else f"{axis}_member"
    dims = ("topic", axis, "band") if axis == "channel" else ("topic", axis)
    z, member = np.atleast_3d(read(f"{name}ship", float, *dims), read(name, int, *dims))
    if not variables.found & {name, f"{name}ship"}:
        return None
    unused = np.isnan(z).all((0, 2)) if axis == "channel" else np.zeros(z.shape[1], bool)
    places = np.flatnonzero(~unused | unused.all())
    series, probe, region = (
        read(f"{axis}_{part}", str, axis)[places] for part in ("series", "probe", "region")
    )
    # A group is named only by what tells it from the others.
    parts = [part for part in (series, probe) if len(set(part)) > 1] or [series]
    if len(parts) == 2 and len(set(zip(*parts, strict=True))) == len(set(series)):
        parts = [series]
    return Origins(
        axis,
        z[:, places],
        member[:, places],
        variables.names("band") if axis == "channel" else np.array([""]),
        places,
        variables.names(axis)[places],
        region,
        read(f"{axis}_depth", float, axis)[places],
        np.array([", ".join(names) for names in zip(*parts, strict=True)], str),
    )
