"""The plugin: its parameters, and how its work is spread over tasks."""

import dask
import numpy as np
from dask.delayed import Delayed
from pydantic import Field

import ntm_nwb as ntm
from ntm_synapses.drive import Drive
from ntm_synapses.learning import learn
from ntm_synapses.matrices import assemble, curves, tile
from ntm_synapses.spikes import gather

COARSEST = 0.002  # seconds between possible spike times
SOURCES, TARGETS = 64, 384  # in one task; the correlograms of one source then fit the cache


class Synapses(ntm.Connectivity):
    """Looks in each pair's cross-correlogram for the brief peak or trough that a synapse leaves
    just after the source's spikes. What shared input and rhythms do to correlograms is learned
    from the recording and allowed for. A weight is the target's extra or missing spikes for each
    spike of the source."""

    citation = (
        "Kobayashi R, Kurita S, Kurth A, Kitano K, Mizuseki K, Diesmann M, Richmond BJ, Shinomoto "
        "S (2019). Reconstructing neuronal circuitry from parallel spike trains. Nature "
        "Communications 10, 4468."
    )
    block = None

    max_delay: float = Field(0.007, ge=0.002, le=0.02)
    """Seconds after a spike within which its effect must begin."""
    min_spikes: int = Field(50, ge=1)
    """Spikes that each unit of a pair needs while the other is observed, or it is not tested."""

    def prepare(
        self, recording: ntm.Recording, windows: ntm.Windows, rng: np.random.Generator
    ) -> tuple[Delayed, ...]:
        if recording.resolution > COARSEST:
            raise ntm.NtmError(
                f"the times in {recording.name} lie on a grid of {1000 * recording.resolution:g} "
                f"ms, too coarse to see synapses, which need {1000 * COARSEST:g} ms or finer.\n"
                "Use --method netrate, which also suits calcium events. If these are spikes that "
                "were binned, their original times would do."
            )
        circles = recording.circles(windows)
        longest = max(np.diff(own).max(initial=0) for own in circles)
        if longest < 2 * self.max_delay:
            raise ntm.NtmError(
                f"the windows are too short to see synapses: the longest lasts {1000 * longest:g} "
                f"ms, and {2000 * self.max_delay:g} ms are needed.\nUse longer windows, or none."
            )
        blocks = [trains for _, trains in recording.shifted(windows, None).trains]
        spikes = dask.delayed(gather)(
            blocks, ntm.shared(circles), recording.resolution, self.max_delay
        )
        mixture = dask.delayed(learn)(spikes, self.max_delay, self.min_spikes, rng.integers(2**63))
        return spikes, mixture, dask.delayed(Drive.of)(spikes)

    def weight(
        self,
        state: tuple[Delayed, ...],
        recording: ntm.Recording,
        windows: ntm.Windows,
        targets: slice,
    ) -> Delayed:
        units, tiles = len(recording.rows), []
        for first in range(0, units, TARGETS):
            group = range(first, min(first + TARGETS, units))
            vector = state[0].vector(group)
            # One correlogram serves both directions, so sources come before their targets.
            for low in range(0, group.stop - 1, SOURCES):
                sources = range(low, min(low + SOURCES, group.stop - 1))
                tiles.append(dask.delayed(tile)(*state, vector, sources, group))
        ids = ntm.shared(recording.units["unit"].values)
        return dask.delayed(assemble)(*state, tiles, ids, self.min_spikes)

    def evidence(
        self,
        state: tuple[Delayed, ...],
        recording: ntm.Recording,
        windows: ntm.Windows,
        source: np.ndarray,
        target: np.ndarray,
    ) -> Delayed:
        return dask.delayed(curves)(*state, source, target)
