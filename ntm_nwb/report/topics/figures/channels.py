"""One topic's LFP, by depth and band."""

import numpy as np

from ntm_nwb.report.canvas import Sheet, name_axes
from ntm_nwb.report.palette import INK
from ntm_nwb.report.topics.figures import maps, units
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import shorten, when, with_units

WIDTH, HEIGHT = 2.0, 2.15
ROWS = 400  # of the image, which is even in depth although the channels need not be
MOST_DOTS = 36  # in a column; more would overlap
MOST_BANDS = 12  # that are named


def draw(sheet: Sheet, left: float, top: float, topics: Topics, topic: int, group: str) -> None:
    """All of a topic's maps share one scale. Channels at one depth share a row."""
    channels = topics.origins["channel"]
    own = channels.group == group
    name = when(len(channels.groups) > 1, group)
    units.note(sheet, left, top, name, channels.members(topic), own)
    depth, z = channels.depth[own], channels.z[topic, own]
    by_depth = np.isfinite(depth).all() and np.ptp(depth) > 0
    levels, first, level = np.unique(
        depth if by_depth else np.arange(len(z)), return_index=True, return_inverse=True
    )
    low, high = np.full((2, len(levels), z.shape[1]), np.nan)
    np.fmin.at(low, level, z)
    np.fmax.at(high, level, z)
    margin = np.median(np.diff(levels)) / 2 if len(levels) > 1 else 0.5
    limits = levels[0] - margin, levels[-1] + margin
    heights = limits[0] + (np.arange(ROWS) + 0.5) * (limits[1] - limits[0]) / ROWS
    nearest = np.interp(heights, levels, range(len(levels))).round().astype(int)

    axes, bands = sheet.panel(left, top, WIDTH, HEIGHT), len(channels.bands)
    reach = max(float(np.abs(np.nan_to_num(channels.z[topic])).max()), 6)  # noise stays pale
    image, bounds = np.where(-low > high, low, high)[nearest], (-0.5, bands - 0.5, *limits)
    axes.imshow(image, maps.SIGNED, clim=(-reach, reach), origin="lower", extent=bounds)
    row, band = np.nonzero(channels.member[topic, own])
    at = levels[level[row]]
    kept = np.unique([band, at // (np.ptp(limits) / MOST_DOTS)], axis=1, return_index=True)[1]
    axes.plot(band[kept], at[kept], "o", color=INK, markerfacecolor="white", markersize=3, mew=0.5)
    named = range(0, bands, -(-bands // MOST_BANDS))
    upright = len(named) > 5
    names = [shorten(channels.bands[band], 5 if upright else 30 // len(named)) for band in named]
    axes.set_xticks(named, names, size=7, rotation=90 * upright)
    if by_depth:
        title = with_units("Depth", topics.variables.units("channel_depth", "as in source"))
    else:
        title, rows = "Channel", range(0, len(z), -(-len(z) // 8))
        axes.set_yticks(rows, [shorten(channels.names[own][row], 5) for row in rows])
    name_axes(axes, y=title, gap=0.44)
    units.bands(axes, topics, channels.region[own][first][nearest], HEIGHT)
    sheet.key(left + 0.5, top + HEIGHT + 0.52, maps.SIGNED, (-reach, reach), "Membership (z)")
