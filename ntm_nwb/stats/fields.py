"""Receptive fields: the peak or the dip of a map over two label axes."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

MASK = 0.8  # of the maximum, as in the paper


class Field(NamedTuple):
    direction: int  # +1 for a peak of the map, -1 for a dip
    mask: np.ndarray  # the paper's outline
    core: np.ndarray  # the connected positions with at least half the full change
    centre: tuple[float, ...]  # in steps along each axis


def find_field(values: np.ndarray, windows: np.ndarray) -> Field:
    """The field in a map (x, y) with NaN holes, given the ``windows`` behind each position."""
    known = ~np.isnan(values)
    if not known.any() or np.nanmax(values) == np.nanmin(values):
        return Field(0, np.zeros_like(known), np.zeros_like(known), (np.nan, np.nan))
    change = np.where(known, values - np.nanmedian(values), 0)
    # Beyond the usual number, windows are one long stay and add little: a rest is no field.
    visits = np.minimum(windows, np.quantile(windows[known], 0.75))
    evidence = ndimage.gaussian_filter(change * np.sqrt(visits), 0.6, mode="constant") * known
    strongest = np.unravel_index(np.abs(evidence).argmax(), values.shape)
    direction = int(np.sign(evidence[strongest]))
    height = direction * change
    patches, _ = ndimage.label(
        direction * evidence >= abs(evidence[strongest]) / 2, np.ones((3, 3))
    )
    core = patches == patches[strongest]
    # A dip is outlined as a peak is, upside down from the map's usual level.
    level = np.nan_to_num(values) if direction > 0 else height
    mask = known & (level >= MASK * level[core].max())
    return Field(direction, mask, core, ndimage.center_of_mass(direction * evidence * core))
