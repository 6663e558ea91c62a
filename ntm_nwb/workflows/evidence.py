"""What the clearest edges rest on, kept in the result for its figures."""

from typing import Any

import dask
import numpy as np
import xarray as xr

from ntm_nwb.plugin.bases import Connectivity
from ntm_nwb.plugin.blame import refuse
from ntm_nwb.plugin.lazy import computable
from ntm_nwb.recording.correlograms import pair_correlograms
from ntm_nwb.workflows.request import Request

MOST_PAIRS = 24  # of each sign
NEAR_MISSES = 4  # kept where there is no edge
MOST_LAGS = 2_001
CURVES = ("observed", "baseline", "fitted")


def gather_evidence(
    method: Connectivity, state: Any, request: Request, result: xr.Dataset
) -> xr.Dataset:
    """The plugin's counts (pair, lag), or else correlograms."""
    source, target = _clearest(result)
    if not len(source):
        return xr.Dataset()
    recording, windows = request.recording, request.windows
    (found,) = dask.compute(computable(method.evidence(state, recording, windows, source, target)))
    if found is None:
        step = max(recording.resolution, 0.001)
        counts = pair_correlograms(recording, windows, source, target, max(0.05, 20 * step), step)
        found = counts.compute().to_dataset(name="observed")
    check_evidence(method, found, len(source))
    among = {"axis_length": result.sizes["source"]}  # tells a reader if the axis was cut since
    evidence = xr.Dataset(
        {"evidence_source": ("pair", source, among), "evidence_target": ("pair", target, among)},
        {"lag": ("lag", found["lag"].values, {"units": "s"})},
    )
    for name in (name for name in CURVES if name in found):
        evidence[f"evidence_{name}"] = found[name].variable.transpose("pair", "lag").astype("f4")
    return evidence


def _clearest(result: xr.Dataset) -> tuple[np.ndarray, ...]:
    edge, score, tested = (result[name].values.ravel() for name in ("edge", "score", "tested"))

    def best(among: np.ndarray, most: int) -> np.ndarray:
        scores = score[among]
        floor = np.partition(scores, -most)[-most] if len(scores) > most else 0
        return np.flatnonzero(among & (score >= floor))

    def first(places: np.ndarray, most: int) -> np.ndarray:
        return places[np.argsort(-score[places], kind="stable")][:most]

    kinds = [edge > 0, edge < 0] if edge.any() else [tested]
    most = MOST_PAIRS if edge.any() else NEAR_MISSES
    chosen = np.concatenate([first(best(kind, most), most) for kind in kinds])
    return np.unravel_index(first(chosen, len(chosen)), result["edge"].shape)


def check_evidence(method: Connectivity, found: Any, pairs: int) -> None:
    if not isinstance(found, xr.Dataset) or "observed" not in found:
        refuse(method, "evidence", 'no Dataset with the variable "observed"')
    if "lag" not in found.coords or found["lag"].dtype.kind not in "iuf":
        refuse(method, "evidence", 'no coordinate "lag" in seconds')
    if not 0 < found["lag"].size <= MOST_LAGS:
        refuse(method, "evidence", f"{found['lag'].size:,} lags, not 1 to {MOST_LAGS:,}")
    wanted = {"pair": pairs, "lag": found["lag"].size}
    for name in (name for name in CURVES if name in found):
        if (sizes := dict(found[name].sizes)) != wanted or found[name].dtype.kind not in "biuf":
            refuse(method, "evidence", f'"{name}" as {found[name].dtype} {sizes}, not {wanted}')
