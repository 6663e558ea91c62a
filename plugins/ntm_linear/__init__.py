"""Principal component analysis and factor analysis."""

import ntm_nwb as ntm
from ntm_linear.models import PCA, FactorAnalysis

NTM_API_VERSION = 1


@ntm.hookimpl
def ntm_reducers() -> dict[str, type]:
    return {"pca": PCA, "fa": FactorAnalysis}
