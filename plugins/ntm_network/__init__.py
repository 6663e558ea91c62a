"""Low-rank recurrent networks that reproduce condition-averaged activity."""

import ntm_nwb as ntm
from ntm_network.model import Network
from ntm_network.running import free_run

__all__ = ["Network", "free_run"]

NTM_API_VERSION = 1


@ntm.hookimpl
def ntm_reducers() -> dict[str, type]:
    return {"network": Network}
