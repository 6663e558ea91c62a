"""Recordings with known truth, for the demo, for tests and for plugin authors."""

from ntm_nwb.simulate.hybrids import planted_groups, shifted_units
from ntm_nwb.simulate.images import planted_sources
from ntm_nwb.simulate.izhikevich import izhikevich_network
from ntm_nwb.simulate.latents import continuous_latents, five_colours
from ntm_nwb.simulate.memory import memory_task
from ntm_nwb.simulate.populations import independent_units, overlapping_groups
from ntm_nwb.simulate.recall import free_recall
from ntm_nwb.simulate.scoring import compare, match_groups
from ntm_nwb.simulate.simulation import Simulation
from ntm_nwb.simulate.synaptic import synaptic_network, unconnected_units
from ntm_nwb.simulate.visual import sparse_noise

__all__ = [
    "Simulation",
    "compare",
    "continuous_latents",
    "five_colours",
    "free_recall",
    "independent_units",
    "izhikevich_network",
    "match_groups",
    "memory_task",
    "overlapping_groups",
    "planted_groups",
    "planted_sources",
    "shifted_units",
    "sparse_noise",
    "synaptic_network",
    "unconnected_units",
]
