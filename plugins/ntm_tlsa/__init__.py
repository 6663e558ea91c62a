"""Topographic latent source analysis: images as sums of spherical sources."""

import ntm_nwb as ntm
from ntm_tlsa.model import TLSA

NTM_API_VERSION = 1


@ntm.hookimpl
def ntm_reducers() -> dict[str, type]:
    return {"tlsa": TLSA}
