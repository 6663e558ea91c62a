"""Where units lie: bands of regions, and one topic's units along the probe."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ntm_nwb.report.canvas import Sheet, Style, extent, inches, name_axes, padded, strokes
from ntm_nwb.report.palette import FAINT, INK, MUTED, UNKNOWN
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import shorten, with_units

MOST_BANDS = 300
MOST_STEMS = 500


def runs(names: np.ndarray) -> Iterator[tuple[str, float, float]]:
    """Stretches of equal names, each with its ends as shares of the whole."""
    names = names[:: len(names) // (4 * MOST_BANDS) + 1]
    borders = np.r_[0, np.flatnonzero(names[1:] != names[:-1]) + 1, len(names)]
    for first, last in pairwise(borders):
        yield str(names[first]), first / len(names), last / len(names)


def region_strip(axes: Axes, topics: Topics) -> None:
    """Name regions, and probes if there are several, below an x axis of units in their order."""
    width, height = inches(axes)
    order, row = topics.unit_order, 0.2 / height
    regions, probes = ([*runs(topics[name][order])] for name in ("unit_region", "unit_probe"))
    boxes = [
        [(a, -row / 5), (b, -row / 5), (b, -1.2 * row), (a, -1.2 * row)] for _, a, b in regions
    ]
    colours = [topics.region_colours[name] for name, _, _ in regions]
    strip = PolyCollection(boxes, facecolors=colours, transform=axes.transAxes, clip_on=False)
    axes.add_collection(strip, autolim=False)
    style: Style = {"ha": "center", "va": "center", "size": 8, "transform": axes.transAxes}
    for name, first, last in regions:
        letters = int((last - first) * width / 0.07)
        if name not in (UNKNOWN, "") and letters >= min(len(name), 6):
            axes.text((first + last) / 2, -0.72 * row, shorten(name, min(letters, 70)), **style)
    for name, first, last in probes if len(probes) > 1 else []:
        if (letters := int((last - first) * width / 0.075)) >= 6:
            text = shorten(name if "probe" in name.lower() else f"probe {name}", letters)
            axes.text((first + last) / 2, -1.75 * row, text, color=MUTED, **style)
    borders = np.array([first for _, first, _ in probes[1:]])[:, None]
    ends = np.array([[-2.1 * row, 1]])
    strokes(axes, borders, ends, color=INK, lw=0.7, transform=axes.transAxes, clip_on=False)
    axes.set_xticks([])
    axes.set_xlabel(f"{topics.units:,} units")
    axes.xaxis.set_label_coords(0.5, (-2.4 if len(probes) > 1 else -1.5) * row)


def draw(sheet: Sheet, top: float, height: float, topics: Topics, topic: int) -> None:
    """Membership against depth on the topic's own probe; without depths, by region."""
    depth, probes, probe = topics["unit_depth"], topics["unit_probe"], topics["probe"][topic]
    several = len(np.unique(probes)) > 1
    units = np.flatnonzero(~np.isnan(depth) & ((probes == probe) | (not several)))
    axes, member = sheet.panel(0.62, top, 1.45, height), topics["member"][topic] != 0
    if by_depth := len(np.unique(depth[units])) > 1:
        units = units[np.argsort(depth[units], kind="stable")]
        y, limits = depth[units], padded(extent(depth[units]), 0.02)
        title = with_units("Depth", topics.variables.units("unit_depth", "as in source"))
        if several or member[units].sum() < member.sum():
            note = f"{member[units].sum():,} of {member.sum():,} members"
            note = f"{shorten(probe, 14)}: {note}" if several else note
            sheet.write(0.62, top - 0.09, note, size=7.5, color=MUTED)
    else:
        units = topics.unit_order
        y, limits = np.arange(len(units)), padded((-0.5, len(units) - 0.5), 0.01)
        title = "Units, by region" if len(topics.regions) > 1 else "Units"
        axes.set_yticks([])
    z, member = np.nan_to_num(topics["membership"][topic, units]), member[units]
    axes.set(xlim=padded(extent(z, -3, 3), 0.08), ylim=limits)
    nearest = np.interp(np.linspace(*limits, MOST_BANDS), y, range(len(y))).round().astype(int)
    _bands(axes, topics, topics["unit_region"][units][nearest], height)
    for chosen, colour in ((~member, FAINT), (member, topics.colour(topic))):
        shown = np.flatnonzero(chosen)
        shown = shown[:: len(shown) // MOST_STEMS + 1]
        strokes(axes, z[shown, None] * [0, 1], y[shown, None], color=colour, lw=0.7)
    axes.plot(z[shown], y[shown], "o", color=colour, markersize=2.8, markeredgewidth=0)
    name_axes(axes, "Membership (z)", title, 0.44 if by_depth else 0.08)


def _bands(axes: Axes, topics: Topics, regions: np.ndarray, height: float) -> None:
    """A strip to the right of the axes. Each region is named once, at its longest band."""
    bands = [band for band in runs(regions) if band[0] not in (UNKNOWN, "")]
    boxes = [[(1.02, a), (1.09, a), (1.09, b), (1.02, b)] for _, a, b in bands]
    colours = [topics.region_colours[name] for name, _, _ in bands]
    strip = PolyCollection(boxes, facecolors=colours, transform=axes.transAxes, clip_on=False)
    axes.add_collection(strip, autolim=False)
    named: dict[str, float] = {}
    for name, first, last in sorted(bands, key=lambda band: band[1] - band[2]):
        middle = (first + last) / 2
        if name not in named and all(abs(middle - y) * height > 0.115 for y in named.values()):
            named[name] = middle
            axes.text(
                1.12, middle, shorten(name, 8), va="center", size=7.5, transform=axes.transAxes
            )
