"""Run a stored network freely."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

import ntm_nwb as ntm


def free_run(
    result: xr.Dataset,
    initial: ArrayLike | None = None,
    input: ArrayLike | None = None,
    steps: int | None = None,
) -> xr.DataArray:
    """Solve ``tau * dr/dt = -r + weight_left @ weight_right @ r + input`` exactly.

    ``initial`` is (unit,) or (condition, unit). ``input`` is (unit,), (condition, unit), or
    (condition, step, unit) if it changes from step to step. Both are in the units of
    ``result.simulated``, and by default those of the fitted conditions. Returns the rates
    (condition, step, unit) at the fitted step length, starting with ``initial``.
    """
    from scipy.linalg import expm

    if "weight_left" not in result:
        raise ntm.NtmError('this result holds no network.\nFit one with method="network".')
    left, right = result["weight_left"].values, result["weight_right"].values
    axis, (units, rank) = result["weight_left"].dims[0], left.shape
    start = _checked("initial", result["initial_state"] if initial is None else initial, units, 2)
    drive = _checked("input", result["input"] if input is None else input, units, 3)
    if steps is None:
        steps = drive.shape[1] if drive.shape[1] > 1 else result.sizes["step"]
    runs = max(len(start), len(drive))
    if steps < 1 or {len(start), len(drive)} - {1, runs} or 1 < drive.shape[1] < steps:
        raise ntm.NtmError(
            f"{steps} steps cannot be run from initial states of shape {start.shape} with inputs "
            f"of shape {drive.shape}.\nGive both for as many conditions, and each step an input."
        )
    # The rates are what the leak alone would leave, plus left @ recurrent. The latter sees the
    # leaking part only through right, so three small vectors carry the dynamics.
    width = float(result["step_time"][1] - result["step_time"][0])
    pace = width / float(result["tau"])
    generator = np.kron([[-1.0, 1, 0], [0, -1, 1], [0, 0, 0]], np.eye(rank))
    generator[:rank, :rank] += right @ left
    advance = expm(pace * generator)[:rank].T
    leaking, recurrent = np.broadcast_to(start, (runs, units)), np.zeros((runs, rank))
    rates = np.empty((runs, steps, units))
    for step in range(steps):
        rates[:, step] = leaking + recurrent @ left.T
        now = np.broadcast_to(drive[:, min(step, drive.shape[1] - 1)], (runs, units))
        recurrent = np.hstack([recurrent, leaking @ right.T, now @ right.T]) @ advance
        leaking = now + (leaking - now) * np.exp(-pace)
    times = float(result["step_time"][0]) + width * np.arange(steps)
    coords = {"step_time": xr.Variable("step", times)}
    coords |= {str(name): one.variable for name, one in result[axis].coords.items()}
    if (initial is None or input is None) and runs == result.sizes["condition"]:
        coords["condition"] = result["condition"].variable
    return xr.DataArray(rates, coords, ("condition", "step", axis), "simulated")


def _checked(name: str, given: ArrayLike, units: int, axes: int) -> np.ndarray:
    """As (condition, unit), or with three ``axes`` as (condition, step, unit)."""
    values = np.atleast_2d(np.asarray(given, np.float64))
    if values.ndim > axes or values.shape[-1] != units or not np.isfinite(values).all():
        raise ntm.NtmError(
            f"{name} must be finite, with at most {axes} axes, the last for the {units} units; "
            f"its shape is {np.shape(given)}.\nSee help(ntm_network.free_run)."
        )
    return values[:, None] if values.ndim < axes else values
