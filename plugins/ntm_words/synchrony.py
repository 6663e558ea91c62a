"""Words about pairs of units that fire at the same moment."""

from itertools import combinations_with_replacement

import dask
import dask.array as da
import numpy as np
import xarray as xr
from pydantic import Field

import ntm_nwb as ntm
from ntm_words.timing import require_resolution

FLANK = 10  # times the limit: the lags that tell how many coincidences chance gives
FEWEST_PAIRS = 8  # kept even without evidence, so that "nothing here" is a result and no error

Merged = tuple[np.ndarray, np.ndarray, int]  # sorted times, their units, and how many units


class SynchronyWords(ntm.WordEncoder):
    """One word for each pair of units that fires together more often than its rates explain,
    with a token for each coincidence."""

    seconds: float = Field(0.002, gt=0)
    """The longest time between the two spikes of a coincidence."""
    pairs: int | None = Field(None, ge=1)
    """The most pairs to keep. By default, twice the number of units."""

    def fit(self, recording: ntm.Recording, windows: ntm.Windows) -> xr.Dataset:
        require_resolution(recording, 0.6 * self.seconds, "synchrony")
        if (units := len(recording.rows)) < 2:
            raise ntm.NtmError("synchrony needs two units, and one is selected.\nWiden --where.")
        most = min(self.pairs or 2 * units, units * (units - 1) // 2)
        blocks = [
            (place.start, dask.delayed(_merged)(trains))
            for place, trains in recording.shifted(windows, None).trains
        ]
        candidates = [
            dask.delayed(_candidates)(*first, *second, self.seconds, most)
            for first, second in combinations_with_replacement(blocks, 2)
        ]
        best = da.from_delayed(dask.delayed(_best)(candidates, most), (3, most), float)
        return xr.Dataset(
            {
                "p": ("pair", best[0]),
                "first": ("pair", best[1].astype(int)),
                "second": ("pair", best[2].astype(int)),
            }
        )

    def encode(
        self, state: xr.Dataset, recording: ntm.Recording, windows: ntm.Windows
    ) -> xr.DataArray:
        units, p = len(recording.rows), state["p"].values
        # Benjamini-Hochberg at 0.05 over all pairs; only the smallest p values were kept.
        passing = np.flatnonzero(p <= 0.05 * np.arange(1, len(p) + 1) / (units * (units - 1) / 2))
        pairs = state.isel(pair=slice(max(passing.max(initial=0) + 1, FEWEST_PAIRS)))
        first, second = pairs["first"].values, pairs["second"].values
        blocks = [trains for _, trains in recording.shifted(windows, None).trains]
        counts = dask.delayed(_count)(blocks, first, second, self.seconds, windows.edges)
        seen = recording.exposure(windows).data > 0
        together = da.from_delayed(counts, (len(windows), len(first)), np.float32)
        together = da.where(seen[:, first] & seen[:, second], together, np.nan)
        found = xr.DataArray(together, dims=("window", "unit"))
        return ntm.as_words(found, "fire together", origins=first, partners=second)


def _merged(trains: ntm.Trains) -> Merged:
    order = np.argsort(trains.times, kind="stable")
    units = np.repeat(np.arange(len(trains), dtype=np.int32), np.diff(trains.offsets))
    return trains.times[order], units[order], len(trains)


def _candidates(
    start: int, block: Merged, other_start: int, other: Merged, near: float, most: int
) -> np.ndarray:
    """(3, pair): p, first unit and second unit of the likeliest pairs between two blocks."""
    from scipy.special import bdtrc

    from ntm_words import _kernels

    counts = np.zeros((block[2], other[2], 2), np.int64)
    _kernels.coincidences(*block[:2], *other[:2], near, FLANK * near, counts)
    first, second = np.indices(counts.shape[:2]) + np.array([start, other_start])[:, None, None]
    p = np.where(counts[..., 0] > 0, bdtrc(counts[..., 0] - 1, counts.sum(-1), 1 / FLANK), 1)
    return _best([np.stack([p, first, second])[:, first < second]], most)


def _best(candidates: list[np.ndarray], most: int) -> np.ndarray:
    pairs = np.hstack(candidates)
    return pairs[:, np.argsort(pairs[0], kind="stable")[:most]]


def _count(
    blocks: list[ntm.Trains], first: np.ndarray, second: np.ndarray, near: float, edges: np.ndarray
) -> np.ndarray:
    trains = [block[unit] for block in blocks for unit in range(len(block))]
    events = []
    for one, other in zip(first, second, strict=True):
        low, high = np.searchsorted(trains[other], [trains[one] - near, trains[one] + near])
        events.append(trains[one][high > low])
    return ntm.Trains(events).count(edges)
