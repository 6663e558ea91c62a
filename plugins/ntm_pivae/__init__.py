"""pi-VAE: nonlinear latents, made identifiable by labels."""

import ntm_nwb as ntm
from ntm_pivae.model import PiVAE

NTM_API_VERSION = 1


@ntm.hookimpl
def ntm_reducers() -> dict[str, type]:
    return {"pivae": PiVAE}
