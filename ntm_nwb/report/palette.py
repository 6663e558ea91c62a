"""Colours, from Paul Tol's schemes for colour-blind readers: strong for topics, pale for regions.

No twelve colours are distinct to everyone, so a name or a number always stands beside them.
"""

from collections.abc import Iterable

import xarray as xr

INK, MUTED, FAINT, RULE = "#1f2933", "#616e7c", "#a5aeb8", "#dde2e7"
UNKNOWN = "unknown"
TOPICS = (
    *("#0077bb", "#ee7733", "#009988", "#aa4499", "#332288", "#cc3311"),
    *("#117733", "#33aadd", "#ddaa33", "#882255", "#ee3377", "#999933"),
)
REGIONS = (
    *("#bbccee", "#eedd88", "#ffaabb", "#ccddaa", "#cceeff", "#ee8866"),
    *("#77aadd", "#eeeebb", "#44bb99", "#ffcccc", "#bbcc33", "#99ddff"),
)


def region_names(result: xr.Dataset) -> set[str]:
    known = {"unit_region", "roi_region", "channel_region"} & set(result.variables)
    return {str(region) for name in known for region in result[name].values.ravel()}


def region_colours(names: Iterable[str]) -> dict[str, str]:
    named = sorted(set(names) - {UNKNOWN, ""})
    colours = {name: REGIONS[place % len(REGIONS)] for place, name in enumerate(named)}
    return colours | dict.fromkeys([UNKNOWN, ""], "#eef0f2")
