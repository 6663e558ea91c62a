"""Where the members of a topic lie, tested against as many units drawn at random."""

import numpy as np
import xarray as xr

from ntm_nwb.stats.significance import q_values, surrogate_p

DRAWS = 1000
FEWEST = 3  # members, below which no place is tested


def regions(
    member: np.ndarray,
    region: np.ndarray,
    rate: np.ndarray,
    tested: np.ndarray,
    fdr: float,
    rng: np.random.Generator,
) -> xr.Dataset:
    """The share of each topic's members (topic, unit) in each area, and its region if any."""
    areas, area = np.unique(region, return_inverse=True)
    areas = areas if len(areas) else np.array(["unknown"])
    counts = np.array([np.bincount(area[row], minlength=len(areas)) for row in member])
    drawn = _draws(_rate_class(rate), rng)
    p = np.full(len(member), np.nan)
    main = np.where(areas == "unknown", -1, counts).argmax(1)
    for topic, row in enumerate(member):
        if tested[topic] and row.sum() >= FEWEST and areas[main[topic]] != "unknown":
            null = (area[drawn[:, row]] == main[topic]).sum(1)
            # Any area might have come out on top.
            p[topic] = min(surrogate_p(counts[topic, main[topic]], null) * len(areas), 1)
    q = q_values(p)
    ranked = np.sort(np.c_[np.zeros(len(counts)), counts], axis=1)
    alone = (ranked[:, -1] >= 2.5 * ranked[:, -2]) & (ranked[:, -1] == counts[range(len(q)), main])
    return xr.Dataset(
        {
            "region": ("topic", np.where(alone & (q < fdr), areas[main], "")),
            "region_q": ("topic", q),
            "region_share": (("topic", "area"), counts / counts.sum(1, keepdims=True).clip(1)),
        },
        {"area": areas},
    )


def depths(
    member: np.ndarray,
    depth: np.ndarray,
    probe: np.ndarray,
    rate: np.ndarray,
    tested: np.ndarray,
    rng: np.random.Generator,
) -> xr.Dataset:
    """Median depth and the span of the middle 80% of members, on the probe that has most."""
    probes, place = np.unique(probe, return_inverse=True)
    place = np.where(np.isnan(depth), -1, place)
    drawn = _draws(place * 10 + _rate_class(rate), rng)
    middle, span, p = np.full((3, len(member)), np.nan)
    main = np.full(len(member), "", probes.dtype)
    for topic, row in enumerate(member & (place >= 0)):
        if row.any():
            best = np.bincount(place[row]).argmax()
            units = row & (place == best)
            main[topic], middle[topic] = probes[best], np.median(depth[units])
            span[topic] = _span(depth[units])
            if tested[topic] and units.sum() >= FEWEST:
                p[topic] = surrogate_p(-span[topic], -_span(depth[drawn[:, units]]))
    values = {"probe": main, "depth": middle, "depth_span": span, "depth_q": q_values(p)}
    return xr.Dataset({name: ("topic", column) for name, column in values.items()})


def _span(depths: np.ndarray) -> np.ndarray:
    low, high = np.quantile(depths, [0.1, 0.9], axis=-1)
    return high - low


def _rate_class(rate: np.ndarray) -> np.ndarray:
    """Busy units are found to be members more easily, and rates differ between regions."""
    classes = int(np.clip(len(rate) // 25, 1, 4))
    return np.argsort(np.argsort(rate, kind="stable")) * classes // max(len(rate), 1)


def _draws(kind: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(draw, unit): for each unit another of its kind, without repeats."""
    drawn = np.empty((DRAWS, len(kind)), np.int32)
    for value in np.unique(kind):
        units = np.flatnonzero(kind == value)
        drawn[:, units] = rng.permuted(np.tile(units, (DRAWS, 1)), axis=1)
    return drawn
