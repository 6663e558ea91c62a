"""The spikes of a Phy folder, which lie in time order, read for a few clusters at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ntm_nwb.errors import NtmError
from ntm_nwb.sources.sorting import by_unit, load_npy, reading

CHUNK = 4_000_000  # spikes


@dataclass(frozen=True, eq=False)
class PhyTrains:
    """Holds no spikes, so that whoever slices it reads its own."""

    times: Path
    labels: Path
    rate: float
    ids: np.ndarray  # sorted
    outline: np.ndarray  # (cluster, 3): its number of spikes, and the first and last in seconds

    @classmethod
    def scan(cls, times: Path, labels: Path, rate: float) -> tuple["PhyTrains", np.ndarray]:
        """The trains, and the row of each spike's cluster."""
        spikes, entries = load_npy(times).size, load_npy(labels).size
        if spikes != entries or not spikes:
            raise NtmError(
                f"{times.parent} has {spikes:,} spike times and {entries:,} entries in "
                f"{labels.name}.\nGive a folder whose files come from one finished sorting."
            )
        ids = np.unique(np.concatenate([pd.unique(_whole(labels, own)) for own in chunks(spikes)]))
        rows = np.empty(spikes, np.min_scalar_type(len(ids)))
        count, first, last = np.tile([[0], [np.inf], [-np.inf]], len(ids))
        for own in chunks(spikes):
            rows[own] = row = pd.Index(ids).get_indexer(_whole(labels, own))
            seconds = _whole(times, own) / rate
            count += np.bincount(row, minlength=len(ids))
            np.minimum.at(first, row, seconds)
            np.maximum.at(last, row, seconds)
        outline = np.column_stack([count, first, last])
        return cls(times.resolve(), labels.resolve(), rate, ids.astype(np.int64), outline), rows

    def __getitem__(self, rows: slice) -> list[np.ndarray]:
        ids, samples, clusters = self.ids[rows], [], []
        if not len(ids):
            return []
        for own in chunks(int(self.outline[:, 0].sum())):
            labels = _whole(self.labels, own)
            wanted = np.flatnonzero((labels >= int(ids[0])) & (labels <= int(ids[-1])))
            samples.append(_whole(self.times, own)[wanted])
            clusters.append(labels[wanted])
        row = pd.Index(ids).get_indexer(np.concatenate(clusters).astype(np.int64))
        with reading(self.labels):
            return by_unit(np.concatenate(samples) / self.rate, row, len(ids))


def chunks(spikes: int) -> Iterator[slice]:
    """Map a file anew for each of these, and only one is ever in memory."""
    return (slice(first, first + CHUNK) for first in range(0, spikes, CHUNK))


def _whole(path: Path, spikes: slice) -> np.ndarray:
    values = load_npy(path)
    flat = np.asarray(values.ravel()[spikes])
    if (
        values.dtype.kind not in "iuf"
        or values.squeeze().ndim > 1
        or (values.dtype.kind == "f" and (flat != flat.round()).any())
    ):
        raise NtmError(
            f"{path} does not hold one whole number for each spike.\n"
            "Restore the file that Kilosort wrote; its times are in samples, not seconds."
        )
    # Kilosort's unsigned times wrap where a spike starts before the recording.
    return flat if flat.dtype in (np.int32, np.int64) else flat.astype(np.int64)
