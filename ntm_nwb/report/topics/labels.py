"""What a result holds for each label: its axes, the tuning to it and the fields over it."""

from numbers import Real
from typing import NamedTuple

import numpy as np

from ntm_nwb.report.variables import Variables
from ntm_nwb.report.wording import number, q_text, shorten, with_units


class Axis(NamedTuple):
    dim: str
    name: str
    values: np.ndarray
    continuous: bool
    units: str
    period: float

    @property
    def numeric(self) -> bool:
        return self.values.dtype.kind in "iuf"

    @property
    def title(self) -> str:
        return with_units(self.name, self.units)

    def text(self, place: int, most: int = 18) -> str:
        value = self.values[place]
        if not self.numeric:
            return shorten(value, most)
        return str(value) if self.values.dtype.kind in "iu" else number(float(value))

    def place(self, value: np.ndarray) -> np.ndarray:
        """Values as fractional steps along the axis. Those of text categories already are."""
        return np.interp(value, self.values, range(len(self.values))) if self.numeric else value


class Fields(NamedTuple):
    maps: np.ndarray  # (topic, x, y)
    baseline: np.ndarray  # (x, y)
    mask: np.ndarray  # (topic, x, y)
    sign: np.ndarray
    q: np.ndarray
    centre: np.ndarray  # (topic, 2)
    shades: np.ndarray
    response: np.ndarray  # (topic, shade)
    prefers: np.ndarray
    prefers_q: np.ndarray


class Label(NamedTuple):
    key: str
    axes: list[Axis]
    mean: np.ndarray  # (topic, *axes)
    sem: np.ndarray
    windows: np.ndarray  # (*axes)
    q: np.ndarray
    r2: np.ndarray
    units: str
    fields: Fields | None
    untestable: bool

    @property
    def name(self) -> str:
        """A series with several columns goes by its own name."""
        series = all(axis.name.startswith(f"{self.key}_") for axis in self.axes)
        return shorten(self.key if series else ", ".join(axis.name for axis in self.axes), 30)

    def verdict(self, topic: int) -> str:
        return "untestable" if self.untestable else q_text(self.q[topic])

    def field_sign(self, topic: int) -> int:
        return int(self.fields.sign[topic]) if self.fields else 0

    def dips(self, topic: int) -> bool:
        """Whether the activation falls below its usual level much more than it rises above it."""
        mean, sem = self.mean[topic], np.nan_to_num(self.sem[topic], nan=np.inf)
        known = np.isfinite(mean + sem)
        if not known.any():
            return False
        usual = np.median(mean[known])
        rise, fall = (mean - sem)[known].max() - usual, usual - (mean + sem)[known].min()
        return bool(known.sum() > 2 and fall > 2 * max(rise, 0))

    def extreme(self, topic: int) -> str:
        return f"{'lowest' if self.dips(topic) else 'highest'} at {self.peak(topic)}"

    def peak(self, topic: int) -> str:
        """The value of the peak or else the dip, allowing for the error that rare values have."""
        mean = -self.mean[topic] if self.dips(topic) else self.mean[topic]
        sure = mean - np.nan_to_num(self.sem[topic], nan=np.inf)
        sure = sure if np.isfinite(sure).any() else mean
        places = np.unravel_index(np.nan_to_num(sure, nan=-np.inf).argmax(), sure.shape)
        texts = [axis.text(int(place)) for axis, place in zip(self.axes, places, strict=True)]
        if len(texts) > 1:
            return f"({', '.join(texts)})"
        axis = self.axes[0]
        units = "°" if axis.period in (180, 360) else f" {shorten(axis.units, 12)}".rstrip()
        return texts[0] + units

    def centre(self, topic: int) -> str:
        assert self.fields
        texts = [
            number(float(f"{value:.3g}") if axis.continuous else round(float(value), 1))
            if axis.numeric or np.isnan(value)
            else axis.text(int(np.clip(round(value), 0, len(axis.values) - 1)))
            for axis, value in zip(self.axes, self.fields.centre[topic], strict=True)
        ]
        return f"({', '.join(texts)})"


def read_labels(variables: Variables) -> list[Label]:
    marked = {
        (variable.attrs["role"], str(variable.attrs.get("label", name))): str(name)
        for name, variable in variables.result.data_vars.items()
        if str(variable.attrs.get("role")) in ("tuning", "field")
    }
    labels = []
    for (role, key), name in marked.items():
        dims = [str(dim) for dim in variables.result[name].dims if dim != "topic"]
        if role != "tuning" or not dims:
            continue
        mean = variables.read(name, float, "topic", *dims)
        if name not in variables.found:
            continue
        field = marked.get(("field", key)) if len(dims) == 2 else None
        q = variables.read(f"{name}_q", float, "topic")
        label = Label(
            key,
            [_axis(variables, dim, key) for dim in dims],
            mean,
            variables.read(f"{name}_sem", float, "topic", *dims),
            variables.read(f"{name}_windows", float, *dims),
            q,
            variables.read(f"{name}_r2", float, "topic"),
            variables.units(name),
            _fields(variables, field, dims) if field else None,
            f"{name}_q" in variables.found and bool(np.isnan(q).all()),
        )
        labels.append(label)
    return labels


def _axis(variables: Variables, dim: str, key: str) -> Axis:
    values, attrs = variables.result[dim].values, variables.result[dim].attrs
    numeric = values.dtype.kind in "iuf" and values.ndim == 1 and np.isfinite(values).all()
    period = attrs.get("period")
    return Axis(
        dim,
        dim if dim in key else dim.removesuffix("_value"),
        values if numeric else variables.names(dim),
        bool(numeric and str(attrs.get("kind")) == "continuous"),
        variables.units(dim),
        float(period) if numeric and isinstance(period, Real) and float(period) > 0 else 0.0,
    )


def _fields(variables: Variables, name: str, dims: list[str]) -> Fields:
    read, response = variables.read, variables.result.variables.get(f"{name}_response")
    shade = str(response.dims[-1]) if response is not None and response.ndim == 2 else ""
    return Fields(
        read(name, float, "topic", *dims),
        read(f"{name}_baseline", float, *dims),
        read(f"{name}_mask", bool, "topic", *dims),
        read(f"{name}_sign", int, "topic"),
        read(f"{name}_q", float, "topic"),
        np.column_stack([read(f"{name}_center_{dim}", float, "topic") for dim in dims]),
        variables.names(shade),
        read(f"{name}_response", float, "topic", shade),
        read(f"{name}_prefers", str, "topic"),
        read(f"{name}_prefers_q", float, "topic"),
    )
