"""Connectivity methods under test."""

from typing import Any

import dask
import numpy as np
import xarray as xr

from ntm_nwb.plugin.lazy import computable
from ntm_nwb.store.edges import PAIR
from ntm_nwb.testing.bench_words import SpikeBench
from ntm_nwb.testing.faults import require
from ntm_nwb.testing.session import CUT, SYNAPSES, UNITS
from ntm_nwb.workflows.connectivity import connectivity
from ntm_nwb.workflows.estimation import weigh_pairs
from ntm_nwb.workflows.evidence import check_evidence

FEW_TARGETS = 8


class ConnectivityBench(SpikeBench):
    stored = False

    def learn(self) -> Any:
        rng = np.random.default_rng(0)
        return dask.persist(self.plugin.prepare(self.recording, self.windows, rng))[0]

    def use(self, state: Any) -> xr.Dataset:
        size = FEW_TARGETS if self.pieces and self.plugin.block else UNITS
        found = weigh_pairs(self.plugin, state, self.recording, self.windows, size)
        pairs = map(np.array, SYNAPSES)
        evidence = self.plugin.evidence(state, self.recording, self.windows, *pairs)
        (evidence,) = dask.compute(computable(evidence))
        if evidence is not None:
            check_evidence(self.plugin, evidence, len(SYNAPSES[0]))
            found.update({f"evidence_{name}": one for name, one in evidence.items()})
        return found

    def check_labels(self, state: Any, found: xr.Dataset) -> None:
        block = self.plugin.weight(state, self.recording, self.windows, slice(0, UNITS))
        (block,) = dask.compute(computable(block))
        ids = self.recording.units["unit"].values
        for end in (end for end in PAIR if end in block.coords):
            require(
                np.array_equal(block[end], ids) or np.array_equal(block[end], range(UNITS)),
                f'"{end}" must follow the order of the units, since the core labels it by place',
            )
        strength = np.abs(found["score" if "score" in found else "weight"].fillna(0).values)
        np.fill_diagonal(strength, 0)
        forward, backward = strength[SYNAPSES].min(), strength.T[SYNAPSES].min()
        require(
            backward <= 3 * max(forward, np.quantile(strength, 0.8)),
            "the planted synapses come out backwards; source and target seem to be swapped",
        )

    def analyse(self) -> xr.Dataset:
        return connectivity(self.recording, method=self.plugin, windows=CUT["windows"])
