"""The network plugin."""

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from pydantic import Field

import ntm_nwb as ntm
from ntm_network.averages import Averages, leading
from ntm_network.ongoing import by_fluctuation
from ntm_network.rank import supported_rank
from ntm_network.running import free_run
from ntm_network.trials import by_condition

LONGEST_TRIAL = 2000  # steps; longer rows of a table are epochs of ongoing activity
SMOOTH = 0.03  # seconds, for spike counts
HIGHEST_RANK = 50


class Network(ntm.Reducer):
    """A linear recurrent network with low-rank weights, whose free run reproduces the average
    activity in each condition from one initial state and one constant input. The weights describe
    the dynamics; they are not anatomy."""

    citation = (
        "Machens CK, Romo R, Brody CD. Simple low-dimensional models for complex data. "
        "Conference abstract."
    )
    lazy = True
    uses_labels = False  # they only sort trials, and the latents are read from activity alone

    refine: bool = True
    """Fit whole free runs. Without it the weights are the paper's, fitted one step at a time."""
    smooth: float | None = Field(None, ge=0)
    """SD in seconds of the smoothing of the averages. By default 0.03 for counts, and else 0."""
    tau: float = Field(0.1, gt=0)
    """Time constant of a lone unit, in seconds. It scales the weights and changes no trajectory."""

    def choose(
        self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator
    ) -> Delayed:
        return dask.delayed(_choice)(_averages(activity, labels), self._smoothing(activity))

    def fit(self, activity: xr.DataArray, labels: xr.Dataset, rng: np.random.Generator) -> Delayed:
        if not self.components or self.components > HIGHEST_RANK:
            raise ntm.NtmError(
                f"a network's rank is at most {HIGHEST_RANK}, not {self.components}.\n"
                "Ask for fewer --components."
            )
        return dask.delayed(_fitted)(
            _averages(activity, labels),
            self.components,
            self._smoothing(activity),
            activity.attrs["width"],
            rng if self.refine else None,
        )

    def transform(self, state: xr.Dataset, activity: xr.DataArray) -> xr.DataArray:
        mean, basis = (state[name].values.astype(np.float32) for name in ("mean", "basis"))
        return xr.DataArray((activity.data - mean).dot(basis), dims=("window", "component"))

    def describe(self, state: xr.Dataset, activity: xr.DataArray, labels: xr.Dataset) -> Delayed:
        averages, smooth = _averages(activity, labels), self._smoothing(activity)
        return dask.delayed(_described)(
            ntm.shared(state), averages, smooth, self.tau, activity.attrs
        )

    def _smoothing(self, activity: xr.DataArray) -> float:
        """In steps."""
        raw = activity.attrs["counts"] and not activity.attrs["averaged"]
        return (SMOOTH * raw if self.smooth is None else self.smooth) / activity.attrs["width"]


def _averages(activity: xr.DataArray, labels: xr.Dataset) -> Delayed:
    trial = activity["trial"].values
    lengths = np.unique(trial[trial >= 0], return_counts=True)[1]
    # Rows of one window each that follow without gaps, as in an array, are no trials either.
    gaps = np.abs(activity["start"].values[1:] - activity["stop"].values[:-1])
    tiled = lengths.max(initial=0) == 1 and np.median(gaps) < 0.01 * activity.attrs["width"]
    if not len(lengths) or tiled or np.median(lengths) > LONGEST_TRIAL:
        return by_fluctuation(activity)
    return by_condition(activity, labels)


def _principal(averages: Averages, smooth: float, count: int) -> tuple[np.ndarray, ...]:
    """Rates (condition, step, unit), their mean, and their principal axes (dimension, unit)."""
    rates = averages.rates(smooth)
    mean = rates[averages.seen].mean(0)
    return rates, mean, leading(rates[averages.seen] - mean, count)[2]


def _choice(averages: Averages, smooth: float) -> xr.Dataset:
    rank, score = supported_rank(averages, smooth)
    return xr.Dataset(
        {"components": max(rank, 1), "dimension_score": ("dimension", score)},
        {"dimension": np.arange(len(score)) + 1},
    )


def _fitted(
    averages: Averages, rank: int, smooth: float, width: float, rng: np.random.Generator | None
) -> xr.Dataset:
    """The latents obey dz/dt = dynamics @ z + input, in seconds. Without ``rng``, unrefined."""
    from ntm_network.dynamics import one_step, refined

    seen, (supported, _) = averages.seen, supported_rank(averages, smooth)
    rates, mean, axes = _principal(averages, smooth, 2 * rank + 10)
    if rank > (most := min(len(mean), seen.sum() - len(seen))):
        raise ntm.NtmError(
            f"{seen.sum():,} averaged steps of {len(mean):,} units cannot give rank {rank}.\n"
            f"Use --components {most} or fewer, or a finer --bin."
        )
    courses = (rates - mean) @ axes.T * seen[..., None]
    fit = one_step(courses, seen, rank) if rng is None else refined(courses, seen, rank, rng)
    basis = axes.T @ fit.readout
    sign = np.sign(basis[np.abs(basis).argmax(0), np.arange(rank)])
    return xr.Dataset(
        {
            "mean": ("unit", mean),
            "basis": (("unit", "component"), basis * sign),
            "dynamics": (
                ("component", "from_component"),
                fit.matrix * sign * sign[:, None] / width,
            ),
            "initial": (("condition", "component"), fit.initial * sign),
            "input": (("condition", "component"), fit.input * sign / width),
            "supported_rank": supported,
        },
        attrs={"notes": [*averages.notes, *_doubts(rank, supported)]},
    )


def _doubts(rank: int, supported: int) -> list[str]:
    if not supported:
        return [
            "Held-out data confirm no dimension of the averages. Take this network as fitted to "
            "noise, and read nothing into its weights and time constants."
        ]
    if supported < rank:
        return [f"Held-out data support only {supported} of the network's {rank} dimensions."]
    return []


def _described(
    state: xr.Dataset, averages: Averages, smooth: float, tau: float, attrs: dict
) -> xr.Dataset:
    mean, basis, dynamics = (state[name].values for name in ("mean", "basis", "dynamics"))
    seen, scale, rank = averages.seen, attrs["scale"], len(dynamics)
    right = (np.eye(rank) + tau * dynamics) @ basis.T
    # Besides the condition's own drive, the input holds the units at their mean rates.
    drive = tau * state["input"].values @ basis.T + mean - basis @ (right @ mean)
    modes = np.sort_complex(np.linalg.eigvals(dynamics))[::-1]
    rates, _, axes = _principal(averages, smooth, 2 * rank + 10)
    units = {"units": attrs["units"]}
    result = xr.Dataset(
        {
            "weight_left": (("unit", "component"), basis),
            "weight_right": (("component", "unit"), right),
            "tau": ((), tau, {"units": "s"}),
            "input": (("condition", "unit"), scale * drive, units),
            "initial_state": (
                ("condition", "unit"),
                scale * (mean + state["initial"].values @ basis.T),
                units,
            ),
            "eigenvalue_real": ("mode", 1 + tau * modes.real),
            "eigenvalue_imag": ("mode", tau * modes.imag),
            "time_constant": (
                "mode",
                -1 / np.where(modes.real, modes.real, -1e-12),
                {"units": "s"},
            ),
            "frequency": ("mode", np.abs(modes.imag) / (2 * np.pi), {"units": "Hz"}),
            "supported_rank": state["supported_rank"],
        },
        {
            "condition": averages.conditions,
            "step_time": ("step", (np.arange(seen.shape[1]) + 0.5) * attrs["width"]),
        },
    )
    simulated, centred = free_run(result).values, rates[seen] - mean
    whole = np.square(centred).sum()
    result["free_run_r2"] = 1 - np.square(simulated[seen] / scale - rates[seen]).sum() / whole
    result["pca_r2"] = np.square(centred @ axes[:rank].T).sum() / whole
    for name, values in (("simulated", simulated), ("recorded", scale * rates)):
        values = np.where(seen[..., None], values, np.nan).astype(np.float32)
        result[name] = ("condition", "step", "unit"), values, units
    return result
