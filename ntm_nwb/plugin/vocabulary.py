"""How an encoder labels its words."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ntm_nwb.errors import NtmError
from ntm_nwb.recording.axes import AXES


def as_words(
    counts: xr.DataArray,
    meaning: str,
    sign: int = 1,
    origins: ArrayLike | None = None,
    partners: ArrayLike | None = None,
) -> xr.DataArray:
    """Label counts (window, unit), (window, channel) or (window, roi) as words (window, word).

    NaN means unobserved. ``meaning`` completes "unit 12 …", as in "fires more". ``sign`` is +1
    for a word that says more activity and -1 for less. If the columns are not simply the whole
    axis in order, ``origins`` gives each one's place on it, and ``partners`` that of the second
    unit of a pair.
    """
    if counts.ndim != 2 or counts.dims[0] != "window" or counts.dims[1] not in AXES:
        raise NtmError(
            f"words are made of counts (window, {' or '.join(AXES)}), not {counts.dims}."
        )
    words = counts.shape[1]
    coords = {
        "word_meaning": np.full(words, meaning),
        "word_sign": np.full(words, sign, np.int8),
        "word_axis": np.full(words, counts.dims[1]),
        "word_origin": np.arange(words) if origins is None else np.asarray(origins),
        "word_partner": np.full(words, -1) if partners is None else np.asarray(partners),
    }
    labels = {name: ("word", values) for name, values in coords.items()}
    return xr.DataArray(counts.data, labels, ("window", "word"))
