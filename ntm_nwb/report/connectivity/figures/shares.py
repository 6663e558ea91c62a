"""The share of tested pairs that are edges, by region and by distance."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from ntm_nwb.report.canvas import Sheet, name_axes
from ntm_nwb.report.connectivity.view import COLOURS, Wiring
from ntm_nwb.report.palette import FAINT, INK
from ntm_nwb.report.wording import shorten, with_units

MOST_REGIONS = 24
MOST_NUMBERED = 14  # regions
FEWEST_FOR_DISTANCE = 10  # edges
DISTANCES = 10
UNTESTED = "#e4e7eb"


def by_region(sheet: Sheet, wiring: Wiring) -> None:
    edges, pairs = wiring.by_region
    kept = np.sort(np.argsort(-pairs.sum(0), kind="stable")[:MOST_REGIONS])
    edges, pairs = edges[np.ix_(kept, kept)], pairs[np.ix_(kept, kept)]
    share = 100 * edges / np.where(pairs, pairs, np.nan)
    top = float(np.nan_to_num(share).max()) or 1.0
    colours = colormaps["Purples"].with_extremes(under="white", bad=UNTESTED)
    side = min(3.7, 1.0 + 0.45 * len(kept))
    axes = sheet.panel(6.5, 0.6, side, side)
    axes.imshow(share, colours, clim=(1e-9, top))
    names = [shorten(wiring.regions[place], 10) for place in kept]
    axes.set_xticks(range(len(kept)), names, rotation=90, size=7.5)
    axes.set_yticks(range(len(kept)), names, size=7.5)
    axes.spines[:].set(visible=True, color=FAINT)
    name_axes(axes, "Target region", "Source region", 0.8)
    axes.xaxis.set_label_coords(0.5, -(0.2 + 0.06 * max(map(len, names))) / side)
    for row, column in np.argwhere(edges) if len(kept) <= MOST_NUMBERED else []:
        colour = "white" if share[row, column] > 0.6 * top else INK
        count = edges[row, column]
        text = str(count) if count < 1000 else f"{count / 1000:.{int(count < 9950)}f}k"
        axes.text(column, row, text, ha="center", va="center", size=7, color=colour)
    sheet.key(6.0 + side / 2, 0.2, colours, (0, top), "Edges, % of tested pairs")


def has_distances(wiring: Wiring) -> bool:
    placed = wiring.layout != "circle" and len(set(wiring.group)) == 1
    return placed and not wiring.regions and len(wiring.sign) >= FEWEST_FOR_DISTANCE


def by_distance(axes: Axes, wiring: Wiring) -> None:
    on_probe = wiring.layout == "probe"
    places = wiring.depth if on_probe else wiring.x + 1j * wiring.y
    reach = np.nanmax(np.abs(places - np.nanmean(places)))
    borders = np.linspace(0, 2 * reach, DISTANCES + 1)
    apart = (np.abs(places[row] - here) for row, here in zip(wiring.tested, places, strict=True))
    pairs = sum(np.histogram(row, borders)[0] for row in apart)
    lengths = np.abs(places[wiring.source] - places[wiring.target])
    for sign in np.unique(wiring.sign):
        edges = np.histogram(lengths[wiring.sign == sign], borders)[0]
        share = 100 * edges / np.where(pairs, pairs, np.nan)
        axes.plot((borders[1:] + borders[:-1]) / 2, share, "o-", color=COLOURS[sign], ms=3.5)
    axes.set_xlim(left=0)
    units = wiring.variables.units("unit_depth" if on_probe else f"{wiring.axis}_x", "as in source")
    title = with_units("Distance in depth" if on_probe else "Distance", units)
    name_axes(axes, title, "Edges, % of tested pairs")
