"""Putative synapses from cross-correlograms."""

import ntm_nwb as ntm
from ntm_synapses.method import Synapses

NTM_API_VERSION = 1


@ntm.hookimpl
def ntm_connectivity() -> dict[str, type]:
    return {"synapses": Synapses}
