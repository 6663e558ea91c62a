"""Expected rates for plugins: lazy, labelled forms of the model in ``expectation``."""

import dask
import dask.array as da
import numpy as np
import xarray as xr

from ntm_nwb.recording.expectation import Block, Expectation, Part, Rates
from ntm_nwb.recording.rate_fit import fit_rates
from ntm_nwb.recording.recording import Recording
from ntm_nwb.recording.tally import window_blocks
from ntm_nwb.recording.windows import Windows


def rates(recording: Recording, windows: Windows) -> xr.Dataset:
    """Each unit's ``mean`` rate in Hz, ``burstiness``, ``dispersion`` and part in the
    population's gain; lazy."""
    fitted = fit_rates(
        recording.tally(windows), windows.baseline, None if windows.gain else 0
    ).rates
    shape = (len(recording.rows),)
    return xr.Dataset(
        {
            name: ("unit", da.from_delayed(fitted[place], shape, np.float32))
            for place, name in enumerate(Rates._fields)
        }
    )


def residuals(rates: xr.Dataset, recording: Recording, windows: Windows) -> xr.DataArray:
    """Counts minus their expectation, in SD: (window, unit) on dask, 0 where unobserved.

    Bursts are discounted in both.
    The expectation is the unit's running rate over ``windows.baseline`` seconds, times the
    observed length of the window and the population's gain in it.
    """
    stored = dask.delayed(Rates)(*Rates.stored(rates))
    model = Expectation.of(recording.tally(windows), stored, windows.baseline)
    blocks = [
        da.from_delayed(
            dask.delayed(_residuals)(part, rows),
            (rows.stop - rows.start, model.columns),
            np.float32,
        )
        for part, own in zip(model.parts, model.tallies.rows, strict=True)
        for rows in window_blocks(own.stop - own.start, model.columns)
    ]
    return recording.labelled(da.concatenate(blocks), windows)


def _residuals(part: Part, rows: slice) -> np.ndarray:
    return Block(part, rows).residuals()
