"""Recordings with known truth, for the demo, for tests and for plugin authors."""

from ntm_nwb.simulate.populations import independent_units, overlapping_groups
from ntm_nwb.simulate.scoring import compare, match_groups
from ntm_nwb.simulate.simulation import Simulation
from ntm_nwb.simulate.visual import sparse_noise

__all__ = [
    "Simulation",
    "compare",
    "independent_units",
    "match_groups",
    "overlapping_groups",
    "sparse_noise",
]
