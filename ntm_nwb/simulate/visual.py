"""The experiment of the topic-modelling paper: one probe, and sparse noise on a screen."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from ntm_nwb.simulate.simulation import Simulation, spike_trains, wander

COLUMNS, ROWS = 18, 10
SQUARES = 4  # on the screen at once
WIDTH = 1 / 6  # seconds for which they stay
# Micrometres from the tip of the probe, and the number of units there.
REGIONS = {"TH": (0, 1500, 140), "HPF": (1600, 2600, 97), "VIS": (2700, 3800, 130)}


class Group(NamedTuple):
    name: str
    sizes: dict[str, int]  # members in each region
    field: tuple[float, float] = (np.nan, np.nan)
    boost: float = 3.0
    black_only: bool = False


GROUPS = [
    Group("cortical field A", {"VIS": 18}, (5, 4)),
    Group("cortical field B", {"VIS": 18}, (7, 4)),
    Group("cortical field C", {"VIS": 18}, (6, 6)),
    Group("black only", {"VIS": 18}, (10, 7), black_only=True),
    Group("cortex and thalamus", {"VIS": 14, "TH": 14}, (11, 2)),
    Group("thalamic field", {"TH": 22}, (14, 6)),
    Group("suppressed", {"TH": 22}, (2, 7), boost=-0.9),
    Group("local in cortex", {"VIS": 20}),
    Group("local in hippocampus A", {"HPF": 24}),
    Group("local in hippocampus B", {"HPF": 24}),
    Group("local in thalamus", {"TH": 24}),
]


def sparse_noise(*, windows: int = 10_000, seed: int = 0) -> Simulation:
    """367 units through visual cortex, hippocampus and thalamus, with the groups in ``GROUPS``.

    The table ``sparse_noise`` has a row for each square: ``x``, ``y`` and ``color``. The truth
    adds each group's ``x``, ``y`` and ``black_only``.
    """
    rng = np.random.default_rng(seed)
    region = np.repeat(list(REGIONS), [count for _, _, count in REGIONS.values()])
    depth = np.concatenate([np.sort(rng.uniform(*place)) for place in REGIONS.values()])
    square = rng.random((windows, COLUMNS * ROWS)).argpartition(SQUARES)[:, :SQUARES]
    x, y, black = square // ROWS, square % ROWS, rng.random(square.shape) < 0.5

    rate = rng.lognormal(np.log(4), 0.7, len(region))
    member = np.zeros((len(GROUPS), len(region)), np.int8)
    drive = np.zeros((windows, len(GROUPS)))
    for place, group in enumerate(GROUPS):
        for area, size in group.sizes.items():
            # Members lie near each other, and a few belong to other groups too.
            centre = rng.uniform(REGIONS[area][0] + 200, REGIONS[area][1] - 200)
            cost = np.abs(depth - centre) / 150 + 4 * member.any(0) + rng.gumbel(size=len(depth))
            member[place, np.argsort(np.where(region == area, cost, np.inf))[:size]] = 1
        if np.isnan(group.field[0]):
            drive[:, place] = rng.random(windows) < 0.06
        else:
            near = np.exp(-(np.square(x - group.field[0]) + np.square(y - group.field[1])) / 3.0)
            drive[:, place] = (near * (black | (not group.black_only))).sum(1).clip(max=1)
        if group.boost < 0:  # only units that fire can be seen to stop
            rate[member[place] > 0] += 10
    boost = np.array([group.boost for group in GROUPS])
    log_factor = 0.15 * wander((windows, 1), 3 / WIDTH, rng)
    log_factor = log_factor + 0.15 * wander((windows, len(rate)), 120 / WIDTH, rng)
    expected = WIDTH * rate * np.exp(log_factor + np.log1p(drive * boost) @ member)

    start = np.arange(windows).repeat(SQUARES)
    squares = {
        "start_time": start * WIDTH,
        "stop_time": (start + 1) * WIDTH,
        "x": x.ravel(),
        "y": y.ravel(),
        "color": np.where(black, "black", "white").ravel(),
    }
    truth = xr.Dataset(
        {
            "member": (("group", "unit"), member * np.sign(boost).astype(np.int8)[:, None]),
            "active": (("window", "group"), drive),
            "x": ("group", [group.field[0] for group in GROUPS]),
            "y": ("group", [group.field[1] for group in GROUPS]),
            "black_only": ("group", [group.black_only for group in GROUPS]),
        },
        {"group": [group.name for group in GROUPS]},
    )
    units = {"region": region, "depth": depth.round()}
    trains = spike_trains(expected, WIDTH, rng)
    return Simulation(trains, windows * WIDTH, truth, units, {"sparse_noise": squares})
