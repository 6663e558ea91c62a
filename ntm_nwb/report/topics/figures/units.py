"""Where units lie: bands of regions, and one topic's units along the probe."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ntm_nwb.report.canvas import Sheet, Style, extent, inches, name_axes, padded, strokes
from ntm_nwb.report.palette import FAINT, INK, MUTED, UNKNOWN
from ntm_nwb.report.regions import MOST_BANDS, runs
from ntm_nwb.report.topics.view import Topics
from ntm_nwb.report.wording import counted, shorten, when, with_units

MOST_STEMS = 500
MOST_NAMED = 32  # units, without depths


def region_strip(axes: Axes, topics: Topics) -> None:
    """Name regions, and probes if there are several, below an x axis of units in their order."""
    regions, probes = (topics[name][topics.unit_order] for name in ("unit_region", "unit_probe"))
    probes = np.array([name if len(name) > 3 else f"probe {name}" for name in probes])
    strip(axes, regions, topics.region_colours, probes, counted(topics.units, "unit"))


def strip(
    axes: Axes, names: np.ndarray, colours: dict[str, str], groups: np.ndarray, title: str
) -> None:
    """Below the x axis, a coloured box for each run of ``names``, and then their ``groups``."""
    width, height = inches(axes)
    row, regions, probes = 0.2 / height, [*runs(names)], [*runs(groups)]
    boxes = [
        [(a, -row / 5), (b, -row / 5), (b, -1.2 * row), (a, -1.2 * row)] for _, a, b in regions
    ]
    _fill(axes, boxes, [colours[name] for name, _, _ in regions])
    style: Style = {"ha": "center", "va": "center", "size": 8, "transform": axes.transAxes}
    for name, first, last in regions:
        letters = int((last - first) * width / 0.07)
        if name not in (UNKNOWN, "") and letters >= min(len(name), 6):
            axes.text((first + last) / 2, -0.72 * row, shorten(name, min(letters, 70)), **style)
    for name, first, last in probes if len(probes) > 1 else []:
        if (letters := int((last - first) * width / 0.075)) >= min(len(name), 6):
            text = shorten(name, letters)
            axes.text((first + last) / 2, -1.75 * row, text, color=MUTED, **style)
    borders = np.array([first for _, first, _ in probes[1:]])[:, None]
    ends = np.array([[-2.1 * row, 1]])
    strokes(axes, borders, ends, color=INK, lw=0.7, transform=axes.transAxes, clip_on=False)
    axes.set_xticks([])
    axes.set_xlabel(title)
    axes.xaxis.set_label_coords(0.5, (-2.4 if len(probes) > 1 else -1.5) * row)


def draw(sheet: Sheet, left: float, top: float, height: float, topics: Topics, topic: int) -> None:
    """Membership against depth on the topic's own probe; without depths, by region."""
    depth, probes, probe = topics["unit_depth"], topics["unit_probe"], topics["probe"][topic]
    several = len(np.unique(probes)) > 1
    units = np.flatnonzero(~np.isnan(depth) & ((probes == probe) | (not several)))
    axes, member = sheet.panel(left, top, 1.45, height), topics["member"][topic] != 0
    if by_depth := len(np.unique(depth[units])) > 1:
        units = units[np.argsort(depth[units], kind="stable")]
        y, limits = depth[units], padded(extent(depth[units]), 0.02)
        title = with_units("Depth", topics.variables.units("unit_depth", "as in source"))
        note(sheet, left, top, when(several, probe), member, units)
    else:
        units = topics.unit_order
        y, limits = np.arange(len(units)), padded((-0.5, len(units) - 0.5), 0.01)
        title = "Units, by region" if len(topics.regions) > 1 else "Units"
        named = y[: len(y) * (len(y) <= MOST_NAMED)]
        names = [shorten(name, 5) for name in topics.variables.names("unit")[units[named]]]
        axes.set_yticks(named, names, size=6)
    z, member = np.nan_to_num(topics["membership"][topic, units]), member[units]
    axes.set_ylim(limits)
    nearest = np.interp(np.linspace(*limits, MOST_BANDS), y, range(len(y))).round().astype(int)
    bands(axes, topics, topics["unit_region"][units][nearest], height)
    stems(axes, z, y, member, topics.colour(topic))
    name_axes(axes, "Membership (z)", title, 0.44 if by_depth or len(y) <= MOST_NAMED else 0.08)


def note(
    sheet: Sheet, left: float, top: float, name: str, member: np.ndarray, shown: np.ndarray
) -> None:
    """Name the probe or series above its panel, and say so if members lie outside it."""
    if name or member[shown].sum() < member.sum():
        text = f"{member[shown].sum():,} of {counted(member.sum(), 'member')}"
        text = when(name, f"{shorten(name, 20)}: ") + text
        sheet.write(left, top - 0.09, text, size=7.5, color=MUTED)


def stems(axes: Axes, z: np.ndarray, y: np.ndarray, member: np.ndarray, colour: str) -> None:
    axes.set_xlim(padded(extent(z, -3, 3), 0.08))
    for chosen, shade in ((~member, FAINT), (member, colour)):
        shown = np.flatnonzero(chosen)
        shown = shown[:: len(shown) // MOST_STEMS + 1]
        strokes(axes, z[shown, None] * [0, 1], y[shown, None], color=shade, lw=0.7)
    axes.plot(z[shown], y[shown], "o", color=colour, markersize=2.8, markeredgewidth=0)


def bands(axes: Axes, topics: Topics, regions: np.ndarray, height: float) -> None:
    """A strip to the right of the axes. Each region is named once, at its longest band."""
    known = [band for band in runs(regions) if band[0] not in (UNKNOWN, "")]
    boxes = [[(1.02, a), (1.09, a), (1.09, b), (1.02, b)] for _, a, b in known]
    _fill(axes, boxes, [topics.region_colours[name] for name, _, _ in known])
    named: dict[str, float] = {}
    for name, first, last in sorted(known, key=lambda band: band[1] - band[2]):
        middle = (first + last) / 2
        if name not in named and all(abs(middle - y) * height > 0.115 for y in named.values()):
            named[name] = middle
            axes.text(
                1.12, middle, shorten(name, 8), va="center", size=7.5, transform=axes.transAxes
            )


def _fill(axes: Axes, boxes: list, colours: list[str]) -> None:
    filled = PolyCollection(boxes, facecolors=colours, transform=axes.transAxes, clip_on=False)
    axes.add_collection(filled, autolim=False)
