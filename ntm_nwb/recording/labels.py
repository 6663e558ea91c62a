"""Labels: what happened in each window, from table columns and time series."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy import sparse

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.recording import intervals
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.scales import Scale, code
from ntm_nwb.recording.tables import Series, Table, find, typed
from ntm_nwb.recording.windows import Windows

MOST_VALUES = 100_000


@dataclass(frozen=True, eq=False)
class Label:
    """One label, or several columns taken jointly."""

    scales: tuple[Scale, ...]
    # (window, value): the share of each window during which the value applied. Values run
    # through the scales in C order. Several may hold at once; an unlabelled window has none.
    share: sparse.csr_array
    joint_name: str = ""
    notes: tuple[str, ...] = ()
    stepwise: bool = False  # whether a value holds for a whole trial or state, and is not measured

    def samples(self, windows: Windows) -> np.ndarray | None:
        """Under a stepwise label, the trial of each window: those that follow each other with
        no gap and with the same values. Under any other, each window is a sample."""
        if not self.stepwise:
            return None
        row = intervals.runs(np.diff(self.share.indptr))[0]
        leads = self.share.data > self.share.max(1).toarray().ravel()[row] / 2
        marks = np.random.default_rng(0).random(self.share.shape[1])[self.share.indices]
        changes = np.diff(np.bincount(row, marks * leads, len(windows))) != 0
        gaps = windows.start[1:] - windows.stop[:-1] > 0.25 * windows.width
        return np.cumsum(np.r_[False, changes | gaps])

    @property
    def name(self) -> str:
        return self.joint_name or "_".join(scale.name for scale in self.scales)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(scale.values) for scale in self.scales)


def read_label(
    recording: Recording, windows: Windows, spec: str, periods: Mapping[str, float] | None = None
) -> Label:
    """The label ``NAME``, ``TABLE/COLUMN`` or ``X,Y`` in each window."""
    periods = {name.lower(): period for name, period in (periods or {}).items()}
    places = [locate(recording, windows.table, part) for part in split(spec)]
    tables = [place for place, _ in places if isinstance(place, Table)]
    if len(tables) == len(places) and len(set(map(id, tables))) == 1:
        label = _from_table(tables[0], [name for _, name in places], windows, periods)
    else:
        parts = [
            _from_table(place, [name], windows, periods)
            if isinstance(place, Table)
            else _from_series(place, name, windows, periods)
            for place, name in places
        ]
        label = reduce(_combine, parts)
    if len(np.unique(label.share.indices)) < 2:
        cause = "has one value" if label.share.nnz else "is missing"
        raise NtmError(
            f'label "{spec}" {cause} in all {len(windows):,} windows, so nothing can be tuned to '
            "it.\nCheck that it is on the same clock, or choose --windows in which it varies."
        )
    return label


def split(spec: str) -> list[str]:
    """The parts of a joint label."""
    parts = [part.strip() for part in spec.split(",")]
    if not all(parts) or len({part.lower() for part in parts}) < len(parts):
        raise NtmError(f'cannot read the label "{spec}".\nWrite NAME, or X,Y with two names.')
    return parts


def locate(recording: Recording, own: Table | None, name: str) -> tuple[Table | Series, str]:
    """Where a label is: in the windows' own table, a time series, or one other table."""
    if own is not None and (column := find(name, own.readers)):
        return own, column
    if found := find(name, recording.series):
        return recording.series[found], found.rpartition("/")[2]
    full: dict[str, tuple[Table | Series, str]] = {
        f"{key}/{column}": (table, column)
        for key, table in recording.tables.items()
        for column in table.readers
    }
    full |= {key: (series, key.rpartition("/")[2]) for key, series in recording.series.items()}
    hits = [key for key in full if f"/{key}".lower().endswith(f"/{name}".lower())]
    if len(hits) == 1:
        return full[hits[0]]
    if hits:
        raise NtmError(
            f'label "{name}" is in several places of {recording.name}: {listing(hits)}.\n'
            f"Name one in full, as in --label {hits[0]}."
        )
    names = dict.fromkeys([*(own.readers if own else ()), *(short for _, short in full.values())])
    choices = [short for short in names if short not in ("id", "start_time", "stop_time")]
    raise NtmError(
        f'no column or time series "{name}" in {recording.name}.\n'
        f"It has: {listing(choices, 60)}.{suggestion(name, choices, '--label')}"
    )


def table_shares(table: Table, windows: Windows) -> sparse.csr_array:
    """(window, row): the share of each window during which each row applied."""
    if table is windows.table and windows.rows is not None:
        return windows.rows
    spans = np.column_stack([typed(table["start_time"]), typed(table["stop_time"])])
    return _shares(windows, np.where(np.isfinite(spans).all(1)[:, None], spans, 0))


def series_shares(
    series: Series, name: str, windows: Windows, centred: bool = False
) -> tuple[sparse.csr_array, dict[str, np.ndarray]]:
    """The same for the samples of a series, and its columns by name.

    If ``centred``, a measurement holds around its time and not after it.
    """
    if len(series.shape) > 2 or series.shape[1:] > (3,):
        raise NtmError(
            f'time series "{name}" has the shape {series.shape}, and a label can have three '
            "columns at most.\nChoose a series such as position, speed or head direction."
        )
    times, values = series.read()
    order = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
    times, values = times[order], values.reshape(len(values), -1)[order]
    # A sample holds until the next one, unless a measurement breaks off. A series of a few
    # states, stored only where they change, never does.
    steps = np.diff(times)
    usual = np.median(steps[steps > 0]) if steps.any() else 0.0
    regular = np.mean(np.abs(steps - usual) < usual / 2) > 0.8 if usual else True
    measured = len(np.unique(values[:: len(values) // 10_000 + 1])) > 20
    if regular or measured:
        steps = np.where(steps > 5 * usual, usual, steps)
    if centred and measured:
        times = times - usual / 2
    applies = _shares(windows, np.column_stack([times, times + np.r_[steps, usual][: len(times)]]))
    names = [name] if values.shape[1] == 1 else [f"{name}_{axis}" for axis in "xyz"]
    return applies, dict(zip(names, values.T, strict=False))


def assumed_period(scale: Scale) -> str:
    return (
        f"{scale.name} is taken as an angle with period {scale.period:g}; "
        f"--period {scale.name}=VALUE changes that, and 0 means no angle."
    )


def _from_table(
    table: Table, columns: list[str], windows: Windows, periods: Mapping[str, float]
) -> Label:
    values = {column: table[column] for column in columns}
    return _label(table_shares(table, windows), values, "", periods, table.name)


def _from_series(
    series: Series, name: str, windows: Windows, periods: Mapping[str, float]
) -> Label:
    label = _label(*series_shares(series, name, windows), series.unit, periods, "")
    return replace(label, joint_name=name)


def _shares(windows: Windows, spans: np.ndarray) -> sparse.csr_array:
    seconds = intervals.overlap(windows.edges - windows.delay, spans)
    return sparse.csr_array(seconds.multiply(1 / np.diff(windows.edges)))


def _label(
    applies: sparse.csr_array,
    columns: Mapping[str, np.ndarray],
    unit: str,
    periods: Mapping[str, float],
    table: str,
) -> Label:
    """``applies`` is (window, row). Only rows that meet a window shape the scales."""
    used = np.unique(applies.indices)
    scales, codes = zip(
        *(code(name, row[used], unit, periods.get(name.lower())) for name, row in columns.items()),
        strict=True,
    )
    shape = _checked_shape(scales)
    known = np.min(codes, axis=0, initial=0) >= 0
    value = np.ravel_multi_index([part[known] for part in codes], shape)
    holds = (np.ones(known.sum()), (used[known], value))
    share = applies @ sparse.csr_array(holds, (applies.shape[1], int(np.prod(shape))))
    notes = [
        assumed_period(scale)
        for scale in scales
        if scale.period and scale.name.lower() not in periods
    ]
    if not known.all():
        rows = f"Rows of {table}" if table else "Samples"
        notes.append(f"{rows} without a value of {' or '.join(columns)}: {(~known).sum():,}.")
    # A number is stepwise too if each row of its table, or sample of its series, lasts long.
    lasting = np.count_nonzero(np.diff(share.indptr)) > (1.5 if table else 5) * len(used)
    stepwise = lasting or not any(scale.continuous for scale in scales)
    return Label(scales, share, "", tuple(notes), bool(stepwise))


def _combine(first: Label, second: Label) -> Label:
    """Labels on different clocks: each pair of values holds for the product of their shares."""
    scales = first.scales + second.scales
    size = int(np.prod(_checked_shape(scales)))
    left, right = first.share.tocoo(), second.share
    entry, place = intervals.runs(np.diff(right.indptr)[left.row])
    other = right.indptr[left.row[entry]] + place
    value = left.col[entry] * right.shape[1] + right.indices[other]
    pairs = (left.data[entry] * right.data[other], (left.row[entry], value))
    share = sparse.csr_array(pairs, (left.shape[0], size))
    name, notes = f"{first.name}_{second.name}", first.notes + second.notes
    return Label(scales, share, name, notes, first.stepwise and second.stepwise)


def _checked_shape(scales: tuple[Scale, ...]) -> tuple[int, ...]:
    shape = tuple(max(len(scale.values), 1) for scale in scales)
    if np.prod(shape, dtype=float) > MOST_VALUES:
        raise NtmError(
            f'label "{",".join(scale.name for scale in scales)}" has '
            f"{np.prod(shape, dtype=float):,.0f} values; the limit is {MOST_VALUES:,}.\n"
            "Give its columns as separate labels."
        )
    return shape
