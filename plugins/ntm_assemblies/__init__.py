"""Assembly detectors, as topic models."""

import ntm_nwb as ntm
from ntm_assemblies.bayes import Assemblies
from ntm_assemblies.ica import PcaIca
from ntm_assemblies.nmf import NMF

NTM_API_VERSION = 1


@ntm.hookimpl
def ntm_topic_models() -> dict[str, type]:
    return {"assemblies": Assemblies, "pca-ica": PcaIca, "nmf": NMF}
