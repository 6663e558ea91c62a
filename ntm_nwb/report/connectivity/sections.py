from collections.abc import Sequence

import xarray as xr

from ntm_nwb.report.blocks import Chapter


def connectivity_chapter(result: xr.Dataset, regions: Sequence[str]) -> Chapter:
    return Chapter()
