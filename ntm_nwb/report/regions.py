"""Units by region: their order along an axis, the bands that they form, and their numbers."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ntm_nwb.report.palette import UNKNOWN
from ntm_nwb.report.wording import joined, shorten

MOST_BANDS = 300


def anatomical_order(probes: np.ndarray, regions: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """By probe, then region, then depth. Regions follow each other as their depths do."""
    probe, region = (np.unique(names, return_inverse=True)[1] for names in (probes, regions))
    group = np.unique(probe * len(region) + region, return_inverse=True)[1]
    known = np.bincount(group, ~np.isnan(depth))
    middle = np.bincount(group, np.nan_to_num(depth)) / np.where(known, known, np.nan)
    return np.lexsort((depth, region, middle[group], probe))


def runs(names: np.ndarray) -> Iterator[tuple[str, float, float]]:
    """Stretches of equal names, each with its ends as shares of the whole."""
    names = names[:: len(names) // (4 * MOST_BANDS) + 1]
    borders = np.r_[0, np.flatnonzero(names[1:] != names[:-1]) + 1, len(names)]
    for first, last in pairwise(borders):
        yield str(names[first]), first / len(names), last / len(names)


def region_sizes(regions: np.ndarray) -> str:
    """``CA1 (40) and V1 (12)``; nothing if no region is known."""
    counts = Counter(regions)
    sizes = (f"{shorten(name, 200)} ({count:,})" for name, count in counts.most_common())
    return joined(sizes, 40) if set(counts) - {UNKNOWN, ""} else ""
