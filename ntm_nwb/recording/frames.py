"""Sampled signals, boiled down once to a few features for each short frame of time."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from scipy.ndimage import binary_opening

from ntm_nwb.recording import intervals
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.signals import Signals
from ntm_nwb.recording.spikes import Trains
from ntm_nwb.recording.tasks import shared, venue
from ntm_nwb.recording.windows import Windows

VALUES_PER_READ = 16_000_000
MOST_FRAMES = 20_000  # that thresholds are learned from


class Features(NamedTuple):
    """How to get features from samples. Equal values share one pass over the data."""

    # From samples (frame, sample in frame, column) without gaps or NaN, and their rate in Hz, to
    # (frame, column, feature). NaN marks frames that cannot be judged, such as those at the ends.
    derive: Callable[..., np.ndarray]
    arguments: tuple[Hashable, ...]  # passed on to ``derive``
    size: int  # how many features
    frame: float  # seconds; at least one sample
    margin: float  # seconds of context that ``derive`` needs on either side
    most_columns: int | None = None  # of each series, evenly spaced


class _Block(NamedTuple):
    edges: np.ndarray  # (frame, 2)
    values: np.ndarray  # (frame, column, feature)


class Frames:
    """The features of all channels, or all ROIs, of a recording."""

    def __init__(self, recording: Recording, axis: str, features: Features) -> None:
        self.axis, self.features, self._series = axis, features, []
        origins, first = [], 0
        for series, rows in recording.columns(axis):
            places = np.arange(len(rows))
            if features.most_columns and len(rows) > features.most_columns:
                places = np.linspace(0, len(rows) - 1, features.most_columns).round().astype(int)
            key = (series, features, rows[places].tobytes(), venue())
            if key not in recording.cache:
                recording.cache[key] = _derived(
                    series, rows[places], features, recording.spikes.invalid
                )
            self._series.append((recording.cache[key], len(places)))
            origins.append(first + places)
            first += len(rows)
        self.origins = np.concatenate(origins)  # each column's place on the axis

    def quantiles(self, windows: Windows, levels: list[float]) -> da.Array:
        """(level, column, feature), of the frames inside the windows."""
        spans = shared(intervals.union(windows.edges))
        parts = [
            da.from_delayed(
                dask.delayed(_quantiles)(blocks, spans, levels),
                (len(levels), columns, self.features.size),
                np.float32,
            )
            for blocks, columns in self._series
        ]
        return da.concatenate(parts, axis=1)

    def count(self, windows: Windows, thresholds: np.ndarray, feature: int = 0) -> xr.DataArray:
        """(window, column) on dask: a token for each of the ``thresholds`` (level, column) that a
        frame exceeds; NaN where the signal was not observed."""
        edges, parts, first = shared(windows.edges), [], 0
        for blocks, columns in self._series:
            own = thresholds[:, first : first + columns]
            counts = dask.delayed(_count)(blocks, edges, own, feature)
            parts.append(da.from_delayed(counts, (len(windows), columns), np.float32))
            first += columns
        return xr.DataArray(da.concatenate(parts, axis=1), dims=("window", self.axis))


def _derived(
    series: Signals, rows: np.ndarray, features: Features, invalid: np.ndarray
) -> list[Delayed]:
    hop = max(round(features.frame * series.rate), 1)
    margin = hop * int(np.ceil(features.margin * series.rate / hop))
    size = max(VALUES_PER_READ // series.table.rows // hop * hop, 4 * margin, hop)
    node, how = shared(series), shared(features)
    return list(
        dask.persist(
            *(
                dask.delayed(_derive)(node, rows, how, first, size, hop, margin, invalid)
                for first in range(0, series.samples, size)
            )
        )
    )


def _derive(
    series: Signals,
    rows: np.ndarray,
    features: Features,
    first: int,
    size: int,
    hop: int,
    margin: int,
    invalid: np.ndarray,
) -> _Block:
    low, high = max(first - margin, 0), min(first + size + margin, series.samples)
    times, samples = series.times(low, high), series.read(low, high)[:, rows]
    missing = ~np.isfinite(samples)
    spoiled = np.searchsorted(invalid.ravel(), times, side="right") % 2 == 1
    if series.kind == "channel":  # no living field is flat; that is a dropout, filled in
        spoiled |= binary_opening(np.r_[False, (samples[1:] == samples[:-1]).all(1)], np.ones(10))
    edges, values = [intervals.NO_TIME], [np.empty((0, len(rows), features.size), np.float32)]
    for begin, end in series.runs(np.where(missing.all(1) | spoiled, np.nan, times)):
        frames = (end - begin) // hop
        if frames < 2:
            continue
        run = slice(begin, begin + frames * hop)
        holes, filled = missing[run], samples[run]
        if holes.any():
            filled = np.where(holes, np.ma.array(filled, mask=holes).mean(0).filled(0), filled)
        found = features.derive(filled.reshape(frames, hop, -1), series.rate, *features.arguments)
        found[holes.reshape(frames, hop, -1).any(1)] = np.nan
        borders = np.maximum.accumulate(np.r_[times[run][::hop], times[run][-1] + 1 / series.rate])
        place = low + begin + hop * np.arange(frames)
        own = (place >= first) & (place < first + size)
        edges.append(np.column_stack([borders[:-1], borders[1:]])[own])
        values.append(found[own].astype(np.float32))
    return _Block(np.vstack(edges), np.vstack(values))


def _quantiles(blocks: list[_Block], spans: np.ndarray, levels: list[float]) -> np.ndarray:
    inside = [np.flatnonzero(intervals.covered(block.edges, spans)) for block in blocks]
    step = sum(map(len, inside)) // MOST_FRAMES + 1
    values = np.vstack(
        [block.values[own[::step]] for block, own in zip(blocks, inside, strict=True)]
    )
    # A column with nothing to learn from gets a threshold that nothing exceeds.
    blank = np.where(np.isnan(values).all(0, keepdims=True), np.finfo(np.float32).max / 1e3, np.nan)
    return np.nanquantile(np.vstack([values, blank]), levels, axis=0).astype(np.float32)


def _count(
    blocks: list[_Block], edges: np.ndarray, thresholds: np.ndarray, feature: int
) -> np.ndarray:
    frames = np.vstack([block.edges for block in blocks])
    counts = np.empty((len(edges), thresholds.shape[1]), np.float32)
    whole: dict[bytes, np.ndarray] = {}  # most columns are observed alike
    for column, levels in enumerate(thresholds.T):
        values = np.concatenate([block.values[:, column, feature] for block in blocks])
        frame = np.concatenate([np.flatnonzero(values > level) for level in levels])
        # A token lies anywhere in its frame, or frames would beat against the windows.
        inside = np.random.default_rng(column).random(len(frames))[frame]
        times = frames[frame, 0] + inside * (frames[frame, 1] - frames[frame, 0])
        known = ~np.isnan(values)
        if (key := np.packbits(known).tobytes()) not in whole:
            whole[key] = intervals.sampled(edges, intervals.union(frames[known]))
        counts[:, column] = np.where(
            whole[key], Trains([np.sort(times)]).count(edges)[:, 0], np.nan
        )
    return counts
