"""Latent Dirichlet allocation, compiled."""

import ntm_nwb as ntm
from ntm_lda.model import LDA

NTM_API_VERSION = 1


@ntm.hookimpl
def ntm_topic_models() -> dict[str, type]:
    return {"lda": LDA}
