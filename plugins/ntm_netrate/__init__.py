"""NetRate: transmission rates between units, from cascades of spikes."""

import ntm_nwb as ntm
from ntm_netrate.model import NetRate

NTM_API_VERSION = 1


@ntm.hookimpl
def ntm_connectivity() -> dict[str, type]:
    return {"netrate": NetRate}
