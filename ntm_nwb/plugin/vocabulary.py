"""How an encoder labels its words."""

from collections.abc import Sequence

import numpy as np
import xarray as xr


def unit_words(
    counts: xr.DataArray,
    meaning: str,
    sign: int = 1,
    units: Sequence[int] | np.ndarray | None = None,
    partners: Sequence[int] | np.ndarray | None = None,
) -> xr.DataArray:
    """Turn counts (window, unit) into words (window, word); NaN becomes no word.

    ``meaning`` completes "unit 12 …", as in "fires more". ``sign`` is +1 for a word that says
    more activity and -1 for less. If the columns are not simply all units in order, ``units``
    gives each column's place on the unit axis, and ``partners`` that of a pair's second unit.
    """
    counts = counts.transpose("window", ...)
    words = counts.shape[1]
    coords = {
        "word_meaning": np.full(words, meaning),
        "word_sign": np.full(words, sign, np.int8),
        "word_unit": np.arange(words) if units is None else np.asarray(units),
        "word_partner": np.full(words, -1) if partners is None else np.asarray(partners),
    }
    return xr.DataArray(
        counts.fillna(0).data,
        {name: ("word", values) for name, values in coords.items()},
        ("window", "word"),
    )
