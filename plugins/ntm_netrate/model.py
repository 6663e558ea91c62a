"""The plugin: its parameters, and the graph of tasks, one for each target at each stage."""

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from pydantic import Field

import ntm_nwb as ntm
from ntm_netrate.activity import Activity
from ntm_netrate.cascades import Cascades
from ntm_netrate.drivers import driven_time, driver_cascades
from ntm_netrate.hazard import score_sources
from ntm_netrate.lags import HORIZON, LEAST_STEPS, Lags
from ntm_netrate.null import learn_null, log_p, null_sample
from ntm_netrate.results import Estimator, as_curves, as_matrices
from ntm_netrate.transmission import Kernel, Name

MOST_UNITS = 1_000
FEWEST_STEPS = 3  # of a coarse clock within a horizon that the user gives


class State(NamedTuple):
    estimator: Delayed
    log_p: list[Delayed]  # (source,) for each target
    notes: list[str]


class NetRate(ntm.Connectivity):
    """NetRate: each spike raises the hazard of the units that it reaches, by a transmission rate
    times a kernel of the delay. The rates are the optimum of a convex likelihood. An edge must
    also stand out from the target's other parents, its own past and shared input. It finds
    excitation only."""

    citation = (
        "Alexandru R, Malhotra P, Reynolds S, Dragotti PL (2018). Estimating the topology of "
        "neural networks from distributed observations. 26th European Signal Processing "
        "Conference. Gomez-Rodriguez M, Balduzzi D, Schölkopf B (2011). Uncovering the temporal "
        "dynamics of diffusion networks. 28th International Conference on Machine Learning."
    )
    block = None

    kernel: Name = "mixed"
    """Shape of the hazard after a source's spike. The mixed one has five parts, fast to slow."""
    cascades: Literal["spikes", "driver", "trials"] = "spikes"
    """What opens a cascade: every spike, each spike of the driver as in the paper, or the start
    of each window."""
    driver: str | None = None
    """Column of the --windows table that holds the id of the stimulated unit."""
    background: bool = True
    """Give each unit a hazard of its own. Without it, every spike is blamed on another unit."""
    horizon: float | None = Field(None, ge=0.001, le=100)
    """Seconds for which a spike acts. By default 0.02, or 8 steps of a coarser clock."""

    def prepare(
        self, recording: ntm.Recording, windows: ntm.Windows, rng: np.random.Generator
    ) -> State:
        self._check(recording, windows)
        units, step = len(recording.rows), recording.resolution
        lags = Lags(self.horizon or max(HORIZON, LEAST_STEPS * step), step)
        driven, notes = [np.empty((0, 2))] * units, []
        if self.driver is not None:
            driven = driven_time(recording, windows, self.driver, lags.horizon)
        if lags.horizon > HORIZON and step:
            notes.append(
                f"Times lie on a grid of {1000 * step:.3g} ms, so a spike acts for "
                f"{lags.horizon:.3g} s. Edges say which unit leads another, and need not be "
                "synapses."
            )
        spans = recording.circles(replace(windows, edges=np.vstack([windows.edges, *driven])))
        added = (
            np.diff(np.vstack(spans)).sum() - np.diff(np.vstack(recording.circles(windows))).sum()
        )
        if added > lags.horizon:
            notes.append("The pauses between a driver's single cascades were analysed too.")
        blocks = [trains for _, trains in recording.trains]
        trials = windows.table is not None and self.driver is None
        onsets = windows.start if trials else np.empty(0)
        activity = dask.delayed(Activity.of)(
            blocks, *map(ntm.shared, (spans, driven, lags, onsets))
        )
        seed = int(rng.integers(2**63))
        scores = [dask.delayed(score_sources)(activity, target, seed) for target in range(units)]
        samples = [dask.delayed(null_sample)(one, units) for one in scores]
        null = dask.delayed(learn_null)(samples, ntm.shared(lags))
        estimator = dask.delayed(self._estimator)(
            activity, ntm.shared(windows.edges), recording.name
        )
        return State(estimator, [dask.delayed(log_p)(one, null) for one in scores], notes)

    def weight(
        self, state: Any, recording: ntm.Recording, windows: ntm.Windows, targets: slice
    ) -> Delayed:
        places = range(len(recording.rows))[targets]
        columns = [state.estimator.column(target, state.log_p[target]) for target in places]
        return dask.delayed(as_matrices)(columns, self.kernel, state.notes)

    def evidence(
        self,
        state: Any,
        recording: ntm.Recording,
        windows: ntm.Windows,
        source: np.ndarray,
        target: np.ndarray,
    ) -> xr.Dataset | Delayed:
        fits = {
            one: state.estimator.delay_fits(source[target == one], one, state.log_p[one])
            for one in set(target.tolist())
        }
        return dask.delayed(as_curves)(fits, ntm.shared(target))

    def _check(self, recording: ntm.Recording, windows: ntm.Windows) -> None:
        if len(recording.rows) > MOST_UNITS:
            raise ntm.NtmError(
                f"netrate takes at most {MOST_UNITS:,} units, and {recording.name} has "
                f"{len(recording.rows):,}.\nSelect some with --where, or use --method synapses."
            )
        if self.cascades == "driver" and self.driver is None:
            raise ntm.NtmError(
                "--netrate-cascades driver needs to know which unit was stimulated.\n"
                "Add --windows TABLE --netrate-driver COLUMN."
            )
        if self.cascades == "trials" and windows.table is None:
            raise ntm.NtmError(
                "--netrate-cascades trials makes a cascade of each row of a table, and there is "
                "none.\nAdd --windows TABLE."
            )
        if self.horizon and self.horizon < FEWEST_STEPS * recording.resolution:
            raise ntm.NtmError(
                f"--netrate-horizon {self.horizon:g} is too short for times on a grid of "
                f"{recording.resolution:g} s.\n"
                f"Give at least {FEWEST_STEPS * recording.resolution:g}, or leave it out."
            )

    def _estimator(self, activity: Activity, edges: np.ndarray, name: str) -> Estimator:
        # --where may leave out every driver, which matters only if they are to open the cascades.
        driven = self.cascades == "driver" or any(map(len, activity.driven))
        opened = driver_cascades(activity) if driven else edges
        if not len(opened) or not activity.analysed.any():
            who = f'no driver in column "{self.driver}"' if driven else "no unit"
            raise ntm.NtmError(
                f"{name} has no cascades: {who} fires during its windows.\n"
                "Check --windows, and that the table and the spikes share a clock."
            )
        spans = {"driver": opened, "trials": edges}.get(self.cascades)
        cascades = None if spans is None else Cascades.within(activity, spans)
        return Estimator(activity, cascades, Kernel(self.kernel, activity.lags), self.background)
