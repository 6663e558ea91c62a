"""How are the neurons wired?"""

from typing import Any, ClassVar

import numpy as np
import xarray as xr
from pydantic import Field

from ntm_nwb.errors import NtmError
from ntm_nwb.plugin.bases import Connectivity
from ntm_nwb.plugin.registry import registry
from ntm_nwb.recording.tasks import cluster, stage
from ntm_nwb.stats.significance import sparse_q_values
from ntm_nwb.workflows.estimation import PAIR, estimate
from ntm_nwb.workflows.request import Reading, Request, make_request, open_source
from ntm_nwb.workflows.seeds import generator
from ntm_nwb.workflows.surrogates import against_surrogates, jitter_width

DEFAULT_METHOD = "synapses"


class ConnectivityOptions(Reading):
    # Nothing is counted in windows here: they only say which time to use.
    counted: ClassVar[bool] = False
    baseline: ClassVar[float] = 60.0  # type: ignore[misc]
    gain: ClassVar[bool] = False  # type: ignore[misc]

    method: Any = DEFAULT_METHOD
    """How connections are estimated. See `ntm plugins`."""
    jitter: float = Field(0.02, gt=0)
    """For a method without p values: seconds within which its surrogate spikes are redrawn."""
    seed: int = Field(0, ge=0)
    """The same seed gives the same result."""
    fdr: float = Field(0.05, gt=0, lt=1)
    """False discovery rate among the edges."""


def connectivity(source: Any, **options: Any) -> xr.Dataset:
    """Find putative connections between units."""
    recording = open_source(source, options)
    method = registry().make("connectivity", options.get("method", DEFAULT_METHOD), options)
    registry().refuse_idle(options)
    settings = ConnectivityOptions.parse(options)
    with cluster(settings.scheduler):
        request = make_request(recording, settings)
        if len(request.recording.rows) < 2:
            raise NtmError("connections need two units or more.\nWiden --where.")
        with stage("Testing pairs"):
            state, found = estimate(
                method, request.recording, request.windows, generator(settings.seed, "pairs")
            )
        request.notes.extend(found.attrs["notes"])
        result = _decide(method, found, request, settings)
    units = request.recording.units
    result.coords.update(units.coords)
    result.coords.update(dict.fromkeys(PAIR, units["unit"].values))
    result.attrs = request.attrs("connectivity", [method])
    return result


def _decide(
    method: Connectivity, found: xr.Dataset, request: Request, settings: ConnectivityOptions
) -> xr.Dataset:
    """Add ``q`` and ``edge``, and blank what was not tested."""
    tested = found["tested"].values
    if "p" in found or not tested.any():
        p = found["p"].values[tested] if "p" in found else np.empty(0)
        score = None if "score" in found else -np.log10(p.clip(1e-300))
    else:
        with stage("Testing surrogates"):
            width = jitter_width(request, settings.jitter)
            z, p = against_surrogates(method, found, request, width, settings.seed)
        score = z.clip(0)
    result = found.drop_vars("p", errors="ignore")

    def spread(values: np.ndarray, elsewhere: float) -> tuple[tuple[str, str], np.ndarray]:
        whole = np.full(tested.shape, elsewhere, np.float32)
        whole[tested] = values
        return PAIR, whole

    result["score"] = spread(found["score"].values[tested] if "score" in found else score, 0)
    result["q"] = spread(sparse_q_values(p).clip(np.finfo(np.float32).tiny), 1)
    for name in {"weight", "delay"} & set(found):
        result[name] = found[name].where(tested)
    significant = result["q"].values <= settings.fdr
    result["edge"] = PAIR, np.where(significant, np.sign(result["weight"]), 0).astype(np.int8)
    return result
